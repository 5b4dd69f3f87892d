"""The room, block by block."""

import functools
import math

from lookwho.core.geometry import Bearing
from lookwho.core.messages.clock import BLOCK_FRAMES, TICK_S
from lookwho.core.messages.inputs import Frames, Poses, Sound
from lookwho.hardware.room.scenario import Scenario
from lookwho.hardware.room.scenery import Scenery
from lookwho.hardware.room.soundscape import Soundscape


class Room:
    """Keeps no state but caches: microphone and camera may each have their own, in different processes."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.ticks = range(math.ceil(round(scenario.seconds / TICK_S, 6)) + 1)

    def sound(self, poses: Poses) -> Sound:
        return self._soundscape.render(poses)

    def frames(self, poses: Poses) -> Frames:
        return self._scenery.render(poses)

    @functools.cached_property
    def _soundscape(self) -> Soundscape:
        return Soundscape(self.scenario)

    @functools.cached_property
    def _scenery(self) -> Scenery:
        return Scenery(self.scenario)


def held(tick: int, pose: Bearing | None = None) -> Poses:
    """A block in which the head keeps still; straight ahead unless told."""
    return Poses(tick, (pose or Bearing(),) * BLOCK_FRAMES)
