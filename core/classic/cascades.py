"""Viola-Jones cascades for the face, the eyes and the mouth (section 4). OpenCV ships them."""

import functools
from importlib import resources

import cv2
import numpy as np

from lookwho.core.arrays import Floats, Image
from lookwho.core.geometry import Box
from lookwho.core.messages.sight import Detection
from lookwho.core.picture import cut

FACE, EYE, MOUTH = "frontalface_alt2", "eye", "smile"
MIN_FACE_PX = 24
MAX_SIDE_PX = 960
FEATURE_PX = 100  # a face is scaled to this before its features are sought
# For the picture's left eye, its right eye and the mouth, in shares of the face's box:
USUAL_PLACES = np.array([[0.32, 0.385], [0.66, 0.385], [0.495, 0.81]])
# and their cascade, the reach of the search, and the smallest and largest window, in scaled pixels.
_SEARCHES = [(EYE, (19, 17), (20, 20), (30, 30))] * 2 + [(MOUTH, (28, 18), (36, 18), (50, 25))]


class FaceCascade:
    def __call__(self, image: Image) -> list[Detection]:
        step = max(max(image.shape[:2]) / MAX_SIDE_PX, 1)
        small = cv2.resize(grey(image), None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        found = _cascade(FACE).detectMultiScale(small, 1.15, 3, minSize=(MIN_FACE_PX, MIN_FACE_PX))
        boxes = sorted((Box(*(float(value) * step for value in box)) for box in found), key=_largest_first)
        # A mouth or an ear sometimes passes for a small face within the real one.
        return [
            Detection(box, 1.0)
            for index, box in enumerate(boxes)
            if not any(_holds(larger, box.centre) for larger in boxes[:index])
        ]


def face_near(image: Image, box: Box) -> Box | None:
    """The face of about this box's place and size. A small search, unlike that of `FaceCascade`."""
    around, side_px = box.square(1.8), 54
    patch = grey(cut(image, around, (side_px, side_px)))
    found, votes = _cascade(FACE).detectMultiScale2(patch, 1.1, 1, minSize=(22, 22), maxSize=(42, 42))
    if not len(found):
        return None
    x, y, width, height = np.asarray(found)[np.argmax(votes)] * (around.side / side_px)
    return Box(float(around.x + x), float(around.y + y), float(width), float(height))


def features(image: Image, box: Box) -> Floats:
    """The two eyes and the mouth of a face, as points of the image; NaN for one that is not found."""
    square = box.square(1)
    face = grey(cut(image, square, (FEATURE_PX, FEATURE_PX)))
    points = np.full((3, 2), np.nan)
    for index, (name, reach, smallest, largest) in enumerate(_SEARCHES):
        left, top = np.rint(USUAL_PLACES[index] * FEATURE_PX - reach).astype(int)
        part = face[top : top + 2 * reach[1], left : left + 2 * reach[0]]
        found, votes = _cascade(name).detectMultiScale2(part, 1.12, 1, minSize=smallest, maxSize=largest)
        if len(found):
            x, y, width, height = np.asarray(found)[np.argmax(votes)]
            points[index] = left + x + width / 2, top + y + height / 2
    return points * (square.side / FEATURE_PX) + square[:2]


def grey(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


@functools.cache
def _cascade(name: str) -> cv2.CascadeClassifier:
    return cv2.CascadeClassifier(str(resources.files("cv2") / "data" / f"haarcascade_{name}.xml"))


def _largest_first(box: Box) -> tuple[float, ...]:
    return -box.side, box.x, box.y


def _holds(box: Box, point: tuple[float, float]) -> bool:
    return 0 <= point[0] - box.x <= box.width and 0 <= point[1] - box.y <= box.height
