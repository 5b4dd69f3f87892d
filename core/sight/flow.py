"""Follows a face from frame to frame by its look, and measures what the mouth does apart from the head."""

from typing import NamedTuple

import cv2
import numpy as np

from lookwho.core.arrays import Floats, Image
from lookwho.core.geometry import Box
from lookwho.core.messages.sight import Crops
from lookwho.core.picture import cut
from lookwho.core.sight.crops import inside

# Every face is scaled to one height, so that the measures do not depend on its size.
FACE_PX = 40
PATCH_WIDTH_PX = 28
REACH_PX = 10  # how far it is sought in the next frame
SEARCH_SIZE = (PATCH_WIDTH_PX + 2 * REACH_PX, FACE_PX + 2 * REACH_PX)
MIN_CONTRAST = 3.0  # grey levels; below it there is only noise
LOST_LIKENESS = 0.5

_Y, _X = np.mgrid[:FACE_PX, :PATCH_WIDTH_PX].reshape(2, -1).astype(np.float32)
_Y, _X = (_Y + 0.5) / FACE_PX - 0.5, (_X + 0.5 - PATCH_WIDTH_PX / 2) / FACE_PX  # from the centre, in faces
_MOUTH = np.flatnonzero((_Y > 0.14) & (_Y < 0.42) & (np.abs(_X) < 0.22))
_RIGID = np.flatnonzero((_Y > -0.4) & (_Y < 0.12))


class Moved(NamedTuple):
    boxes: list[Box]  # in each frame
    motion: Floats  # see `Flow`
    likeness: float  # the least correlation of the face with itself a frame before


class Flow:
    """Motion is the mouth's change in 40 ms, less the upper face's, as a share of the face's contrast."""

    def __init__(self) -> None:
        self._last: tuple[Image, Box] | None = None  # the previous block's last frame, and its window
        self._repeats = 0
        self._motion = 0.0

    def __call__(self, crops: Crops, box: Box) -> Moved:
        """`box` is the face in the frame before this block or, in the first block, in its last frame."""
        windows = crops.windows
        steps = np.diff([window[:2] for window in windows], axis=0).tolist()
        steps.insert(0, steps[0])
        if self._last is None:
            box = _shifted(box, windows[0].x - windows[-1].x, windows[0].y - windows[-1].y)
            self._last, steps[0] = (crops.grey[0], windows[0]), [0, 0]
        pixel = box.side / FACE_PX
        width, height = (side * pixel for side in SEARCH_SIZE)
        area = Box(box.centre[0] - width / 2, box.centre[1] - height / 2, width, height)
        patch = _patch(_smooth(*self._last, area), REACH_PX, REACH_PX)
        boxes, motion, least = [], [], 1.0
        for frame, window, (x, y) in zip(crops.grey, windows, steps, strict=True):
            search = _smooth(frame, window, _shifted(area, x, y))
            _, likeness, _, corner = cv2.minMaxLoc(cv2.matchTemplate(search, patch, cv2.TM_CCOEFF_NORMED))
            left, top = corner if likeness > LOST_LIKENESS else (REACH_PX, REACH_PX)
            before, patch = patch, _patch(search, left, top)
            x, y = x + (left - REACH_PX) * pixel, y + (top - REACH_PX) * pixel
            fine_x, fine_y, change = _compare(before, patch) if likeness > LOST_LIKENESS else (0, 0, 0)
            area, box = _shifted(area, x, y), _shifted(box, x + fine_x * pixel, y + fine_y * pixel)
            boxes.append(box)
            motion.append(self._spread(change, repeated=np.array_equal(before, patch)))
            least = min(least, likeness if patch.std() > MIN_CONTRAST / 2 else 0)
        self._last = crops.grey[-1], windows[-1]
        return Moved(boxes, np.array(motion, np.float32), least)

    def _spread(self, change: float, *, repeated: bool) -> float:
        """A slow camera's frames come several times each: share the change out among them."""
        if repeated:
            self._repeats += 1
            return self._motion if self._repeats < 4 else 0.0
        self._motion, self._repeats = change / (min(self._repeats, 4) + 1), 0
        return self._motion


def _shifted(box: Box, x: float, y: float) -> Box:
    return Box(box.x + x, box.y + y, box.width, box.height)


def _smooth(frame: Image, window: Box, area: Box) -> Image:
    return cv2.GaussianBlur(
        cut(frame, inside(area, window, frame), SEARCH_SIZE).astype(np.float32), (5, 5), 0.9
    )


def _patch(search: Image, left: int, top: int) -> Image:
    return search[top : top + FACE_PX, left : left + PATCH_WIDTH_PX].copy()


def _compare(before: Image, after: Image) -> tuple[float, float, float]:
    """The shift below a pixel between two patches, and the mouth's change.

    The upper face's change is explained by shift, turn, zoom and light, as by Lucas and Kanade. What that
    leaves unexplained there is noise, which the mouth has too.
    """
    mean = (before + after) / 2
    across, down = (cv2.Sobel(mean, -1, x, 1 - x, ksize=1, scale=0.5).ravel() for x in (1, 0))
    level, contrast = (value.item() for value in cv2.meanStdDev(mean))
    turn, zoom = across * _Y - down * _X, across * _X + down * _Y
    causes = np.array([across, down, turn, zoom, mean.ravel() - level, np.ones_like(across)])
    change, rigid = (after - before).ravel(), causes[:, _RIGID]
    amounts = np.linalg.solve(rigid @ rigid.T + np.eye(6), rigid @ change[_RIGID])
    rest = np.abs(change - amounts @ causes)
    mouth = max(float(rest[_MOUTH].mean() - rest[_RIGID].mean()), 0.0)
    x, y = (min(max(-float(amount), -1.0), 1.0) for amount in amounts[:2])
    return x, y, mouth / max(contrast, MIN_CONTRAST)
