"""The two distances between faces: eigenfaces with Mahalanobis, colour with Bhattacharyya (section 4)."""

from collections.abc import Sequence

import numpy as np

from lookwho.core.messages.arrays import Floats, unit
from lookwho.core.messages.setup import Prints

HUE_SATURATION_BINS = (30, 32)
EIGENFACES = 40
MAX_BASIS_FACES = 300
# Added to every eigenvalue. With a few people the eigenvalues alone would put all of them equally far apart,
# and would not see what lies outside their span: there strangers differ most.
RIDGE = 0.04
PRIOR_FACES = 10  # eigenvalues from fewer faces than this are mostly chance, and are shrunk

COLOUR_WEIGHT = 0.05
LISTED_RATIO = 1.25
RIVALS = 3
FARTHEST_RIVAL = 0.6  # stands in for the rivals that a small gallery lacks

_COLOURS = HUE_SATURATION_BINS[0] * HUE_SATURATION_BINS[1]


class Eigenfaces:
    """The gallery's eigenfaces and everyone's code. A *code* is an embedder's row made ready to compare."""

    def __init__(self, prints: Prints) -> None:
        self._index = {owner: row for row, owner in enumerate(prints.owners)}
        self.names = list(self._index)
        if self.names:
            pixels = unit(prints.rows[:: -(-len(prints.rows) // MAX_BASIS_FACES), :-_COLOURS])
            _, singular, axes = np.linalg.svd(pixels - pixels.mean(axis=0), full_matrices=False)
            self.eigenvalues = singular[:EIGENFACES] ** 2 / (len(pixels) + PRIOR_FACES)
            self.eigenfaces = axes[:EIGENFACES]
            self._codes = self.code(prints.rows)

    def __contains__(self, name: object) -> bool:
        return name in self._index

    def code(self, rows: Floats) -> Floats:
        """The pixels whitened, so that their Euclidean distance is Mahalanobis's; the colours' roots."""
        pixels, colours = unit(rows[..., :-_COLOURS]), rows[..., -_COLOURS:]
        if self.names:
            shrinking = 1 - np.sqrt(RIDGE / (self.eigenvalues + RIDGE))
            pixels = pixels - (pixels @ self.eigenfaces.T * shrinking) @ self.eigenfaces
        return np.concatenate([pixels, unit(np.sqrt(colours))], axis=-1)

    def distances(self, code: Floats, names: Sequence[str]) -> Floats:
        """Names x (X2, X3)."""
        if not names:
            return np.zeros((0, 2))
        return distances(code, self._codes[[self._index[name] for name in names]])


def distances(code: Floats, others: Floats) -> Floats:
    """X2 and X3 for each of the others. Both are 0 for the same face and about 1 for unrelated pictures."""
    mahalanobis = np.linalg.norm(others[..., :-_COLOURS] - code[:-_COLOURS], axis=-1) / np.sqrt(2)
    bhattacharyya = np.sqrt(np.maximum(1 - others[..., -_COLOURS:] @ code[-_COLOURS:], 0))
    return np.stack([mahalanobis, bhattacharyya], axis=-1)


def gap(both: Floats) -> Floats:
    """X2 and X3 as one distance. Colour counts for little, since it changes with the light."""
    total: Floats = both @ np.array([1.0, COLOUR_WEIGHT])
    return total


def rivals_gap(to_everyone: Floats) -> float:
    """How near a face is to those just behind its best match: as near as it comes to people by chance."""
    return float(np.sort(np.append(gap(to_everyone), [FARTHEST_RIVAL] * (RIVALS + 1)))[1 : RIVALS + 1].mean())


def normalised(both: Floats, rivals: float) -> Floats:
    """For trials, X2 is "normalised with respect to the whole dataset": a blurred face is far from all."""
    return np.asarray(both / np.array([max(rivals, 1e-3), 1]))


def nearest(both: Floats, names: Sequence[str], length: int) -> list[str]:
    """A face's list: at most `length` people, nearest first, none much farther than the first."""
    gaps = gap(both)
    order = np.argsort(gaps, kind="stable")[:length]
    return [names[index] for index in order if gaps[index] <= LISTED_RATIO * gaps[order[0]]]
