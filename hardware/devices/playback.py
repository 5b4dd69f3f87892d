"""A recording, played as if it were happening now."""

from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

from lookwho.core.messages.base import Message
from lookwho.core.messages.setup import Setup
from lookwho.hardware.devices.source import Device, DeviceContext, Source
from lookwho.hardware.media.recording import Recording


class Played(NamedTuple):
    present: bool
    blocks_from: Callable[[int], Iterator[Message]]

    def blocks(self, context: DeviceContext) -> Generator[Message, None, None]:
        yield from self.blocks_from(context.first_tick)


class Playback(Source, frozen=True):
    """The sound or the pictures of a file. `audio` is a separate file with its sound."""

    path: str
    sound: bool
    audio: str | None = None

    def open(self, setup: Setup, *, again: bool) -> Device:
        recording = Recording(self.path, setup.rig.microphones, self.audio, setup.rig.bag)
        if self.sound:
            return Played(recording.has_sound, recording.sounds)
        return Played(recording.has_picture, recording.frames)


class RecordedHead(Source, frozen=True):
    """The poses in a recording of lookwho's own, or in a bag."""

    path: str
    audio: str | None = None

    def open(self, setup: Setup, *, again: bool) -> Device:
        recording = Recording(self.path, audio=self.audio, bag=setup.rig.bag)
        return Played(True, lambda first_tick: filter(None, recording.poses(first_tick)))
