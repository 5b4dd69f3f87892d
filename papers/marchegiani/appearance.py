"""What is kept of a face: its aligned, equalised picture and its colours (section 4)."""

from collections.abc import Sequence

import cv2
import numpy as np

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats, Image, unit
from lookwho.core.sight.picture import cut
from lookwho.papers.marchegiani.cascades import USUAL_PLACES, face_near, features, grey
from lookwho.papers.marchegiani.descriptors import HUE_SATURATION_BINS

WORK_PX = 160  # the crop, which is twice the face
EYES_APART_PX = 28.0
ALIGNED_PX = (64, 80)  # width, height
KEPT_PX = (24, 30)
MOUTH_BELOW_EYES = 1.25  # in distances between the eyes
SHADING_PX = 1.8
MAX_CROPS = 24

_OVAL = np.hypot(*np.meshgrid(*(np.linspace(-1, 1, side) for side in KEPT_PX))) <= 1.05


def alignment(points: Floats) -> Floats:
    """The matrix H of equation 5, from the eyes and the mouth. It keeps their centroid in place."""
    across, down = points[1] - points[0]
    angle, scale = np.arctan2(down, across), EYES_APART_PX / np.hypot(across, down)
    a, b = scale * np.cos(angle), scale * np.sin(angle)
    x, y = points.mean(axis=0)
    return np.array([[a, b, (1 - a) * x - b * y], [-b, a, b * x + (1 - a) * y]])


def aligned(image: Image, points: Floats) -> Image:
    """The region of fixed size about the centroid, after H."""
    matrix = alignment(points)
    matrix[:, 2] += np.array(ALIGNED_PX) / 2 - points.mean(axis=0)
    return cv2.warpAffine(image, matrix, ALIGNED_PX, borderMode=cv2.BORDER_REPLICATE)


def colour_histogram(hsv: Image) -> Floats:
    """30 x 32 shares of hue and saturation."""
    counts = cv2.calcHist([hsv], [0, 1], None, HUE_SATURATION_BINS, [0, 180, 0, 256])
    # Skin is red, where the hues wrap round. Smoothing keeps a slight change of light from emptying a bin.
    wrapped = np.pad(counts, ((2, 2), (0, 0)), mode="wrap")
    smooth = cv2.GaussianBlur(wrapped, (9, 5), 2.0, sigmaY=0.8)[2:-2]
    return np.asarray(smooth / smooth.sum(), np.float32)


class AppearanceEmbedder:
    """One row for all the crops: the mean of their grey pixels, then of their colour histograms."""

    key = "classic-appearance-3"

    def __call__(self, crops: Sequence[Image]) -> Floats:
        if not len(crops):
            return np.zeros((0, _OVAL.sum() + np.prod(HUE_SATURATION_BINS)), np.float32)
        rows = [_describe(crop) for crop in crops[:: -(-len(crops) // MAX_CROPS)]]
        return np.asarray(np.mean(rows, axis=0, keepdims=True), np.float32)

    def differ(self, a: Floats, b: Floats) -> bool:
        """It cannot tell: one person in two lights is as far apart as two people."""
        return False


def _describe(crop: Image) -> Floats:
    image = cut(crop, Box(0, 0, crop.shape[1], crop.shape[0]), (WORK_PX, WORK_PX))
    box = Box(WORK_PX / 4, WORK_PX / 4, WORK_PX / 2, WORK_PX / 2)
    box = face_near(image, box) or box
    face = aligned(image, _completed(features(image, box), USUAL_PLACES * box.side + box[:2]))
    pixels = np.log(cv2.resize(grey(face), KEPT_PX, interpolation=cv2.INTER_AREA).astype(np.float32) + 8)
    # Broad shading is the light's, and much the same on all faces.
    detail = (pixels - cv2.GaussianBlur(pixels, (0, 0), SHADING_PX))[_OVAL]
    levels = ((detail - detail.min()) * (255 / (np.ptp(detail) + 1e-6))).astype(np.uint8)
    equalised = cv2.equalizeHist(levels[None]).ravel().astype(np.float32)
    colours = colour_histogram(cv2.cvtColor(face[8:-8, 8:-8], cv2.COLOR_BGR2HSV))
    return np.concatenate([unit(equalised - equalised.mean()), colours.ravel()])


def _completed(found: Floats, usual: Floats) -> Floats:
    """A feature that was not found lies where it usually does, given the others."""
    seen = ~np.isnan(found[:2, 0])
    eyes = found[:2] if seen.all() else usual[:2] + (found - usual)[:2][seen].sum(axis=0)
    across, down = eyes[1] - eyes[0]
    mouth = eyes.mean(axis=0) + MOUTH_BELOW_EYES * np.array([-down, across])
    # The mouth's cascade is the least exact, so it only nudges.
    return np.vstack([eyes, mouth + np.nan_to_num(found[2] - mouth).clip(-2, 2)])
