"""Equation 7 at run time: P(Y = 1) = f(U β + g(T)), from plain arrays."""

from typing import NamedTuple

import numpy as np

from lookwho.core.messages.arrays import Floats

# The columns of a trial table, X1 to X4 in the paper.
LIPS, APPEARANCE, COLOUR, VOICE = range(4)
LINEAR, SMOOTH = [APPEARANCE, COLOUR], [LIPS, VOICE]


class Regression(NamedTuple):
    beta: Floats
    g: Floats  # on an even grid over the unit square

    def log_odds(self, table: Floats) -> Floats:
        last = len(self.g) - 1
        at = np.clip(table[:, SMOOTH], 0, 1) * last
        low = np.minimum(at.astype(int), last - 1)
        (row, column), (down, across) = low.T, (at - low).T
        above = self.g[row, column] * (1 - across) + self.g[row, column + 1] * across
        below = self.g[row + 1, column] * (1 - across) + self.g[row + 1, column + 1] * across
        total: Floats = table[:, LINEAR] @ self.beta + above * (1 - down) + below * down
        return total
