"""The part of the timeline that the page shows: the last minute's turns, and the latest people."""

from lookwho.core.messages.fusion import Face, Remembered, Speaker, Verdict
from lookwho.core.timeline.timeline import Timeline
from lookwho.core.timeline.turns import Turn

WINDOW_S = 60.0
MOST_PEOPLE = 200  # those present longest ago give way
UNDER_WAY_S = 3.0  # for so long, events made before someone was forgotten may still name them


class Ledger:
    """Counts nothing itself, so the page's talk time is the summary's."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._present: dict[str, bool] = {}  # whether each has been seen; the latest to be present comes last
        self._here: list[str] = []
        self._forgotten_s: dict[str, float] = {}
        self._t = 0.0

    def add(self, verdict: Verdict) -> None:
        self._timeline.apply(verdict)
        event, self._t = verdict.event, verdict.event.t
        for old, new in verdict.aliases:
            if old in self._present:
                self._present[new] = self._present.pop(old) or self._present.get(new, False)
        here: list[Face | Speaker | Remembered] = [*event.faces, *event.speakers, *verdict.remembered]
        for one in here:
            if one.person:
                self._present[one.person] = self._present.pop(one.person, False) or isinstance(one, Face)
        self._here = [one.person for one in here if one.person]
        for person in self._here:
            if self._forgotten_s.get(person, event.t) < event.t - UNDER_WAY_S:  # enrolled anew
                del self._forgotten_s[person]
        for oldest in list(self._present)[:-MOST_PEOPLE]:
            del self._present[oldest]

    def change(self, old: str, new: str | None) -> None:
        """As the user says. Whoever is forgotten leaves the page, though not the results."""
        if new is None:
            self._forgotten_s[old] = self._t
        else:
            self._forgotten_s.pop(new, None)

    def shows(self, person: str) -> bool:
        return person not in self._forgotten_s

    def turns(self) -> list[Turn]:
        turns = self._timeline.turns(self._timeline.end_s - WINDOW_S)
        return [turn for turn in turns if turn.person not in self._forgotten_s]

    def talk_time_s(self) -> dict[str, float]:
        """A voice whose speech has all gone to others is no longer listed."""
        talk_s = self._timeline.talk_time_s()
        people = [person for person in reversed(talk_s) if person not in self._present]
        people += [one for one, seen in self._present.items() if seen or one in talk_s or one in self._here]
        shown = [person for person in people if person not in self._forgotten_s]
        return {person: talk_s.get(person, 0.0) for person in shown[-MOST_PEOPLE:]}
