"""The visual speech descriptor: the share of the mouth's pixels that change (section 4, equation 6)."""

import contextlib
from collections.abc import Sequence

import cv2
import numpy as np

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.setup import Setup
from lookwho.core.sight.picture import cut

FACE_PX = 48
MOUTH = np.s_[32:45, 14:34]
STILL = np.s_[14:30, 12:36]  # eyes and nose, which change with the head, the light and the camera's noise
ALPHA, BETA = 0.8, 0.1  # the paper: above 0.7 and below 0.2
CHANGE = 0.2  # a pixel has changed by this share of the face's contrast
TALKING_SHARE = 0.07  # even odds
SLOPE = 1.5

_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 4, 1e-4)
_UPPER_FACE = np.zeros((FACE_PX, FACE_PX), np.uint8)
_UPPER_FACE[4:32, 6:42] = 1


def changed_share(mask: Image) -> float:
    """The posterior mean of the Binomial's μ under the Beta prior."""
    return float((np.count_nonzero(mask) + ALPHA) / (mask.size + ALPHA + BETA))


class BetaBinomialReader:
    articulation = None

    def __init__(self, setup: Setup | None = None) -> None:
        self._faces: list[Image] = []

    def watch(self, frames: Sequence[Image], boxes: Sequence[Box], sound: Floats | None) -> None:
        faces = [
            cut(frame, box.square(1), (FACE_PX, FACE_PX)) for frame, box in zip(frames, boxes, strict=True)
        ]
        self._faces = (self._faces[-2:] or faces[:1] * 2) + faces

    def read(self) -> Floats | None:
        if not self._faces:
            return None
        # Two frames apart, a camera of 12 frames a second still gives a new picture.
        shares = [_moved(before, now) for before, now in zip(self._faces, self._faces[2:], strict=False)]
        return np.asarray(SLOPE * np.log(np.array(shares) / TALKING_SHARE), np.float32)


def _moved(before: Image, now: Image) -> float:
    before, now = (cv2.GaussianBlur(face.astype(np.float32), (3, 3), 0.7) for face in (before, now))
    motion: Image = np.eye(2, 3, dtype=np.float32)
    with contextlib.suppress(cv2.error):  # a face that changed too much to be laid over the last
        motion = cv2.findTransformECC(now, before, motion, cv2.MOTION_EUCLIDEAN, _STEPS, _UPPER_FACE, 1)[1]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    change = now - cv2.warpAffine(before, motion, now.shape, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    change = np.abs(change - change[STILL].mean())
    threshold = max(CHANGE * now[12:45, 12:36].std(), 3 * change[STILL].mean(), 1.0)
    return changed_share(change[MOUTH] > threshold)
