"""Turns the pictures of a file that lies on its side or its head, and has no tag to say so."""

from collections.abc import Sequence

import numpy as np

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Image
from lookwho.core.parts import FaceDetector
from lookwho.core.sight.picture import Picture
from lookwho.people.picking import main_faces

# The detector finds a face that is not upright too, though with a lower score, and its print is useless.
LEAST_SCORE, LEAST_LEAD = 0.8, 0.02


class TurnedPicture:
    """A picture turned a quarter anticlockwise."""

    def __init__(self, picture: Picture) -> None:
        self._picture = picture
        self.size = picture.size[1], picture.size[0]

    def cut(self, box: Box, size: tuple[int, int], *, colour: bool) -> Image:
        stored = Box(self.size[1] - box.y - box.height, box.x, box.height, box.width)
        return np.ascontiguousarray(np.rot90(self._picture.cut(stored, (size[1], size[0]), colour=colour)))


def turned(picture: Picture, quarters: int) -> Picture:
    return turned(TurnedPicture(picture), quarters - 1) if quarters else picture


def quarters_to_upright(pictures: Sequence[Picture], detector: FaceDetector) -> int:
    """From a photo or a video's first few pictures. In doubt they stay as they are."""

    def score(picture: Picture) -> float:
        return max((face.score for face in main_faces(picture, detector)), default=0)

    if not pictures:
        return 0
    scores = [np.mean([score(turned(picture, quarters)) for picture in pictures]) for quarters in range(4)]
    best = int(np.argmax(scores))
    return best if scores[best] >= max(LEAST_SCORE, scores[0] + LEAST_LEAD) else 0
