"""Table 2: the generalised partial linear model, as a scikit-learn estimator."""

import logging
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from lookwho.core.messages.arrays import Floats, logistic
from lookwho.papers.marchegiani.gplm import LINEAR, SMOOTH, Regression

GRID = 51
MAX_ITERATIONS = 500
# Trials can be separated almost perfectly, and then the likelihood has no maximum. Two weak pulls toward
# zero keep the estimates finite: one on β, and one on g, which also fills places that no row lies near.
BETA_PULL, G_PULL = 0.01, 0.01


def epanechnikov(offsets: Floats, bandwidth: float) -> Floats:
    """One factor of equation 8."""
    weights: Floats = 0.75 / bandwidth * np.maximum(1 - (offsets / bandwidth) ** 2, 0)
    return weights


class Smoother:
    """The matrix M of equation 9, never formed: rows are binned on a grid, so the cost is linear in them."""

    def __init__(self, points: Floats, bandwidth: float) -> None:
        axis = np.linspace(0, 1, GRID)
        self._kernel = epanechnikov(axis[:, None] - axis, bandwidth)
        self.cells = np.rint(np.clip(points, 0, 1) * (GRID - 1)).astype(int) @ np.array([GRID, 1])

    def __call__(self, values: Floats, weights: Floats) -> Floats:
        """The weighted local mean of the values in each cell of the grid."""
        return self._local_sum(values * weights) / (self._local_sum(weights) + G_PULL)

    def _local_sum(self, values: Floats) -> Floats:
        binned = np.bincount(self.cells, values, GRID * GRID).reshape(GRID, GRID)
        total: Floats = (self._kernel @ binned @ self._kernel).ravel()
        return total


class GPLM(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Rows are X1 to X4: the distances X2 and X3 enter linearly, the probabilities X1 and X4 through g."""

    def __init__(self, bandwidth: float = 0.4, threshold: float = 0.67, tolerance: float = 1e-5) -> None:
        self.bandwidth = bandwidth
        self.threshold = threshold
        self.tolerance = tolerance

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:  # noqa: N803
        table, labels = validate_data(self, X, y, dtype=np.float64)
        self.classes_, truth = np.unique(labels, return_inverse=True)
        if table.shape[1] != 4 or len(self.classes_) != 2:
            raise ValueError("the GPLM needs four columns and two classes")
        linear, smooth = table[:, LINEAR], Smoother(table[:, SMOOTH], self.bandwidth)
        start = (truth + 0.5) / 2
        log_odds, beta = np.log(start / (1 - start)), np.zeros(2)
        for iteration in range(1, MAX_ITERATIONS + 1):
            self.n_iter_ = iteration
            mean = logistic(log_odds)
            weights = np.maximum(mean * (1 - mean), 1e-6)
            target = log_odds + (truth - mean) / weights
            rough = np.column_stack(
                [column - smooth(column, weights)[smooth.cells] for column in (*linear.T, target)]
            )
            moments = rough.T * weights @ rough
            before, beta = beta, np.linalg.solve(moments[:2, :2] + BETA_PULL * np.eye(2), moments[:2, 2])
            g = smooth(target - linear @ beta, weights)
            log_odds = linear @ beta + g[smooth.cells]
            if max(np.abs(logistic(log_odds) - mean).max(), np.abs(beta - before).max()) < self.tolerance:
                break
        else:
            logging.getLogger(__name__).warning("the GPLM did not converge in %d steps", MAX_ITERATIONS)
        self.regression_ = Regression(beta, g.reshape(GRID, GRID))
        return self

    def decision_function(self, X: ArrayLike) -> Floats:  # noqa: N803
        check_is_fitted(self)
        return self.regression_.log_odds(validate_data(self, X, reset=False))

    def predict_proba(self, X: ArrayLike) -> Floats:  # noqa: N803
        probability = logistic(self.decision_function(X))
        return np.column_stack([1 - probability, probability])

    def predict(self, X: ArrayLike) -> NDArray[Any]:  # noqa: N803
        chosen = self.predict_proba(X)[:, 1] >= self.threshold
        return np.asarray(self.classes_[chosen.astype(int)])
