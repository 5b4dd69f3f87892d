"""Agglomerative clustering: merges the two groups that are likeliest one person, while any are."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from lookwho.core.identity.likeness import Likeness
from lookwho.core.identity.units import APART, SIZE, TALK_S, Unit
from lookwho.core.messages.arrays import Floats

SPEAKER_S = 1.0  # less talk than this does not count toward the least number of speakers


class Clustering:
    """Each unit begins in a group of its own, whose number is the unit's index."""

    def __init__(self, units: Sequence[Unit], likeness: Likeness) -> None:
        self.units = units
        self.index = {unit.id: index for index, unit in enumerate(units)}
        self.sums = np.array([unit.sums for unit in units]).reshape(-1, SIZE)  # by group
        self.group = np.arange(len(units))  # by unit
        self.members = {index: [index] for index in range(len(units))}
        self._likeness = likeness
        self._bonds: list[defaultdict[int, float]] = [defaultdict(float) for _ in units]

    def bond(self, unit: Unit, bonds: dict[int, float]) -> None:
        for other, log_odds in bonds.items():
            if (b := self.index.get(other)) is not None and b != (a := self.index[unit.id]):
                self._bonds[a][b] += log_odds
                self._bonds[b][a] += log_odds

    def group_of(self, unit_id: int) -> int:
        return int(self.group[self.index[unit_id]])

    def merge(self, groups: Iterable[int], least: int = 0, most: int | None = None) -> list[int]:
        """Those of the groups that are left. `least` and `most` bound the number that speak."""
        left = np.array(sorted(groups), int)
        alive = np.ones(len(left), bool)
        bonds = np.array([self._bonds_to(self.members[group], left) for group in left])
        gains = self._likeness(self.sums[left], self.sums[left]) + bonds.reshape(len(left), len(left))
        np.fill_diagonal(gains, -np.inf)
        while alive.sum() > 1:
            talk_s, allowed, needed = self.sums[left, TALK_S] * alive, gains, 0.0
            if (speakers := talk_s >= SPEAKER_S).sum() <= least:
                allowed = np.where(np.outer(speakers, speakers), -np.inf, gains)
            if most and allowed.max() <= 0 and (talk_s > 0).sum() > most:
                allowed, needed = np.where(np.outer(talk_s, talk_s) > 0, gains, -np.inf), -np.inf
            a, b = sorted(divmod(int(allowed.argmax()), len(left)))
            if allowed[a, b] <= needed and allowed[b, a] <= needed:
                break
            self.join(int(left[a]), int(left[b]))
            alive[b] = False
            bonds[a] = bonds[:, a] = bonds[a] + bonds[b]
            row = self._likeness(self.sums[left[a], None], self.sums[left])[0] + bonds[a]
            gains[a] = gains[:, a] = np.where(alive, row, -np.inf)
            gains[b] = gains[:, b] = gains[a, a] = -np.inf
        return [int(group) for group in left[alive]]

    def gain(self, group: int, other: int) -> float:
        likeness = self._likeness(self.sums[group, None], self.sums[other, None])
        return float(likeness[0, 0] + self._bonds_to(self.members[group], np.array([other]))[0])

    def join(self, group: int, other: int) -> None:
        self.sums[group] += self.sums[other]
        self.group[self.members[other]] = group
        self.members[group] += self.members.pop(other)

    def reassign(self, indices: Iterable[int]) -> dict[int, float]:
        """Moves each of these units to the group that suits it best, which mends a hasty early merge.

        Returns by how much that group leads the next, in log odds.
        """
        groups, leads = np.array(sorted(self.members)), {}
        for index in indices:
            own, sums = int(self.group[index]), self.units[index].sums
            if len(self.members[own]) == 1:
                continue
            self.sums[own] = _without(self.sums[own], sums)
            gains = self._likeness(sums[None], self.sums[groups])[0] + self._bonds_to([index], groups)
            best = int(groups[gains.argmax()])
            leads[index] = float(gains.max() - np.sort(np.append(gains, APART))[-2])
            self.sums[best] += sums
            if best != own:
                self.members[own].remove(index)
                self.members[best].append(index)
                self.group[index] = best
        return leads

    def without(self, index: int) -> Floats:
        """The sums of a unit's group, less the unit."""
        return _without(self.sums[self.group[index]], self.units[index].sums)

    def _bonds_to(self, indices: Sequence[int], groups: np.ndarray) -> Floats:
        totals: defaultdict[int, float] = defaultdict(float)
        for index in indices:
            for other, log_odds in self._bonds[index].items():
                totals[self.group[other]] += log_odds
        return np.array([totals.get(group, 0.0) for group in groups])


def _without(sums: Floats, part: Floats) -> Floats:
    """Rounding must not leave a trace of a voice where there is none."""
    rest = sums - part
    return np.where(np.abs(rest) < 1e-4, 0, rest)
