"""The 2016 paper's classifier as a lip reader. It does not listen, so it serves video without sound."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.clock import BLOCK_FRAMES
from lookwho.core.messages.setup import Setup
from lookwho.core.models.trained import fit_of
from lookwho.papers.stefanov.action_units import UnitFinder
from lookwho.papers.stefanov.hmm import Classifier, observations, window_frames

CATCH_UP_FRAMES = 2 * BLOCK_FRAMES  # how far back a read goes after a pause


class HmmReader:
    articulation = None

    def __init__(self, setup: Setup) -> None:
        self._find_units = UnitFinder(setup)
        self._classify = Classifier(fit_of("hmm", setup))
        self._window = window_frames(setup.settings.lips.hmm_window_s)
        self._unread: deque[tuple[Image, Box]] = deque(maxlen=CATCH_UP_FRAMES)
        self._units: deque[Floats] = deque(maxlen=self._window + BLOCK_FRAMES + 1)

    def watch(self, frames: Sequence[Image], boxes: Sequence[Box], sound: Floats | None) -> None:
        if len(self._unread) + len(frames) > CATCH_UP_FRAMES:
            self._units.clear()
        self._unread.extend(zip(frames, boxes, strict=True))

    def read(self) -> Floats | None:
        """Each frame is judged by the window that ends in it, or by as much of that as was seen."""
        while self._unread:
            self._units.append(self._find_units(*self._unread.popleft()))
        if not self._units:
            return None
        seen = observations(np.array(self._units))
        seen = seen[np.flatnonzero(np.isnan(seen).any(axis=1))[-1] + 1 :]
        if len(seen) < BLOCK_FRAMES:
            return None
        length = min(self._window, len(seen) - BLOCK_FRAMES + 1)
        windows = sliding_window_view(seen, length, axis=0).swapaxes(1, 2)[-BLOCK_FRAMES:]
        # Frames are not independent, so the ratio is far too sure: squeeze it to the range of LR-ASD.
        log_odds: Floats = np.arcsinh(self._classify(windows) / length / 2).astype(np.float32) / 2
        return log_odds
