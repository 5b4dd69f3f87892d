"""Follows a face from frame to frame by its look, and measures what the mouth does apart from the head."""

from typing import NamedTuple

import cv2
import numpy as np

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.sight import Crops
from lookwho.core.sight.crops import inside
from lookwho.core.sight.picture import cut

# Every face is scaled to one height, so that the measures do not depend on its size.
FACE_PX = 40
PATCH_WIDTH_PX = 28
REACH_PX = 10  # how far it is sought in the next frame
SEARCH_SIZE = (PATCH_WIDTH_PX + 2 * REACH_PX, FACE_PX + 2 * REACH_PX)
MIN_CONTRAST = 3.0  # grey levels; below it there is only noise
LOST_LIKENESS = 0.5
UNMOVED_LIKENESS = 0.98  # within a pixel, so not worth a search

# Each pixel of a patch, from its centre, in face heights.
_ROWS, _COLUMNS = np.mgrid[:FACE_PX, :PATCH_WIDTH_PX].reshape(2, -1).astype(np.float32)
_Y, _X = (_ROWS + 0.5) / FACE_PX - 0.5, (_COLUMNS + 0.5 - PATCH_WIDTH_PX / 2) / FACE_PX
_MOUTH = np.flatnonzero((_Y > 0.14) & (_Y < 0.42) & (np.abs(_X) < 0.22))
_RIGID = np.flatnonzero((_Y > -0.4) & (_Y < 0.12) & (np.abs(_X) < 0.32))
_USED = np.concatenate([_RIGID, _MOUTH])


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
            box = box.shifted(windows[0].x - windows[-1].x, windows[0].y - windows[-1].y)
            self._last, steps[0] = (crops.grey[0], windows[0]), [0, 0]
        pixel = box.side / FACE_PX
        width, height = (side * pixel for side in SEARCH_SIZE)
        area = Box(box.centre[0] - width / 2, box.centre[1] - height / 2, width, height)
        patches = [_patch(_smooth(*self._last, area), REACH_PX, REACH_PX)]
        likenesses = np.zeros(len(steps))
        for index, (frame, window, step) in enumerate(zip(crops.grey, windows, steps, strict=True)):
            search = _smooth(frame, window, area.shifted(*step))
            likenesses[index], left, top = _seek(patches[-1], search)
            patches.append(_patch(search, left, top))
            steps[index] = step[0] + (left - REACH_PX) * pixel, step[1] + (top - REACH_PX) * pixel
            area = area.shifted(*steps[index])
        self._last = crops.grey[-1], windows[-1]
        stack, same_face = np.array(patches), likenesses > LOST_LIKENESS
        fine, changes = _compare(stack[:-1], stack[1:])
        path = np.cumsum(steps + fine * pixel * same_face[:, None], axis=0).tolist()
        repeats = (stack[:-1] == stack[1:]).all(axis=(1, 2))
        motion = [self._spread(*frame) for frame in zip(changes * same_face, repeats, strict=True)]
        return Moved([box.shifted(*at) for at in path], np.array(motion, np.float32), float(likenesses.min()))

    def _spread(self, change: float, repeated: bool) -> float:
        """A slow camera's frames come several times each: share the change out among them."""
        if repeated:
            self._repeats += 1
            return self._motion if self._repeats < 4 else 0.0
        self._motion, self._repeats = change / (min(self._repeats, 4) + 1), 0
        return self._motion


def _smooth(frame: Image, window: Box, area: Box) -> Image:
    return cv2.GaussianBlur(
        cut(frame, inside(area, window, frame), SEARCH_SIZE).astype(np.float32), (5, 5), 0.9
    )


def _patch(search: Image, left: int, top: int) -> Image:
    return search[top : top + FACE_PX, left : left + PATCH_WIDTH_PX].copy()


def _seek(patch: Image, search: Image) -> tuple[float, int, int]:
    """The correlation with the patch's best place in `search`, and that place's left and top."""
    contrast, unmoved = cv2.meanStdDev(patch)[1].item(), _patch(search, REACH_PX, REACH_PX)
    if contrast < MIN_CONTRAST / 2:
        return 0.0, REACH_PX, REACH_PX
    likeness = 1 - cv2.norm(patch, unmoved, cv2.NORM_L2SQR) / (2 * patch.size * contrast**2)
    if likeness > UNMOVED_LIKENESS:
        return likeness, REACH_PX, REACH_PX
    _, likeness, _, (left, top) = cv2.minMaxLoc(cv2.matchTemplate(search, patch, cv2.TM_CCOEFF_NORMED))
    return (likeness, left, top) if likeness > LOST_LIKENESS else (likeness, REACH_PX, REACH_PX)


def _compare(before: Floats, after: Floats) -> tuple[Floats, Floats]:
    """For each pair of patches: the shift below a pixel, and the mouth's change.

    The upper face's change is explained by shift, turn, zoom and light, as by Lucas and Kanade. What that
    leaves unexplained there is noise, which the mouth has too.
    """
    mean, change = ((before + after) / 2).reshape(len(after), -1), (after - before).reshape(len(after), -1)
    across = (mean[:, _USED + 1] - mean[:, _USED - 1]) / 2
    down = (mean[:, _USED + PATCH_WIDTH_PX] - mean[:, _USED - PATCH_WIDTH_PX]) / 2
    light, change = mean[:, _USED] - mean.mean(axis=1, keepdims=True), change[:, _USED, None]
    x, y = _X[_USED], _Y[_USED]
    causes = np.stack(
        [across, down, across * y - down * x, across * x + down * y, light, light * 0 + 1], axis=1
    )
    rigid = causes[..., : len(_RIGID)]
    amounts = np.linalg.solve(
        rigid @ rigid.mT + np.eye(6, dtype=np.float32), rigid @ change[:, : len(_RIGID)]
    )
    rest = np.abs(change - causes.mT @ amounts)[..., 0]
    mouth = rest[:, len(_RIGID) :].mean(axis=1) - rest[:, : len(_RIGID)].mean(axis=1)
    contrast = np.maximum(mean.std(axis=1), MIN_CONTRAST)
    return np.clip(-amounts[:, :2, 0], -1, 1), np.maximum(mouth, 0) / contrast
