"""Who has talked when and for how long, as far as the page shows it."""

from collections import deque

from msgspec.structs import replace

from lookwho.core.gallery.names import is_guest
from lookwho.core.messages.fusion import Face, Remembered, Speaker, Verdict
from lookwho.core.timeline.turns import Turn, TurnTracker

WINDOW_S = 60.0
MOST_PEOPLE = 200  # those present longest ago give way
UNDER_WAY_S = 3.0  # for so long, events made before someone was forgotten may still name them


class Ledger:
    def __init__(self) -> None:
        self._tracker = TurnTracker()
        self._ended: deque[Turn] = deque()
        self._talk_s: dict[str, float] = {}  # in ended turns; the latest to be present comes last
        self._forgotten_s: dict[str, float] = {}
        self._t = 0.0

    def add(self, verdict: Verdict) -> None:
        event, self._t = verdict.event, verdict.event.t
        for old, new in verdict.aliases:
            self._rename(old, new)
        here: list[Face | Speaker | Remembered] = [*event.faces, *event.speakers, *verdict.remembered]
        for person in filter(None, (one.person for one in here)):
            self._talk_s[person] = self._talk_s.pop(person, 0.0)
        for turn in self._tracker.add(event):
            self._ended.append(turn)
            self._talk_s[turn.person] = self._talk_s.get(turn.person, 0.0) + turn.duration_s
        while self._ended and self._ended[0].end_s < event.t - WINDOW_S:
            self._ended.popleft()
        for oldest in list(self._talk_s)[:-MOST_PEOPLE]:
            del self._talk_s[oldest]
        self._forgotten_s = {name: at for name, at in self._forgotten_s.items() if at > event.t - UNDER_WAY_S}
        for name in self._forgotten_s:
            self._erase(name)

    def change(self, old: str, new: str | None) -> None:
        """As the user says. Fusion announces a new name only for those whom it still remembers."""
        if new is None:
            self._forgotten_s[old] = self._t
            self._erase(old)
        else:
            self._forgotten_s.pop(new, None)
            self._rename(old, new)

    def turns(self) -> list[Turn]:
        return [*self._ended, *self._tracker.open.values()]

    def talk_time_s(self) -> dict[str, float]:
        going = {person: turn.duration_s for person, turn in self._tracker.open.items()}
        return {person: round(seconds + going.get(person, 0), 1) for person, seconds in self._talk_s.items()}

    def _rename(self, old: str, new: str) -> None:
        self._tracker.rename(old, new)
        self._ended = deque(
            replace(turn, person=new, known=not is_guest(new)) if turn.person == old else turn
            for turn in self._ended
        )
        if old in self._talk_s:
            self._talk_s[new] = self._talk_s.pop(old) + self._talk_s.get(new, 0.0)

    def _erase(self, name: str) -> None:
        self._tracker.open.pop(name, None)
        self._talk_s.pop(name, None)
        self._ended = deque(turn for turn in self._ended if turn.person != name)
