"""A camera frame, read only where faces are."""

import math
from typing import Protocol

import cv2
import numpy as np

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Image


class Picture(Protocol):
    """Upright, with square pixels. A source may put off converting colour until a part is asked for."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""

    def cut(self, box: Box, size: tuple[int, int], *, colour: bool) -> Image:
        """The box scaled to `size`, in BGR or full-range grey. Past the frame's edge the edge repeats."""


class ArrayPicture:
    """A picture from BGR pixels."""

    def __init__(self, pixels: Image) -> None:
        self.pixels = pixels
        self.size = (int(pixels.shape[1]), int(pixels.shape[0]))

    def cut(self, box: Box, size: tuple[int, int], *, colour: bool) -> Image:
        part = cut(self.pixels, box, size)
        return part if colour else cv2.cvtColor(part, cv2.COLOR_BGR2GRAY)


def cut(image: Image, box: Box, size: tuple[int, int]) -> Image:
    """The box of an image, to a fraction of a pixel, scaled to `size`."""
    rows, columns = image.shape[:2]
    left, top = min(max(math.floor(box.x), 0), columns - 1), min(max(math.floor(box.y), 0), rows - 1)
    if (left, top, *size) == box and left + size[0] <= columns and top + size[1] <= rows:
        return image[top : top + size[1], left : left + size[0]].copy()
    left, top = max(left - 1, 0), max(top - 1, 0)
    right, bottom = max(int(box.x + box.width) + 2, left + 1), max(int(box.y + box.height) + 2, top + 1)
    part = image[top:bottom, left:right]
    x, y, step_x, step_y = box.x - left, box.y - top, box.width / size[0], box.height / size[1]
    # Halving first keeps a large reduction from aliasing, at less cost than an area filter of any ratio.
    while min(step_x, step_y) >= 2 and min(part.shape[:2]) >= 2:
        height, width = part.shape[0] // 2, part.shape[1] // 2
        part = cv2.resize(part[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        x, y, step_x, step_y = x / 2, y / 2, step_x / 2, step_y / 2
    if (x, y, step_x, step_y) == (0, 0, 1, 1) and part.shape[1::-1] == size:
        return np.array(part)
    to_source = np.array([[step_x, 0, x + (step_x - 1) / 2], [0, step_y, y + (step_y - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(part, to_source, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
