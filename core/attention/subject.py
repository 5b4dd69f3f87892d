"""Whom the head looks at, and which face that is."""

from collections.abc import Sequence
from dataclasses import dataclass

from lookwho.core.attention.places import SAME_PLACE_DEG, apart
from lookwho.core.geometry import Bearing
from lookwho.core.messages.fusion import Face


@dataclass
class Subject:
    bearing: Bearing
    person: str | None = None
    face: int | None = None
    within_deg: float = SAME_PLACE_DEG  # how far from `bearing` the face may turn up
    doubt_s: float = 0.0
    tries: int = 0  # looks taken to tell front from back
    images_deg: Sequence[float] = ()  # where the voice was heard, until the face shows how true that was


def bearing_of(face: Face) -> Bearing:
    return Bearing(face.azimuth_deg or 0.0, face.elevation_deg or 0.0)


def nearest_face(faces: list[Face], azimuth_deg: float, within_deg: float = SAME_PLACE_DEG) -> Face | None:
    near = [face for face in faces if apart(bearing_of(face), azimuth_deg) < within_deg]
    return min(near, key=lambda face: apart(bearing_of(face), azimuth_deg), default=None)
