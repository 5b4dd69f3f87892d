"""The segmentation model on a stream: how many voices there are in each frame, and which is which nearby."""

import itertools

import numpy as np

from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import FRAME_SAMPLES
from lookwho.core.messages.hearing import LANES
from lookwho.core.messages.setup import Setup
from lookwho.core.models.inference import Network
from lookwho.core.models.pretrained import model_path

WINDOW_FRAMES = 250  # the 10 s that the model was trained on
ANY, BOTH = LANES, LANES + 1  # after a column for each lane: that anyone speaks, and that two do

_STEP_SAMPLES, _FIRST_SAMPLE = 270, 495
# The model's classes are nobody, each lane alone, and each pair.
_CLASSES = [(), (0,), (1,), (2,), (0, 1), (0, 2), (1, 2)]
_COLUMNS = np.array([[*(lane in on for lane in range(LANES)), len(on) > 0, len(on) > 1] for on in _CLASSES])
_ORDERS = [[*order, ANY, BOTH] for order in itertools.permutations(range(LANES))]


class Segmentation:
    """Averages overlapping windows. A lane is one voice for some seconds, and may later be another's."""

    def __init__(self, setup: Setup) -> None:
        self._network = Network(model_path("segmentation", setup))
        self._sums: Floats = np.zeros((0, BOTH + 1))
        self._weights: Floats = np.zeros((0, 1))

    def __call__(self, window: Floats, new_frames: int) -> Floats:
        """Probabilities, frames x columns, for a window that has moved on by `new_frames` since the last."""
        frames = len(window) // FRAME_SAMPLES
        classes = np.exp(self._network(input_values=window[None, None])[0][0])
        centres = _FIRST_SAMPLE + _STEP_SAMPLES * np.arange(len(classes))
        wanted = (np.arange(frames) + 0.5) * FRAME_SAMPLES
        heard = np.stack([np.interp(wanted, centres, column) for column in (classes @ _COLUMNS).T], axis=1)
        sums, weights = (np.pad(a, ((0, new_frames), (0, 0)))[-frames:] for a in (self._sums, self._weights))
        heard = heard[:, max(_ORDERS, key=lambda order: np.sum(heard[:, order] * sums))]
        # A frame is judged best with sound on both sides of it, and in a whole window.
        weight = (0.05 + np.hanning(frames))[:, None] * frames
        self._sums, self._weights = sums + weight * heard, weights + weight
        return np.asarray(self._sums / self._weights)
