"""How much the head moved in a block, which decides what its ears and eyes are worth."""

from collections.abc import Sequence

import numpy as np

from lookwho.core.geometry import Bearing
from lookwho.core.messages.inputs import Poses

SACCADE_DEG = 6.4  # in one block; following a walker takes less
STILL_DEG = 2.4  # in one block; any more, and the motors are heard as a voice
STILL_FRAMES = 3
STIR_DEG = 0.15  # more than a reported pose flickers


class Motors:
    def __init__(self) -> None:
        self.pose = Bearing()
        self.saccade = False  # the picture is smeared, and the motors are the loudest sound
        self.slight = True  # too little to be heard as a voice
        self.stirred = False  # at all, in this block or at the end of the last, which still rings
        self.stopped = False  # most turns end early in a block, whose rest is heard from a still head
        self._last: Sequence[Bearing] = ()

    def update(self, poses: Poses) -> Poses:
        """Returns the poses from which the block counts as heard."""
        moved_deg, last = float(np.ptp(poses.poses, axis=0).max()), poses.poses[-STILL_FRAMES:]
        self.pose, self.saccade, self.slight = last[-1], moved_deg > SACCADE_DEG, moved_deg <= STILL_DEG
        self.stopped = bool(np.ptp(last, axis=0).max() < STIR_DEG)
        self.stirred = bool(np.ptp([*self._last, *poses.poses], axis=0).max() > STIR_DEG)
        self._last = last[-2:]
        return Poses(poses.tick, last) if self.stopped else poses
