"""Whether one run is better than another by more than chance."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lookwho.core.messages.arrays import Floats

RESAMPLES = 1000

Figure = Callable[[Floats], float]  # of a run, given how often each unit of the data counts


class Difference(NamedTuple):
    first: float
    second: float
    low: float  # the 95% interval of first - second
    high: float


def compare(first: Figure, second: Figure, units: int) -> Difference:
    """A paired percentile bootstrap: both runs are scored on each resample of the units. It is seeded."""
    random, once = np.random.default_rng(0), np.ones(units)
    draws = (np.bincount(random.integers(units, size=units), minlength=units) for _ in range(RESAMPLES))
    gaps = np.array([first(counts * once) - second(counts * once) for counts in draws] if units > 1 else [])
    gaps = gaps[np.isfinite(gaps)]
    low, high = np.percentile(gaps, [2.5, 97.5]) if len(gaps) else (np.nan, np.nan)
    return Difference(first(once), second(once), float(low), float(high))
