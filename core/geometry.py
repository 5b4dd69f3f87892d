"""Boxes in the picture and bearings around the robot. Azimuth is positive to the left, elevation upward."""

import math
from typing import NamedTuple

import numpy as np

from lookwho.core.messages.arrays import Floats

SOUND_M_S = 343.0
AZIMUTH_STEP_DEG = 2
AZIMUTHS_DEG = np.arange(-180, 180, AZIMUTH_STEP_DEG, dtype=np.float32)  # the grid of every direction map


class Box(NamedTuple):
    """In pixels of the upright frame."""

    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def side(self) -> float:
        return max(self.width, self.height)

    def square(self, scale: float) -> "Box":
        """The square about the same centre, `scale` times the longer side."""
        (x, y), side = self.centre, self.side * scale
        return Box(x - side / 2, y - side / 2, side, side)

    def scaled(self, scale: float) -> "Box":
        """The same box in a picture `scale` times the size."""
        return Box(*(float(value * scale) for value in self))

    def shifted(self, x: float, y: float) -> "Box":
        return Box(self.x + x, self.y + y, self.width, self.height)

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        width = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        height = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        shared = max(width, 0) * max(height, 0)
        return shared / max(self.width * self.height + other.width * other.height - shared, 1e-9)


class Bearing(NamedTuple):
    """A direction in the base frame. A head's pose is the bearing of its axis: pan and tilt."""

    azimuth_deg: float = 0.0
    elevation_deg: float = 0.0


class Lens(NamedTuple):
    """A pinhole camera at the centre of the head."""

    size: tuple[int, int]  # width, height
    horizontal_fov_deg: float

    @property
    def focal_px(self) -> float:
        return self.size[0] / 2 / math.tan(math.radians(self.horizontal_fov_deg) / 2)

    def bearing(self, point: tuple[float, float], pose: Bearing) -> Bearing:
        left, up = self.size[0] / 2 - point[0], self.size[1] / 2 - point[1]
        forward, up = _rotate(self.focal_px, up, pose.elevation_deg)
        return Bearing(
            wrap_deg(pose.azimuth_deg + math.degrees(math.atan2(left, forward))),
            math.degrees(math.atan2(up, math.hypot(forward, left))),
        )

    def point(self, bearing: Bearing, pose: Bearing) -> tuple[float, float] | None:
        """Where a bearing falls in the picture's plane, perhaps outside the frame; None behind the camera."""
        level, up = _rotate(1, 0, bearing.elevation_deg)
        forward, left = _rotate(level, 0, bearing.azimuth_deg - pose.azimuth_deg)
        forward, up = _rotate(forward, up, -pose.elevation_deg)
        if forward < 1e-3:
            return None
        scale = self.focal_px / forward
        return self.size[0] / 2 - left * scale, self.size[1] / 2 - up * scale


def wrap_deg(angle_deg: float) -> float:
    return (angle_deg + 180) % 360 - 180


def offsets_deg(azimuth_deg: float) -> Floats:
    """How far each of AZIMUTHS_DEG lies from an azimuth, the short way round."""
    return np.asarray((AZIMUTHS_DEG - azimuth_deg + 180) % 360 - 180)


def _rotate(x: float, y: float, angle_deg: float) -> tuple[float, float]:
    cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    return x * cos - y * sin, x * sin + y * cos
