"""Pictures for people to look at or enrol from. Unless they are asked for, the camera makes none."""

from collections.abc import Mapping, Sequence

import cv2

from lookwho.core.geometry import Box
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import EVENT_FRAME
from lookwho.core.messages.sight import PictureRequest, Portrait, Preview
from lookwho.core.parts import Inputs
from lookwho.core.sight.picture import Picture

PREVIEW_PX = 640  # the longer side
PORTRAIT_PX = 320
PORTRAIT_FACES = 2.5  # how many faces high


class Photographer:
    def __init__(self) -> None:
        self._preview_until = -1

    def step(self, inputs: Inputs, pictures: Sequence[Picture], boxes: Mapping[int, Box]) -> list[Message]:
        """`boxes` are the faces in the last picture."""
        tick, requests = inputs.tick, inputs.all(PictureRequest)
        self._preview_until = max(
            [self._preview_until, *(tick + request.preview_ticks for request in requests)]
        )
        made: list[Message] = [
            Portrait(tick, face, portrait(pictures[-1], boxes[face]))
            for face in sorted(boxes.keys() & {face for request in requests for face in request.faces})
        ]
        if tick < self._preview_until:
            picture = pictures[EVENT_FRAME]
            scale = min(PREVIEW_PX / max(picture.size), 1)
            size = max(round(picture.size[0] * scale), 1), max(round(picture.size[1] * scale), 1)
            made.append(Preview(tick, picture.size, _jpeg(picture, Box(0, 0, *picture.size), size, 75)))
        return made


def portrait(picture: Picture, face: Box, faces: float = PORTRAIT_FACES, side_px: int = PORTRAIT_PX) -> bytes:
    return _jpeg(picture, face.square(faces), (side_px, side_px), 92)


def _jpeg(picture: Picture, box: Box, size: tuple[int, int], quality: int) -> bytes:
    pixels = picture.cut(box, size, colour=True)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
