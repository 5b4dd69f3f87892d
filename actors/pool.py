"""How many tracker processes there are, and which of them follows which face."""

import math
from collections.abc import Collection, Sequence

from lookwho.configs.live import LiveSettings

TRACKER_BYTES = 400 << 20  # about twice what one takes, to leave room for the rest
FULL_ROOM = 12


def tracker_limit(live: LiveSettings, cores: int, free_bytes: float) -> int:
    return live.max_trackers or max(1, min(cores, FULL_ROOM, int(free_bytes // TRACKER_BYTES)))


def trackers_wanted(live: LiveSettings, limit: int, faces: int) -> int:
    """Always room for one more face, so that a newcomer finds a warm tracker."""
    share = live.faces_per_tracker or math.ceil(FULL_ROOM / limit)
    return min(limit, faces // share + 1)


class SlotTable:
    """The camera's table of slots and the trackers that host them."""

    def __init__(self, *, movable: bool) -> None:
        """A slot that moves loses its last second of lips, so a lossless run moves none."""
        self.hosts: dict[int, str] = {}
        self._movable = movable

    def arrange(self, slots: Sequence[int], trackers: Sequence[str], quiet: Collection[int]) -> None:
        """Seats each slot in use at a warm tracker, and moves at most one `quiet` slot to even the load."""
        if self._movable:
            self.hosts = {slot: at for slot, at in self.hosts.items() if slot in slots and at in trackers}
        if not trackers:
            return

        def load(tracker: str) -> int:
            return sum(self.hosts.get(slot) == tracker for slot in slots)

        for slot in slots:
            self.hosts.setdefault(slot, min(trackers, key=load))
        idlest, busiest = min(trackers, key=load), max(trackers, key=load)
        guests = [slot for slot in quiet if self.hosts[slot] == busiest]
        if self._movable and guests and load(busiest) - load(idlest) > 1:
            self.hosts[guests[-1]] = idlest
