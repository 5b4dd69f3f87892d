"""Sources that the tests' actors import."""

import itertools
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from lookwho.core.geometry import Bearing, Box
from lookwho.core.messages.fusion import Verdict
from lookwho.core.messages.inputs import Frames, Poses
from lookwho.core.sight.picture import ArrayPicture
from lookwho.hardware.devices.playback import Played
from lookwho.hardware.devices.source import Source
from lookwho.hardware.media.recording import Recording


class Loop(Source, frozen=True):
    """Two seconds of sound over and over, so that a slow machine does not run out of it."""

    path: str

    def open(self, setup, *, again):
        sounds = list(itertools.islice(Recording(self.path, setup.rig.microphones).sounds(), 1, 11))
        return Played(True, lambda first: (replace(sounds[n % 10], tick=n) for n in itertools.count(first)))


class Still(Source, frozen=True):
    """A recording's first picture. One half is black while `folder` has a file "left" or "right"."""

    path: str
    folder: str

    def open(self, setup, *, again):
        whole = next(Recording(self.path).timed_pictures()).picture
        pixels = whole.cut(Box(0, 0, *whole.size), (640, 360), colour=True)
        views = {name: pixels.copy() for name in ("left", "right")}
        views["left"][:, :320] = views["right"][:, 320:] = 0

        def frames(tick):
            shown = next((views[file.name] for file in Path(self.folder).iterdir()), pixels)
            return Frames(tick, (ArrayPicture(shown),) * 5)

        return Played(True, lambda first: map(frames, itertools.count(first)))


class Pointer(NamedTuple):
    present: bool = True

    def blocks(self, context):
        azimuth_deg = elevation_deg = 0.0
        for tick in itertools.count(context.first_tick):
            while context.inbox:
                message = context.inbox.popleft()
                if isinstance(message, Verdict):
                    elevation_deg = 0.01
                else:
                    azimuth_deg = message.poses[0].azimuth_deg
            yield Poses(tick, (Bearing(azimuth_deg, elevation_deg),) * 5)


class Head(Source, frozen=True):
    """Pans to the `Poses` that it is sent, and tilts a little once it has heard a verdict."""

    hears = (Verdict,)

    def open(self, setup, *, again):
        return Pointer()
