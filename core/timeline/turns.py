"""From events, tick by tick, to turns: who spoke from when to when."""

import math
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from lookwho.core.gallery.names import is_guest
from lookwho.core.messages.base import Record
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.fusion import Event

BRIDGE_S = 0.8  # a speaker who takes breath for this long still holds the turn


class Turn(Record, frozen=True):
    person: str
    known: bool
    start_s: float
    end_s: float
    confidence: float  # the mean over the turn, a pause counting as the mean so far

    @property
    def duration_s(self) -> float:
        return round(self.end_s - self.start_s, 3)


class TurnTracker:
    """A turn ends after a pause of more than `pause_s`, or when it has lasted `longest_s`."""

    def __init__(self, pause_s: float = BRIDGE_S, longest_s: float = math.inf) -> None:
        self.open: dict[str, Turn] = {}
        self._pause_s = pause_s
        self._longest_s = longest_s

    def add(self, event: Event, aliases: Mapping[str, str] | None = None) -> list[Turn]:
        """The turns that are now over."""
        start_s = round(event.t - TICK_S, 3)
        over = self._close(start_s, self._longest_s)  # live, events may be missing
        for speaker in event.speakers:
            person = resolve(speaker.person, aliases or {})
            known = speaker.known if person == speaker.person else not is_guest(person)
            since_s = round(start_s - speaker.unreported_s, 3)
            self._extend(Turn(person, known, since_s, event.t, speaker.confidence))
        return over + self._close(event.t, math.inf)

    def rename(self, old: str, new: str) -> None:
        if turn := self.open.pop(old, None):
            self._extend(replace(turn, person=new, known=not is_guest(new)))

    def finish(self) -> list[Turn]:
        return self._close(math.inf, math.inf)

    def _extend(self, part: Turn) -> None:
        self.open[part.person] = _joined(self.open.get(part.person, part), part)

    def _close(self, now_s: float, longest_s: float) -> list[Turn]:
        over = [
            turn
            for turn in self.open.values()
            if now_s - turn.end_s > self._pause_s + 1e-6 or turn.duration_s >= longest_s
        ]
        for turn in over:
            del self.open[turn.person]
        return [_rounded(turn) for turn in over]


def _joined(turn: Turn, part: Turn) -> Turn:
    share = part.duration_s / (turn.duration_s + part.duration_s)
    return replace(
        part,
        start_s=min(turn.start_s, part.start_s),
        end_s=max(turn.end_s, part.end_s),
        confidence=turn.confidence + share * (part.confidence - turn.confidence),
    )


def _rounded(turn: Turn) -> Turn:
    return replace(turn, confidence=round(turn.confidence, 3))


def note_alias(aliases: dict[str, str], old: str, new: str) -> None:
    """A name that its first bearer gave up and another now takes no longer leads to the first."""
    if heir := aliases.pop(new, None):
        aliases.update({earlier: heir for earlier, later in aliases.items() if later == new})
    aliases[old] = new


def resolve(person: str, aliases: Mapping[str, str]) -> str:
    """Who someone proved to be in the end."""
    for _ in aliases:
        if person not in aliases:
            break
        person = aliases[person]
    return person


def turns_of(events: Iterable[Event], aliases: Mapping[str, str] | None = None) -> list[Turn]:
    """With hindsight: a guest who proved to be someone else was that person all along."""
    tracker = TurnTracker()
    turns = [turn for event in events for turn in tracker.add(event, aliases)] + tracker.finish()
    joined: list[Turn] = []
    for turn in sorted(turns, key=lambda turn: (turn.person, turn.start_s)):
        # Dating a turn back may shorten the pause before it to a breath.
        if joined and joined[-1].person == turn.person and turn.start_s - joined[-1].end_s < BRIDGE_S + 1e-6:
            turn = _rounded(_joined(joined.pop(), turn))
        joined.append(turn)
    return sorted(joined, key=lambda turn: (turn.start_s, turn.person))


def turns_as_told(events: Iterable[Event]) -> list[Turn]:
    """Without hindsight: no pause is bridged and no start is dated back."""
    tracker, turns = TurnTracker(pause_s=0), []
    for event in events:
        speakers = tuple(replace(speaker, unreported_s=0.0) for speaker in event.speakers)
        turns += tracker.add(replace(event, speakers=speakers))
    return turns + tracker.finish()


def talk_time_s(turns: Iterable[Turn]) -> dict[str, float]:
    """Longest first."""
    totals: dict[str, float] = {}
    for turn in turns:
        totals[turn.person] = round(totals.get(turn.person, 0) + turn.duration_s, 3)
    return dict(sorted(totals.items(), key=lambda item: (-item[1], item[0])))
