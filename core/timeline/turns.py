"""Joins stretches of speech into turns: who spoke from when to when."""

import math
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from lookwho.configs.fusion import Fusion
from lookwho.core.gallery.names import is_guest
from lookwho.core.messages.base import Record
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.fusion import Event

BRIDGE_S = Fusion().bridge_s
BACKCHANNEL_S = 1.0  # more of others' speech within a pause ends the turn, whatever pauses are bridged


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

    def __init__(self, pause_s: float, longest_s: float = math.inf) -> None:
        self.open: dict[str, Turn] = {}
        self._pause_s = pause_s
        self._longest_s = longest_s
        self._lately: list[Turn] = []  # the speech that may lie within a pause

    def add(self, part: Turn) -> list[Turn]:
        """Takes speech in the order of its starts, and gives the turns that are now over."""
        over = self._close(part.start_s, self._longest_s)
        self._lately = [one for one in self._lately if one.start_s >= part.start_s - self._pause_s] + [part]
        if (turn := self.open.get(part.person)) and self._is_answered(turn, part.start_s):
            over.append(_rounded(self.open.pop(part.person)))
        self._extend(part)
        return over

    def add_event(self, event: Event) -> tuple[list[str], list[Turn]]:
        """Who began a turn, and the turns that are now over."""
        start_s = round(event.t - TICK_S, 3)
        over = self._close(start_s, self._longest_s)  # live, events may be missing
        going = set(self.open)
        for speaker in event.speakers:
            since_s = round(start_s - speaker.unreported_s, 3)
            self._extend(Turn(speaker.person, speaker.known, since_s, event.t, speaker.confidence))
        started = [person for person in self.open if person not in going]
        return started, over + self._close(event.t, math.inf)

    def rename(self, old: str, new: str) -> None:
        if turn := self.open.pop(old, None):
            self._extend(replace(turn, person=new, known=not is_guest(new)))

    def fork(self) -> "TurnTracker":
        other = TurnTracker(self._pause_s, self._longest_s)
        other.open, other._lately = dict(self.open), list(self._lately)
        return other

    def finish(self) -> list[Turn]:
        return self._close(math.inf, math.inf)

    def _is_answered(self, turn: Turn, now_s: float) -> bool:
        within = (one for one in self._lately if turn.end_s <= one.start_s and one.end_s <= now_s)
        return sum(one.duration_s for one in within) > BACKCHANNEL_S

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


def disjoint(turns: Iterable[Turn]) -> list[Turn]:
    """In order, with a person's turns joined where they overlap, as they may in a file that was edited."""
    own: dict[str, list[Turn]] = {}
    for turn in sorted((turn for turn in turns if turn.duration_s > 0), key=lambda turn: turn.start_s):
        earlier = own.setdefault(turn.person, [])
        overlaps = earlier and round(earlier[-1].end_s - turn.start_s, 3) > 0
        earlier.append(_rounded(_joined(earlier.pop(), turn)) if overlaps else turn)
    return sorted(
        (turn for each in own.values() for turn in each), key=lambda turn: (turn.start_s, turn.person)
    )


def resolve(person: str, aliases: Mapping[str, str]) -> str:
    """Who someone proved to be in the end."""
    for _ in aliases:
        if person not in aliases:
            break
        person = aliases[person]
    return person


def turns_as_told(events: Iterable[Event]) -> list[Turn]:
    """Without hindsight: no pause is bridged and no start is dated back."""
    tracker, turns = TurnTracker(pause_s=0), []
    for event in events:
        speakers = tuple(replace(speaker, unreported_s=0.0) for speaker in event.speakers)
        turns += tracker.add_event(replace(event, speakers=speakers))[1]
    return turns + tracker.finish()
