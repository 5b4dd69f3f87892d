"""From each candidate's evidence to the probability that it speaks, alone or with one other."""

import numpy as np

from lookwho.core.messages.arrays import Floats
from lookwho.core.models.trained import Fit


def scores(rows: Floats, fit: Fit) -> Floats:
    """Each candidate's log weight for speaking alone, and for being one of two.

    It is a weighted sum of the evidence, which a few hidden units correct where cues depend on each other.
    """
    return np.asarray(rows @ fit["who"] + np.tanh(rows @ fit["hidden"]) @ fit["hidden_who"])


def states(weights: Floats) -> Floats:
    """The probability of each candidate alone (on the diagonal) and of each pair (above it), given speech.

    `weights` is ... x candidates x 2. Three at once are rare and short, and are taken for the clearest two.
    """
    count = weights.shape[-2]
    pairs = weights[..., :, None, 1] + weights[..., None, :, 1]
    log = np.where(np.eye(count, dtype=bool), weights[..., :, None, 0], pairs)
    log = np.where(np.tri(count, k=-1, dtype=bool), -np.inf, log)
    odds: Floats = np.exp(log - log.max(axis=(-2, -1), keepdims=True))
    odds /= odds.sum(axis=(-2, -1), keepdims=True)
    return odds


def marginals(joint: Floats) -> Floats:
    each: Floats = joint.sum(axis=-1) + joint.sum(axis=-2) - np.diagonal(joint, axis1=-2, axis2=-1)
    return each
