"""Picks what is worth keeping from pictures and sound of one person, and refuses those of several."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from lookwho.core.errors import BadInput
from lookwho.core.gallery.sample import CROP_PX
from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.clock import BLOCK_SAMPLES, FRAME_S, FRAME_SAMPLES
from lookwho.core.messages.sight import Detection
from lookwho.core.parts import FaceDetector, FaceEmbedder, SpeechDetector
from lookwho.core.sight.picture import Picture

MAX_CROPS = 8
MIN_FACE_PX = 24
SEARCH_SIDES_PX = (640, 320)  # the second finds a face that fills the picture
BACKGROUND_SIZE = 1 / 3  # of the main face; a smaller one is a passer-by, a poster or a false find
EDGE_SHARE, CUT_OFF_SHAPE = 0.1, 0.6  # of its height: a face so near an edge, and so narrow, is not all there
CROWDED_SHARE = 0.25  # of a video's pictures with a face
MIN_SPEECH_S = 0.5
PAUSE_FRAMES = 6  # a shorter pause stays inside its stretch of speech
SPEECH_RMS = 0.1
MAX_GAIN = 300


def pick_faces(pictures: Iterable[Picture], detector: FaceDetector) -> list[Image]:
    """The best crop from each part of a video, so that they vary, or the one of a photo."""
    found: list[tuple[float, Image]] = []
    crowded = 0
    for picture in pictures:
        faces = main_faces(picture, detector)
        if len(faces) == 1:
            crop = picture.cut(faces[0].box.square(2), (CROP_PX, CROP_PX), colour=True)
            found.append((faces[0].score * _sharpness(crop), crop))
        crowded += len(faces) > 1
    if crowded > CROWDED_SHARE * (crowded + len(found)):
        raise BadInput("it shows several people")
    count = min(math.ceil(len(found) / 2), MAX_CROPS)
    parts = [found[len(found) * n // count : len(found) * (n + 1) // count] for n in range(count)]
    return [max(part, key=lambda pair: pair[0])[1] for part in parts]


def pick_speech(mono: Floats, detector: SpeechDetector) -> list[Floats]:
    """The stretches of speech, at a usual level; none if there is too little to know a voice by."""
    if not len(mono):
        return []
    frames = np.pad(mono, (0, -len(mono) % BLOCK_SAMPLES)).reshape(-1, FRAME_SAMPLES)
    loud = float(np.percentile(np.sqrt(np.mean(frames**2, axis=1)), 97))
    frames = (frames / max(loud / SPEECH_RMS, float(np.abs(mono).max()), 1 / MAX_GAIN)).astype(np.float32)
    speech = np.flatnonzero(np.concatenate([*map(detector, frames.reshape(-1, BLOCK_SAMPLES))]) > 0.5)
    if len(speech) * FRAME_S < MIN_SPEECH_S:
        return []
    runs = np.split(speech, np.flatnonzero(np.diff(speech) > PAUSE_FRAMES) + 1)
    # A detector notices speech a frame late.
    return [frames[max(run[0] - 1, 0) : run[-1] + 1].ravel() for run in runs]


def same_faces(prints: Sequence[Floats], embedder: FaceEmbedder) -> list[set[int]]:
    """The indices of the prints by person, largest group first. Likeness may run through others."""
    groups: list[set[int]] = []
    for index, rows in enumerate(prints):
        alike = [group for group in groups if any(not embedder.differ(rows, prints[n]) for n in group)]
        groups = [group for group in groups if group not in alike] + [{index}.union(*alike)]
    return sorted(groups, key=len, reverse=True)


def main_faces(picture: Picture, detector: FaceDetector) -> list[Detection]:
    width, height = picture.size
    for side in SEARCH_SIDES_PX:
        scale = max(width / side, height / side, SEARCH_SIDES_PX[0] / side)
        size = max(round(width / scale), 1), max(round(height / scale), 1)
        found = detector(picture.cut(Box(0, 0, width, height), size, colour=True))
        faces = [Detection(face.box.scaled(scale), face.score) for face in found]
        if (largest := max((face.box.side for face in faces), default=0)) >= MIN_FACE_PX:
            faces = [face for face in faces if face.box.side >= BACKGROUND_SIZE * largest]
            return [face for face in faces if not _is_cut_off(face.box, width)] or faces
    return []


def _is_cut_off(box: Box, picture_width: int) -> bool:
    """As a neighbour is in a loose crop of a group."""
    to_edge = min(box.x, picture_width - box.x - box.width)
    return to_edge < EDGE_SHARE * box.height and box.width < CUT_OFF_SHAPE * box.height


def _sharpness(crop: Image) -> float:
    face = cv2.cvtColor(crop[CROP_PX // 4 : -CROP_PX // 4, CROP_PX // 4 : -CROP_PX // 4], cv2.COLOR_BGR2GRAY)
    return math.log1p(float(np.var(cv2.Laplacian(face, cv2.CV_32F))))
