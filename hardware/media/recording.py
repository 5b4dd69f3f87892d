"""A recording as blocks, from block 0 to the block of its last event."""

import contextlib
import itertools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from lookwho.configs.bag import Bag
from lookwho.configs.rig import Microphones, Rig
from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import is_bag, shown
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import TICK_S, block_start_s
from lookwho.core.messages.inputs import Frames, Poses, Sound
from lookwho.core.messages.setup import Setup
from lookwho.core.pipeline.blocks import FrameCutter, SoundCutter, last_tick
from lookwho.hardware.media.decoder import Decoder
from lookwho.hardware.media.run_recording import read_notes, recorded_rig
from lookwho.hardware.media.source import Location
from lookwho.hardware.media.tracks import TimedPicture, TimedSound

if TYPE_CHECKING:  # only a bag needs its libraries
    from lookwho.hardware.media.bags.decoder import BagDecoder

log = logging.getLogger(__name__)

LEAD_IN_S = 1.0  # read before a later start, so that decoders and the resampler have settled


class Recording:
    """Every iterator opens the source anew, so sound and pictures may be read in different processes."""

    def __init__(
        self,
        source: Location,
        microphones: Microphones | None = None,
        audio: Location | None = None,
        bag: Bag | None = None,
    ) -> None:
        """`audio` is a separate file that starts with the picture and replaces the recording's own sound."""
        self.source, self.audio = source, audio
        self.name = shown(source)
        self.end_s: float | None = None  # the true length, known once an iterator has ended
        self.warnings: list[str] = []
        self._given, self._bag = microphones or Microphones(), bag or Bag()
        self._fov_deg: float | None = None  # as a bag's camera states it
        self._idle_joints: list[str] = []  # a bag's, if none of them was taken for the head's
        with contextlib.ExitStack() as stack:
            main = heard = self._open(sound=False)
            stack.callback(main.close)
            if audio:
                heard = self._open(sound=True)
                stack.callback(heard.close)
            self.rig = recorded_rig(main.tags, self.name)  # only in a recording of lookwho's own
            self.has_picture, self.has_sound = main.video is not None, bool(heard.audio)
            self.channels = sum(track.channels for track in heard.audio)
            # As the headers have it: missing in a stream, and too long in a file that was cut off.
            self.duration_s = max(main.duration_s or 0, heard.duration_s or 0) or None
            if isinstance(main, Decoder):
                self.has_poses = self.rig is not None and next(read_notes(source)).poses is not None
            else:
                joints, self._fov_deg = main.joints(), main.video.fov_deg if main.video else None
                self.has_poses = joints.topic is not None
                self._idle_joints = [] if self.has_poses else joints.names
        if not self.has_sound and (audio or not self.has_picture):
            raise BadInput(f"{heard.name} has no sound" + ("" if audio else " and no picture"))
        microphones = self.rig.microphones if self.rig else self._given
        self.microphones = (
            microphones if self.has_picture else msgspec.structs.replace(microphones, delay_s=0)
        )
        try:  # a rate or channels that do not suit are refused before any work
            for track in heard.audio:
                SoundCutter(microphones).push(np.zeros((self.channels, 0)), track.rate_hz)
        except BadInput as error:
            raise BadInput(f"{heard.name}: {error}") from error

    def fitted(self, setup: Setup) -> Setup:
        """With the rig that this was recorded on, where that is known."""
        return msgspec.structs.replace(setup, rig=self.own_rig(setup.rig) or setup.rig)

    def own_rig(self, given: Rig) -> Rig | None:
        """None if the recording has nothing to add to the given one."""
        if self._fov_deg is None or given.camera.horizontal_fov_deg:
            return self.rig
        camera = msgspec.structs.replace(given.camera, horizontal_fov_deg=self._fov_deg)
        return msgspec.structs.replace(given, camera=camera)

    def poses(self, first_tick: int = 0) -> Iterator[Poses | None]:
        """Of each block, without end."""
        if self._idle_joints:
            self._warn(
                f"{self.name}: the head is taken to stand still. If one of the joints turns it, name that as "
                f"bag.pan_joint in the rig: {', '.join(self._idle_joints)}"
            )
        if not self.has_poses:
            return itertools.repeat(None)
        if is_bag(self.source):
            return self._open_bag().poses(first_tick)
        return (note.poses for note in itertools.islice(read_notes(self.source), first_tick, None))

    def picture_size(self) -> tuple[int, int] | None:
        """Of the first picture, upright."""
        pictures = self.timed_pictures() if self.has_picture else ()
        return next((timed.picture.size for timed in pictures), None)

    def blocks(self) -> Iterator[tuple[Sound, Frames]]:
        """What `Pipeline.step` takes."""
        return zip(self.sounds(), self.frames(), strict=True)

    def messages(self, first_tick: int = 0) -> Iterator[list[Message]]:
        """The same, with the head's poses where they were recorded."""
        blocks = zip(self.sounds(first_tick), self.frames(first_tick), strict=True)
        for block, poses in zip(blocks, self.poses(first_tick), strict=False):
            yield [*block, poses] if poses else [*block]

    def sounds(self, first_tick: int = 0) -> Iterator[Sound]:
        sounds = self._cut_sounds(first_tick)
        if self.rig is None or self.audio is not None:
            return sounds
        notes = itertools.islice(read_notes(self.source), first_tick, None)
        return (
            Sound(sound.tick, sound.samples if note.lost_s < TICK_S else None, note.lost_s, note.own_voice)
            for sound, note in zip(sounds, notes, strict=False)
        )

    def _cut_sounds(self, first_tick: int) -> Iterator[Sound]:
        cutter, lost_s = SoundCutter(self.microphones, first_tick), 0.0
        for samples, rate_hz, time_s in self.timed_sounds(
            block_start_s(first_tick) + self.microphones.delay_s
        ):
            for sound in cutter.push(samples, rate_hz, time_s):
                lost_s += sound.lost_s
                yield sound
        if lost_s:
            self._warn(f"{shown(self.audio or self.source)}: gaps in its sound add up to {lost_s:.2f} s")
        yield from cutter.finish(last_tick(self.end_s or 0))

    def frames(self, first_tick: int = 0) -> Iterator[Frames]:
        cutter = FrameCutter(first_tick)
        for picture, time_s in self.timed_pictures(block_start_s(first_tick)):
            yield from cutter.push(picture, time_s)
        yield from cutter.finish(last_tick(self.end_s or 0))

    def timed_sounds(self, from_s: float = 0) -> Iterator[TimedSound]:
        """The sound as stored, from `from_s` or earlier: all channels, at its own rate."""
        return (part for part in self._read(from_s, sound=True) if isinstance(part, TimedSound))

    def timed_pictures(self, from_s: float = 0) -> Iterator[TimedPicture]:
        """Every picture, at the source's own rate."""
        return (part for part in self._read(from_s, sound=False) if isinstance(part, TimedPicture))

    def _open_bag(self) -> "BagDecoder":
        from lookwho.hardware.media.bags.decoder import BagDecoder

        return BagDecoder(Path(self.source), self._bag, use_sound=self.audio is None)

    def _open(self, *, sound: bool) -> "Decoder | BagDecoder":
        if is_bag(self.source) and not (sound and self.audio):
            return self._open_bag()
        if self.audio is None:
            return Decoder(self.source, self._given)
        if sound:
            return Decoder(self.audio, self._given, use_picture=False)
        return Decoder(self.source, use_sound=False)

    def _read(self, from_s: float, *, sound: bool) -> Iterator[TimedSound | TimedPicture]:
        with self._open(sound=sound) as decoder:
            for warning in decoder.warnings if sound else ():
                self._warn(warning)
            decoder.seek(from_s - LEAD_IN_S)
            yield from decoder.read(sound=sound, picture=not sound)
        end_s = self._end_s(decoder)
        if self.audio is not None:
            with self._open(sound=not sound) as other:
                list(other.read(sound=False, picture=False))
            end_s = max(end_s, self._end_s(other))
        self._check(decoder, sound=sound)
        self.end_s = end_s

    def _end_s(self, decoder: "Decoder | BagDecoder") -> float:
        sound_s = max((track.end_s - min(self.microphones.delay_s, 0) for track in decoder.audio), default=0)
        return max(sound_s, decoder.video.end_s if decoder.video else 0)

    def _check(self, decoder: "Decoder | BagDecoder", *, sound: bool) -> None:
        tracks = [track for track in (decoder.audio if sound else [decoder.video]) if track]
        what = "sound" if sound else "picture"
        if not tracks:
            return
        decoded = any(track.decoded for track in tracks)
        if not decoded and not (self.has_sound and self.has_picture and self._end_s(decoder)):
            raise BadInput(f"{decoder.name}: none of its {what} can be decoded")
        if decoder.cut_off:
            self._warn(
                f"{decoder.name} is cut off or was never closed: read as far as {self._end_s(decoder):.1f} s"
            )
        elif any(track.damaged or not track.decoded for track in tracks):
            self._warn(f"{decoder.name}: {'part' if decoded else 'all'} of its {what} is unreadable")

    def _warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            log.warning(message)
