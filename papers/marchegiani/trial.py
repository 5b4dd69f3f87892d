"""Table 1: a row for each region in view and each candidate (section 5)."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from lookwho.core.messages.arrays import Floats, softmax

KEPT = 0.6  # per tick, of the evidence from lips and direction: a trial rests on about a second
LIPS_WEIGHT = 0.8
LIPS_LIMIT = 2.5  # lips that move prove little: people smile, chew and yawn
UNLISTED_SHARE = 0.05  # the voice descriptor of someone who is not on the voice's list


def lips_evidence(before: float, lips: Floats | None) -> float:
    """A region's running log odds of speaking, after one more block."""
    if lips is None:
        return before * KEPT
    # The mean of the odds, not of their logarithms, since a mouth rests between syllables.
    log_odds = np.log(np.exp(np.clip(lips, -10, 10)).mean())
    return before * KEPT + LIPS_WEIGHT * float(np.clip(log_odds, -LIPS_LIMIT, LIPS_LIMIT))


def union(*lists: Iterable[str]) -> list[str]:
    """The candidates of a trial: whoever is among the best by any descriptor."""
    return sorted(set().union(*lists))


def voice_evidence(listed: Mapping[str, float], candidates: Sequence[str]) -> Floats:
    return np.log([listed.get(name, 0.0) + UNLISTED_SHARE for name in candidates])


def trial_table(regions: Floats, distances: Floats, voices: Floats) -> Floats:
    """Regions x candidates x (X1, X2, X3, X4), from log weights for regions and voices, and (X2, X3)."""
    table = np.empty((*distances.shape[:2], 4))
    table[..., 0] = softmax(regions)[:, None]
    table[..., 1:3] = distances
    table[..., 3] = softmax(voices)
    return table
