"""How well scores rank speaking faces above silent ones."""

import math

import numpy as np
from numpy.typing import ArrayLike

from lookwho.core.messages.arrays import Floats


class Ranking:
    """Scores sorted once, so that a bootstrap can weigh them again and again.

    Equal scores count as one step of the curves, which makes every figure independent of the rows' order.
    """

    def __init__(self, scores: ArrayLike, speaking: ArrayLike) -> None:
        levels, self._level = np.unique(-np.asarray(scores, float), return_inverse=True)
        self._levels = len(levels)
        self._speaking = np.asarray(speaking, bool)

    def average_precision(self, weights: Floats | float = 1.0) -> float:
        """AVA-ActiveSpeaker's mAP: all faces pooled, precision made monotonic as in PASCAL VOC."""
        hits, false = self._counts(weights)
        if not hits[-1]:
            return math.nan
        precision = hits / np.maximum(hits + false, 1e-12)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return float(np.diff(hits) @ envelope[1:] / hits[-1])

    def roc(self) -> tuple[Floats, Floats]:
        """False and true positive rates as the threshold falls."""
        hits, false = self._counts(1.0)
        return false / max(false[-1], 1), hits / max(hits[-1], 1)

    def area_under_roc(self) -> float:
        false, hits = self.roc()
        return float(np.trapezoid(hits, false)) if false[-1] and hits[-1] else math.nan

    def _counts(self, weights: Floats | float) -> tuple[Floats, Floats]:
        def running(chosen: Floats) -> Floats:
            return np.cumsum(np.bincount(self._level + 1, chosen, self._levels + 1), dtype=float)

        return running(self._speaking * np.asarray(weights)), running(~self._speaking * np.asarray(weights))
