"""Finds a face again near where it should be, once a tick."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from lookwho.core.geometry import Box
from lookwho.core.messages.sight import Detection
from lookwho.core.parts import FaceDetector
from lookwho.core.sight.facing import yaw_deg
from lookwho.core.sight.picture import Picture
from lookwho.core.sight.yunet import SURE_SCORE

FACE_PX = 48  # the height at which the detector is shown the face
KEEP_SCORE = 0.45  # a face that was just there needs less proof than a new one
FIND_SCORE = 0.6
PROOF_SCORE = 0.82  # until a face has scored this once, it may be a hand and gets no such credit
GOOD_FACE_PX = 80


class Sighting(NamedTuple):
    box: Box  # in frame pixels
    quality: float  # 1 for a large, frontal, sharp face
    yaw_deg: float | None = None


class Follower(Protocol):
    """Follows one face."""

    def __call__(self, picture: Picture, guess: Box, *, held: bool) -> Sighting | None:
        """`held` says that the face was there a tick ago, and so that the guess is close."""


class Redetector:
    """Runs YuNet on a picture so small that it costs little."""

    def __init__(self, detector: FaceDetector) -> None:
        """`detector` gives faces down to `KEEP_SCORE`."""
        self._detector = detector
        self._proven = False

    def __call__(self, picture: Picture, guess: Box, *, held: bool) -> Sighting | None:
        size, reach, min_score = ((96, 96), 0.7, KEEP_SCORE) if held else ((256, 128), 2.3, FIND_SCORE)
        min_score = min_score if self._proven else SURE_SCORE
        scale, (x, y) = guess.side / FACE_PX, guess.centre
        area = Box(x - size[0] * scale / 2, y - size[1] * scale / 2, size[0] * scale, size[1] * scale)
        sightings = []
        for face in self._detector(picture.cut(area, size, colour=True)):
            box = face.box.scaled(scale).shifted(area.x, area.y)
            near = math.dist(box.centre, guess.centre) < reach * guess.side
            if near and face.score >= min_score and 0.55 < box.side / guess.side < 1.8:
                self._proven |= face.score >= PROOF_SCORE
                sightings.append(Sighting(box, _quality(face, box.side), yaw_deg(face)))
        return min(sightings, key=lambda seen: math.dist(seen.box.centre, guess.centre), default=None)


def _quality(face: Detection, side_px: float) -> float:
    """Blur, hands and masks lower the detector's score, and a turned head brings the eyes together."""
    assert face.landmarks is not None
    eyes_apart = math.dist(*face.landmarks[:2]) / face.box.side
    shares = [side_px / GOOD_FACE_PX, (eyes_apart - 0.1) / 0.2, (face.score - 0.5) / 0.35]
    return float(np.clip(shares, 0.05, 1).prod())
