"""Puts faces and sounds in the base frame, with the head's pose at the moment of capture."""

import numpy as np

from lookwho.configs.rig import Rig
from lookwho.core.geometry import AZIMUTH_STEP_DEG, AZIMUTHS_DEG, Bearing, Box, Lens, offsets_deg, wrap_deg
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import FRAME_S
from lookwho.core.messages.inputs import Poses

SACCADE_DEG_S = 25.0  # faster than this, microphones on the head hear its motors above any speaker
FRONT_LEAD = 1.5  # mirror images fall differently on the grid, so their peaks differ by nearly this


class Compass:
    """Call `update` first in each tick."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._lens: Lens | None = None
        self._camera = Bearing()
        self._microphones_deg = 0.0
        self.turning = False
        positions = np.array(rig.microphones.positions_m).reshape(-1, 2)
        self._in_line = len(positions) > 1 and np.linalg.matrix_rank(positions - positions[0], tol=0.005) < 2

    def update(self, poses: Poses | None, size: tuple[int, int] | None) -> None:
        fov_deg = self._rig.camera.horizontal_fov_deg
        self._lens = Lens(size, fov_deg) if size and fov_deg else None
        self.turning = False
        if poses and poses.poses:
            pans_deg = [pose.azimuth_deg for pose in poses.poses]
            self.turning = max(pans_deg) - min(pans_deg) > SACCADE_DEG_S * FRAME_S * (len(pans_deg) - 1)
            if self._rig.camera.mount == "head":
                self._camera = poses.poses[-1]
            if self._rig.microphones.mount == "head":
                self._microphones_deg = float(np.mean(pans_deg))

    def of_face(self, box: Box) -> Bearing | None:
        return self._lens.bearing(box.centre, self._camera) if self._lens else None

    def in_view(self) -> Floats:
        """For each of AZIMUTHS_DEG, one where a face would be wholly in the picture, else zero."""
        half_deg = self._lens.horizontal_fov_deg / 2 - 4 if self._lens else -1
        return (np.abs(offsets_deg(self._camera.azimuth_deg)) <= half_deg).astype(np.float32)

    def sees(self, azimuth_deg: float) -> bool:
        return not self.turning and bool(self.in_view()[np.abs(offsets_deg(azimuth_deg)).argmin()])

    def turned_from(self, azimuth_deg: float | None) -> bool:
        """Whether a face last seen there is missing because the camera now looks elsewhere."""
        if azimuth_deg is None or self._lens is None:
            return False
        return abs(wrap_deg(azimuth_deg - self._camera.azimuth_deg)) > self._lens.horizontal_fov_deg / 2

    def to_base(self, direction: Floats | None) -> Floats | None:
        """A `Hearing.direction` in the base frame. What turning microphones hear is ignored: a saccade."""
        if direction is None or (self.turning and self._rig.microphones.mount == "head"):
            return None
        if not self._microphones_deg:
            return direction
        heard_deg = AZIMUTHS_DEG - self._microphones_deg
        return np.asarray(np.interp(heard_deg, AZIMUTHS_DEG, direction, period=360))

    def peak_deg(self, direction: Floats) -> float:
        """The likeliest azimuth of a map in the base frame. Of two mirror images it is the one in front."""
        lead = FRONT_LEAD * self._in_line
        index = int(np.argmax(direction + lead * (np.abs(offsets_deg(self._microphones_deg)) <= 90)))
        before, at, after = np.take(direction, [index - 1, index, index + 1], mode="wrap")
        between = np.clip((before - after) / min(2 * (before - 2 * at + after), -1e-9), -0.5, 0.5)
        return wrap_deg(float(AZIMUTHS_DEG[index] + between * AZIMUTH_STEP_DEG))
