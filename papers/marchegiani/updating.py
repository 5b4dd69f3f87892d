"""Section 6: after a burn-in, compare only with the people who seem to be present."""

from collections import Counter, deque
from collections.abc import Sequence

from lookwho.core.messages.clock import TICK_S

MEMORY_LISTS = 600  # whoever is on none of the latest lists has left
MIN_OCCURRENCES = 3  # a list seen less often is no cluster
SEARCH_TICKS = 25  # how often everyone is compared even so, to let a newcomer in


class Presence:
    """Clusters of candidate lists, for one cue. A cluster is a set of labels and how often it occurred."""

    def __init__(self, names: Sequence[str], burn_in_s: float) -> None:
        self._names = list(names)
        self._burn_in_ticks = burn_in_s / TICK_S
        self._first_tick: int | None = None  # a restarted stage has a burn-in of its own
        self._searched_tick = 0
        self._lists: deque[frozenset[str]] = deque(maxlen=MEMORY_LISTS)
        self._present: set[str] = set()
        self._on_trial: deque[str] = deque(maxlen=1)  # the one newcomer

    def to_compare(self, tick: int, *, search: bool = False) -> list[str]:
        """`search` asks for everyone, as for a face that fits nobody present."""
        if self._first_tick is None:
            self._first_tick = tick
        if search or self._burning_in(tick) or tick - self._searched_tick >= SEARCH_TICKS:
            self._searched_tick = tick
            return self._names
        return sorted(self._present.union(self._on_trial))

    def admit(self, tick: int, ranked: Sequence[str]) -> list[str]:
        """Note a list of candidates, likeliest first. Returns it with at most one newcomer."""
        listed = list(ranked)
        newcomers = [name for name in listed if name not in self._present]
        if newcomers and not self._burning_in(tick):
            self._on_trial.append(newcomers[0])
            listed = self._repair(listed, newcomers[1:])
        self._lists.append(frozenset(listed))
        clusters = [labels for labels, count in Counter(self._lists).items() if count >= MIN_OCCURRENCES]
        self._present = set().union(*clusters)
        return listed

    def _burning_in(self, tick: int) -> bool:
        return not self._present or tick - (self._first_tick or 0) < self._burn_in_ticks

    def _repair(self, listed: list[str], surplus: list[str]) -> list[str]:
        """Fill the surplus newcomers' places from the likeliest cluster of the same size."""
        if not surplus:
            return listed
        kept = [name for name in listed if name not in surplus]
        counts = Counter(
            labels for labels in self._lists if len(labels) == len(listed) and labels <= self._present
        )
        cluster = max(
            counts, key=lambda labels: (len(labels.intersection(kept)), counts[labels]), default=frozenset()
        )
        return kept + sorted(cluster.difference(kept))[: len(surplus)]
