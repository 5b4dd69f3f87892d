"""Each person's place in the list and their colour. The run keeps them, so that all pages agree."""

from collections.abc import Collection
from itertools import count
from typing import NamedTuple

from lookwho.core.messages.base import Message
from lookwho.core.messages.fusion import GalleryHistory, Verdict

COLOURS = 8  # in common.js
MOST_LABELS = 256  # those present longest ago give way


class LegendEntry(NamedTuple):
    row: int
    colour: int


class Legend:
    """For one thread."""

    def __init__(self) -> None:
        self.entries: dict[str, LegendEntry] = {}  # the latest to be present comes last
        self._rows = count()
        self._former: set[str] = set()  # replaced by the user, yet still in the events that were under way

    def note(self, message: Message) -> None:
        if isinstance(message, GalleryHistory):
            old, new = message.changes[-1]
            if new:
                self._inherit(old, new)
            self._former.add(old)
        elif isinstance(message, Verdict):
            self._follow(message)

    def _follow(self, verdict: Verdict) -> None:
        for old, new in verdict.aliases:
            self._inherit(old, new)
            self._former.add(old)
        here = [face.person for face in verdict.event.faces if face.person]
        here += [one.person for one in verdict.event.speakers] + [one.person for one in verdict.remembered]
        for label in self._former.difference(here):
            self.entries.pop(label, None)
        self._former.intersection_update(here)
        for label in [*(segment.person for segment in verdict.revision.segments), *here]:
            entry = self.entries.pop(label, None)
            self.entries[label] = entry or LegendEntry(next(self._rows), self._free_colour(here))
        for oldest in list(self.entries)[:-MOST_LABELS]:
            del self.entries[oldest]

    def _inherit(self, old: str, new: str) -> None:
        """Of two rows that prove to be one person's, the upper stays."""
        if new in self._former:  # the name has passed to someone else
            self._former.remove(new)
            self.entries.pop(new, None)
        if entry := self.entries.get(old):
            self.entries[new] = min(entry, self.entries.get(new, entry))

    def _free_colour(self, here: Collection[str]) -> int:
        """The one that fewest of those present have, and then the one that was in use longest ago."""
        taken = [entry.colour for label, entry in self.entries.items() if label in here]
        last_use = {entry.colour: index for index, entry in enumerate(self.entries.values())}
        return min(range(COLOURS), key=lambda colour: (taken.count(colour), last_use.get(colour, -1)))
