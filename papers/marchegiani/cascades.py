"""Viola-Jones cascades for the face, the eyes and the mouth (section 4). OpenCV ships them."""

import functools
from importlib import resources
from typing import Literal

import cv2
import numpy as np

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.sight import Detection
from lookwho.core.sight.picture import cut

View = Literal["front", "left", "right"]
VIEWS: tuple[View, ...] = ("front", "left", "right")

FACE, PROFILE, EYE, MOUTH = "frontalface_alt2", "profileface", "eye", "smile"
MIN_FACE_PX = 22
MAX_SIDES_PX = (960, 400, 400)  # of the picture that is searched, for each view
FEATURE_PX = 100  # a face is scaled to this before its features are sought
# For the picture's left eye, its right eye and the mouth, in shares of the face's box:
USUAL_PLACES = np.array([[0.32, 0.385], [0.66, 0.385], [0.495, 0.81]])
# and their cascade, the reach of the search, and the smallest and largest window, in scaled pixels.
_SEARCHES = [(EYE, (19, 17), (20, 20), (30, 30))] * 2 + [(MOUTH, (28, 18), (36, 18), (50, 25))]


class FaceCascade:
    """The paper takes faces to be frontal. People who talk to each other are not, so profiles count too."""

    def __call__(self, image: Image) -> list[Detection]:
        boxes: list[Box] = []
        for view, side_px in zip(VIEWS, MAX_SIDES_PX, strict=True):
            step = max(max(image.shape[:2]) / side_px, 1)
            size = max(round(image.shape[1] / step), 1), max(round(image.shape[0] / step), 1)
            small = cv2.resize(grey(image), size, interpolation=cv2.INTER_AREA)
            found = [box.scaled(step) for box in _faces(small, view, 1.15, 3, None)]
            for box in sorted(found, key=lambda box: -box.side):
                # A mouth or an ear sometimes passes for a small face within the real one.
                if not any(_holds(other, box.centre) or _holds(box, other.centre) for other in boxes):
                    boxes.append(box)
        return [Detection(box, 1.0) for box in boxes]


def face_near(image: Image, box: Box, view: View = "front") -> Box | None:
    """The face of about this box's place and size. A small search, unlike that of `FaceCascade`."""
    around, side_px = box.square(1.8), 54
    for found in _faces(grey(cut(image, around, (side_px, side_px))), view, 1.1, 1, 42):
        return found.scaled(around.side / side_px).shifted(around.x, around.y)
    return None


def features(image: Image, box: Box) -> Floats:
    """The two eyes and the mouth of a face, as points of the image; NaN for one that is not found."""
    square = box.square(1)
    face = grey(cut(image, square, (FEATURE_PX, FEATURE_PX)))
    points = np.full((3, 2), np.nan)
    for index, (name, reach, smallest, largest) in enumerate(_SEARCHES):
        left, top = np.rint(USUAL_PLACES[index] * FEATURE_PX - reach).astype(int)
        part = _stretched(face[top : top + 2 * reach[1], left : left + 2 * reach[0]])
        found, votes = _cascade(name).detectMultiScale2(part, 1.12, 1, minSize=smallest, maxSize=largest)
        if len(found):
            x, y, width, height = np.asarray(found)[np.argmax(votes)]
            points[index] = left + x + width / 2, top + y + height / 2
    return np.asarray(points * (square.side / FEATURE_PX) + square[:2])


def grey(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _stretched(image: Image) -> Image:
    """OpenCV passes over windows of low contrast, and so over dark faces and dim rooms."""
    return cv2.normalize(image, np.empty_like(image), 0, 255, cv2.NORM_MINMAX)


@functools.cache
def _cascade(name: str) -> cv2.CascadeClassifier:
    return cv2.CascadeClassifier(str(resources.files("cv2") / "data" / f"haarcascade_{name}.xml"))


def _faces(image: Image, view: View, growth: float, least_votes: int, most_px: int | None) -> list[Box]:
    """The surest first. OpenCV's one profile looks left, so the other is sought in a mirror."""
    shown = _stretched(cv2.flip(image, 1) if view == "right" else image)
    found, votes = _cascade(FACE if view == "front" else PROFILE).detectMultiScale2(
        shown, growth, least_votes, minSize=(MIN_FACE_PX,) * 2, maxSize=(most_px or 0,) * 2
    )
    ranked = sorted(
        zip(np.ravel(votes).tolist(), np.reshape(found, (-1, 4)).tolist(), strict=True), reverse=True
    )
    boxes = [Box(*map(float, box)) for _, box in ranked]
    return [box._replace(x=image.shape[1] - box.x - box.width) if view == "right" else box for box in boxes]


def _holds(box: Box, point: tuple[float, float]) -> bool:
    return 0 <= point[0] - box.x <= box.width and 0 <= point[1] - box.y <= box.height
