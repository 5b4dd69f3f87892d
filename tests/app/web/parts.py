"""What the tests' actors import: a source, and plug-ins as a user would write them."""

import itertools

from msgspec.structs import replace

from lookwho.core.messages.fusion import Verdict
from lookwho.core.wiring import built_in
from lookwho.hardware.devices.playback import Played
from lookwho.hardware.devices.source import Source
from lookwho.hardware.media.recording import Recording


class Repeat(Source, frozen=True):
    """Clips over and over, so that a slow machine does not run out of them."""

    paths: tuple[str, ...]
    sound: bool

    def open(self, setup, *, again):
        clips = [itertools.islice(Recording(path).blocks(), 1, 14) for path in self.paths]
        blocks = [sound if self.sound else frames for clip in clips for sound, frames in clip]
        return Played(
            True, lambda first: (replace(blocks[n % len(blocks)], tick=n) for n in itertools.count(first))
        )


class InstantHead:
    limits = ((-60, 60), (-20, 20))

    def __init__(self, settings):
        self.at = (0, 0)

    def move(self, target, speed_deg_s):
        self.at = target

    def pose(self):
        return self.at

    def stop(self):
        pass


class SignedFusion:
    """The engine's own fusion, with a cue of its own on each speaker."""

    def __init__(self, setup):
        self.inner = built_in("fusion", setup)
        self.snapshot, self.restore = self.inner.snapshot, self.inner.restore

    def step(self, inputs):
        return [self.signed(one) if isinstance(one, Verdict) else one for one in self.inner.step(inputs)]

    def signed(self, verdict):
        speakers = tuple(replace(one, cues=one.cues | {"hunch": 0.0}) for one in verdict.event.speakers)
        return replace(verdict, event=replace(verdict.event, speakers=speakers))
