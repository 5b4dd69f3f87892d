"""A Gaussian mixture per voice (equation 1), sized and started by mean shift, and scored by equation 3."""

from collections.abc import Sequence

import numpy as np

from lookwho.core.messages.arrays import Floats, softmax
from lookwho.core.messages.setup import Prints

COMPONENTS = (7, 15)
FRAMES_PER_COMPONENT = 5  # a mode that draws fewer is an outlier
MAX_SEEDS, MAX_FRAMES = 200, 6000
ADDED_VARIANCE = 0.15  # as a share of the voice's own: seconds of speech do not show all of its spread


def modes(points: Floats, bandwidth: float) -> Floats:
    """The modes that mean shift finds with a flat kernel, the most populous first."""
    centres = points[:: -(-len(points) // MAX_SEEDS)]
    for _ in range(20):
        near = _squared_distances(centres, points) <= bandwidth**2
        centres = near.astype(points.dtype) @ points / near.sum(axis=1, keepdims=True)
    support = near.sum(axis=1)
    apart = _squared_distances(centres, centres) > (bandwidth / 2) ** 2
    kept: list[int] = []
    for index in np.argsort(-support, kind="stable"):
        if not kept or (support[index] >= FRAMES_PER_COMPONENT and apart[index, kept].all()):
            kept.append(int(index))
    return centres[kept]


def fit_mixture(frames: Floats) -> Floats:
    """One row per component: its weight, means and variances."""
    from sklearn.mixture import GaussianMixture

    frames = frames[:: -(-len(frames) // MAX_FRAMES)].astype(np.float64)
    centre, spread = frames.mean(axis=0), frames.std(axis=0) + 1e-3
    points = (frames - centre) / spread
    # The bandwidth narrows until there are as many modes as the paper found, or the frames give no more.
    starts = points[:1]
    for bandwidth in np.sqrt(points.shape[1]) * np.arange(1.0, 0.4, -0.07):
        starts = max(starts, modes(points, bandwidth)[: COMPONENTS[1]], key=len)
        if len(starts) >= COMPONENTS[0]:
            break
    size = len(starts)
    mixture = GaussianMixture(
        size,
        covariance_type="diag",
        reg_covar=ADDED_VARIANCE,
        tol=0.01,
        weights_init=np.full(size, 1 / size),
        means_init=starts,
        precisions_init=np.ones_like(starts),
        init_params="random",
        random_state=0,
    ).fit(points)
    columns = [mixture.weights_, mixture.means_ * spread + centre, mixture.covariances_ * spread**2]
    return np.column_stack(columns).astype(np.float32)


class Mixtures:
    """Everyone's voice model."""

    def __init__(self, prints: Prints) -> None:
        self._rows: dict[str, list[int]] = {}
        for row, owner in enumerate(prints.owners):
            self._rows.setdefault(owner, []).append(row)
        self.names = list(self._rows)
        if self.names:
            weights, (means, variances) = prints.rows[:, 0], np.hsplit(prints.rows[:, 1:], 2)
            constant = (
                np.log(weights + 1e-12) - (means**2 / variances + np.log(2 * np.pi * variances)).sum(1) / 2
            )
            # A component's log density is linear in (x², x, 1).
            self._terms = np.column_stack([-0.5 / variances, means / variances, constant])

    def log_likelihoods(self, frames: Floats, names: Sequence[str]) -> Floats:
        """Frames x names."""
        rows = [self._rows[name] for name in names]
        powers = np.column_stack([frames**2, frames, np.ones(len(frames), frames.dtype)])
        components = powers @ self._terms[np.concatenate(rows)].T
        total: Floats = np.logaddexp.reduceat(components, np.cumsum([0, *map(len, rows[:-1])]), axis=1)
        return total


def expectation(log_likelihoods: Floats) -> Floats:
    """Equation 3: each model's posterior, averaged over the frames."""
    shares: Floats = softmax(log_likelihoods).mean(axis=0)
    return shares


def _squared_distances(these: Floats, those: Floats) -> Floats:
    squares: Floats = (these**2).sum(axis=1)[:, None] + (those**2).sum(axis=1) - 2 * these @ those.T
    return squares
