"""A face's region: cut from whole frames by the camera, and read in frame pixels by its tracker."""

from collections.abc import Sequence

import cv2
import numpy as np

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Image
from lookwho.core.messages.sight import Crops
from lookwho.core.sight.picture import Picture, cut

GREY_FACE_PX = 112  # a larger face is reduced to this height, which is all that the lip reader uses
COLOUR_FACE_PX = 56


def cut_region(pictures: Sequence[Picture], windows: Sequence[Box], face_px: float) -> tuple[Image, Image]:
    """`Crops.grey` and `Crops.colour`."""

    def size(limit_px: int) -> tuple[int, int]:
        scale = min(1, limit_px / face_px)
        return round(windows[0].width * scale), round(windows[0].height * scale)

    grey = [
        picture.cut(window, size(GREY_FACE_PX), colour=False)
        for picture, window in zip(pictures, windows, strict=True)
    ]
    return np.stack(grey), pictures[-1].cut(windows[-1], size(COLOUR_FACE_PX), colour=True)


def inside(box: Box, window: Box, image: Image) -> Box:
    """A box of the frame, in the pixels of an image that shows `window`."""
    across, down = image.shape[1] / window.width, image.shape[0] / window.height
    return Box((box.x - window.x) * across, (box.y - window.y) * down, box.width * across, box.height * down)


class LastFrame:
    """The block's last frame as a `Picture`, as far as the region reaches."""

    def __init__(self, crops: Crops) -> None:
        self.size = crops.size
        self._window, self._grey, self._colour = crops.windows[-1], crops.grey[-1], crops.colour

    def cut(self, box: Box, size: tuple[int, int], *, colour: bool) -> Image:
        if not colour:
            return cut(self._grey, inside(box, self._window, self._grey), size)
        source = inside(box, self._window, self._colour)
        coarse = cut(self._colour, source, size)
        if source.width >= size[0] or self._colour.shape[:2] == self._grey.shape:
            return coarse
        # As in any video, fine grey and coarse colour make a sharp picture.
        mixed = cv2.cvtColor(coarse, cv2.COLOR_BGR2YCrCb)
        mixed[..., 0] = self.cut(box, size, colour=False)
        return cv2.cvtColor(mixed, cv2.COLOR_YCrCb2BGR)
