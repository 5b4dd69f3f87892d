"""Names for the kinds of array that stages pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]  # float32 in messages
Image = NDArray[Any]  # uint8: height x width, or height x width x 3 in OpenCV's BGR order


def unit(vectors: Floats) -> Floats:
    """The vectors along the last axis scaled to length one; zero stays zero."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def sigmoid(log_odds: float) -> float:
    return float(0.5 + 0.5 * np.tanh(log_odds / 2))
