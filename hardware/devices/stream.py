"""A network camera or any other stream with an address."""

import itertools
import logging
import time
from collections.abc import Iterator

from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import shown
from lookwho.core.messages.base import Message
from lookwho.core.messages.inputs import Frames, Sound
from lookwho.core.messages.setup import Setup
from lookwho.hardware.devices.capture import Heard, PictureCapture, Seen, SoundCapture, Unplugged
from lookwho.hardware.devices.playback import Playback, Played
from lookwho.hardware.devices.source import Device, Source
from lookwho.hardware.devices.timing import PictureTimeline, SoundTimeline
from lookwho.hardware.media.decoder import Decoder
from lookwho.hardware.media.tracks import TimedPicture, TimedSound

log = logging.getLogger(__name__)


class Stream(Source, frozen=True):
    """The sound or the pictures at an address. Each has a connection of its own."""

    url: str
    sound: bool

    def open(self, setup: Setup, *, again: bool) -> Device:
        try:
            first = [self._connect(setup)]
        except Unplugged as cause:
            if not again:
                raise BadInput(f"cannot open {cause}") from None
            first = []
        if first and first[0].duration_s:  # a file on a web server
            first[0].close()
            return Playback(self.url, self.sound).open(setup, again=again)
        if first and not (first[0].audio or first[0].video):
            first[0].close()
            return Played(False, self._nothing)

        def decoder() -> Decoder:
            return first.pop() if first else self._connect(setup)

        name = f"the {'sound' if self.sound else 'picture'} of {shown(self.url)}"
        if self.sound:
            return SoundCapture(name, lambda: _listen(decoder()), setup.rig.microphones, required=not again)
        return PictureCapture(name, lambda: _watch(decoder()), required=not again)

    def _nothing(self, first_tick: int) -> Iterator[Message]:
        return (Sound(tick, None) if self.sound else Frames(tick, ()) for tick in itertools.count(first_tick))

    def _connect(self, setup: Setup) -> Decoder:
        try:
            return Decoder(self.url, setup.rig.microphones, use_sound=self.sound, use_picture=not self.sound)
        except BadInput as error:
            raise Unplugged(str(error)) from None


def _listen(decoder: Decoder) -> Iterator[Heard]:
    timeline = SoundTimeline()
    for warning in decoder.warnings:
        log.warning("%s", warning)
    with decoder:
        for part in decoder.read() if decoder.audio else ():
            if isinstance(part, TimedSound):
                samples, time_s = timeline(*part, time.monotonic())
                yield samples, part.rate_hz, time_s


def _watch(decoder: Decoder) -> Iterator[Seen]:
    timeline = PictureTimeline()
    with decoder:
        for part in decoder.read() if decoder.video else ():
            if isinstance(part, TimedPicture):
                yield part.picture, timeline(part.time_s, time.monotonic())
