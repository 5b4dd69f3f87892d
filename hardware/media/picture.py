"""A decoded video frame as a `Picture`: only the part that is asked for is ever converted."""

import functools
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.sight.picture import cut

PLANAR_FORMATS = frozenset(f"yuv{j}{sampling}p" for j in ("", "j") for sampling in (420, 422, 444))
# The shares of red and blue in luma, by FFmpeg's number for the colour space. Untagged video is BT.601.
LUMA_WEIGHTS = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}
BT601 = (0.299, 0.114)
TO_FULL_RANGE = np.clip(np.round((np.arange(256) - 16) * 255 / 219), 0, 255).astype(np.uint8)


class Orientation(NamedTuple):
    """What makes a stored frame upright, in this order."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        # `frame.rotation` would read a mirrored picture as one that is upside down.
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)


class FramePicture:
    def __init__(
        self, frame: av.VideoFrame, orientation: Orientation | None = None, pixel_aspect: float = 1.0
    ) -> None:
        self._frame = frame
        self._orientation = orientation or Orientation()
        # Stretching the short side of the pixel loses no detail.
        width, height = round(frame.width * max(pixel_aspect, 1)), round(frame.height / min(pixel_aspect, 1))
        self.size = (height, width) if self._orientation.transpose else (width, height)

    def cut(self, box: Box, size: tuple[int, int], *, colour: bool) -> Image:
        frame, planes = self._planar
        full_range = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
        transpose, flip_x, flip_y = self._orientation
        # The box as shares of the stored frame.
        x, y, width, height = (value / whole for value, whole in zip(box, self.size * 2, strict=True))
        x, y = 1 - x - width if flip_x else x, 1 - y - height if flip_y else y
        if transpose:
            x, y, width, height, size = y, x, height, width, (size[1], size[0])
        parts = []
        for plane in planes if colour else planes[:1]:
            rows, columns = plane.shape
            stored = (round(value, 6) for value in (x * columns, y * rows, width * columns, height * rows))
            parts.append(cut(plane, Box(*stored), size))
        if colour:
            part = cv2.transform(cv2.merge(parts), _to_bgr(frame.colorspace, full_range))
        else:
            part = parts[0] if full_range else cv2.LUT(parts[0], TO_FULL_RANGE)
        if transpose:
            part = cv2.transpose(part)
        return cv2.flip(part, -1 if flip_x and flip_y else int(flip_x)) if flip_x or flip_y else part

    @functools.cached_property
    def _planar(self) -> tuple[av.VideoFrame, list[Image]]:
        frame = self._frame
        if frame.format.name not in PLANAR_FORMATS:
            frame = frame.reformat(
                format="yuv420p",
                src_color_range=frame.color_range,
                dst_color_range=ColorRange.MPEG,
                dst_colorspace="ITU601",
                threads=1,
            )
        return frame, [_view(plane) for plane in frame.planes]


def _view(plane: av.video.plane.VideoPlane) -> Image:
    stored: Image = np.frombuffer(memoryview(plane), np.uint8)
    return stored.reshape(plane.height, plane.line_size)[:, : plane.width]


@functools.cache
def _to_bgr(colour_space: int, full_range: bool) -> Floats:
    """The affine map from Y, U and V."""
    red, blue = LUMA_WEIGHTS.get(colour_space, BT601)
    to_red, to_blue = np.array([1, 0, 2 - 2 * red]), np.array([1, 2 - 2 * blue, 0])
    to_green = (np.array([1, 0, 0]) - red * to_red - blue * to_blue) / (1 - red - blue)
    matrix = np.stack([to_blue, to_green, to_red]) * (1 if full_range else 255 / np.array([219, 224, 224]))
    return np.column_stack([matrix, -matrix @ [0 if full_range else 16, 128, 128]]).astype(np.float32)
