"""The classifier of Stefanov et al. 2016: one hidden Markov model for speaking, one for not speaking."""

import numpy as np

from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import FRAME_S
from lookwho.core.models.trained import Fit

CLASSES = ("silent", "speaking")
OBSERVED = 51  # values in a frame


def window_frames(window_s: float) -> int:
    return round(window_s / FRAME_S)


def observations(units: Floats) -> Floats:
    """Frames x 51: the units with their first and second differences. The first two frames have none."""
    first = np.diff(units, axis=0, prepend=np.nan)
    return np.hstack([units, first, np.diff(first, axis=0, prepend=np.nan)])


class Classifier:
    """Scores with a fit's plain arrays, many windows at once, so that a tracker need not load hmmlearn."""

    def __init__(self, fit: Fit) -> None:
        self._models = [_Model(fit, name) for name in CLASSES]

    def __call__(self, windows: Floats) -> Floats:
        """log P(O | speaking) - log P(O | not speaking) for each of windows x frames x 51."""
        silent, speaking = (model.log_likelihood(windows) for model in self._models)
        return speaking - silent


class Gaussians:
    """One for each state."""

    def __init__(self, means: Floats, covariances: Floats) -> None:
        lower = np.linalg.cholesky(covariances)
        self._means = means[:, None]
        self._whiten = np.linalg.inv(lower).swapaxes(1, 2)
        self._log_peak = -np.log(np.sqrt(2 * np.pi) * lower.diagonal(axis1=1, axis2=2)).sum(axis=1)

    def log_density(self, frames: Floats) -> Floats:
        """Frames x states."""
        white = (frames - self._means) @ self._whiten
        return np.asarray(self._log_peak - (white**2).sum(axis=2).T / 2)


class _Model:
    def __init__(self, fit: Fit, name: str) -> None:
        self._start, self._moves, means, covariances = (
            fit[f"{name}_{array}"].astype(float) for array in ("start", "moves", "means", "covariances")
        )
        self._gaussians = Gaussians(means, covariances)

    def log_likelihood(self, windows: Floats) -> Floats:
        """The forward algorithm."""
        total = np.zeros(len(windows))
        expected = self._start
        for frames in windows.swapaxes(0, 1):
            joint = np.log(expected) + self._gaussians.log_density(frames)
            step = np.logaddexp.reduce(joint, axis=1)
            total += step
            expected = np.exp(joint - step[:, None]) @ self._moves
        return total
