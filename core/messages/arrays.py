"""The kinds of array that stages pass around, and the arithmetic that many of them need."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]  # float32 in messages
Image = NDArray[Any]  # uint8: height x width, or height x width x 3 in OpenCV's BGR order


def unit(vectors: Floats) -> Floats:
    """The vectors along the last axis scaled to length one; zero stays zero."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def logistic(log_odds: ArrayLike) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(np.divide(log_odds, 2)))


def softmax(log_weights: Floats) -> Floats:
    """Along the last axis."""
    weights = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
