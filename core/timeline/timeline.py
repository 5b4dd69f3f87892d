"""The segments of a run and whose each is. Turns and talk time are counted here and nowhere else."""

import bisect
import copy
import itertools
import math
import threading
from collections.abc import Iterable

from msgspec.structs import replace

from lookwho.core.gallery.names import is_guest
from lookwho.core.messages.clock import tick_end_s
from lookwho.core.messages.fusion import LastPass, Revision, Segment, Verdict
from lookwho.core.timeline.archive import Archive
from lookwho.core.timeline.turns import BRIDGE_S, Turn, TurnTracker

HORIZON_S = 4 * 3600.0  # older segments are frozen: only aliases change them
FREEZE_EVERY_S = 600.0
RECENT_S = 90.0  # what came before is seldom revised, so its tally is kept from one reading to the next


class _Tally:
    """The talk time of the segments so far, which come in the order of their starts."""

    def __init__(self, bridge_s: float) -> None:
        self.talk_s: dict[str, float] = {}  # in the turns that are over
        self._tracker = TurnTracker(bridge_s)

    def add(self, segments: Iterable[Segment]) -> list[Turn]:
        """Gives the turns that are now over."""
        parts = (
            Turn(one.person, not is_guest(one.person), one.start_s, one.end_s, one.confidence)
            for one in segments
        )
        return self._count([turn for part in parts for turn in self._tracker.add(part)])

    def finish(self) -> list[Turn]:
        return self._count(self._tracker.finish())

    def holds(self, person: str) -> bool:
        return person in self.talk_s or person in self._tracker.open

    def rename(self, old: str, new: str) -> None:
        """To a label that it does not hold."""
        self._tracker.rename(old, new)
        if old in self.talk_s:
            self.talk_s[new] = self.talk_s.pop(old)

    def fork(self) -> "_Tally":
        other = copy.copy(self)
        other.talk_s, other._tracker = dict(self.talk_s), self._tracker.fork()
        return other

    def _count(self, turns: list[Turn]) -> list[Turn]:
        for turn in turns:
            self.talk_s[turn.person] = round(self.talk_s.get(turn.person, 0) + turn.duration_s, 3)
        return turns


class Timeline:
    """Who spoke when, as far as it is known now. It may be read from any thread."""

    def __init__(self, bridge_s: float = BRIDGE_S) -> None:
        """A speaker's pause of up to `bridge_s` does not end a turn."""
        self.bridge_s = bridge_s
        self.end_s = 0.0  # the time of the latest event
        self.final = False  # whether the last pass has been made
        self.sound_delay_s: float | None = None  # as found, on top of the rig's
        self._lock = threading.RLock()
        self._aliases: dict[str, str] = {}
        self._segments: list[Segment] = []  # by `_order`
        self._by_id: dict[int, Segment] = {}
        self._faces: dict[int, tuple[str | None, float]] = {}  # each track's person, and since when
        self._archive, self._frozen = Archive(), _Tally(bridge_s)
        self._frozen_order = (-math.inf, 0)  # of the last segment in the archive
        self._freeze_at_s = HORIZON_S + FREEZE_EVERY_S
        self._settled: tuple[int, _Tally] | None = None  # the tally up to that index of `_segments`

    def apply(self, news: Verdict | LastPass) -> None:
        """A verdict that is no later than the last one is passed over, so several readers may give it."""
        with self._lock:
            if self.final or (isinstance(news, Verdict) and tick_end_s(news.tick) <= self.end_s):
                return
            for old, new in news.aliases:
                self.rename(old, new)
            self.revise(news.revision)
            if isinstance(news, LastPass):
                self.final = True
                return
            self.end_s = tick_end_s(news.tick)
            if self.end_s >= self._freeze_at_s:
                self._freeze(self.end_s - HORIZON_S)
                self._freeze_at_s = self.end_s + FREEZE_EVERY_S

    def rename(self, old: str, new: str) -> None:
        """Gives `new` all that is `old`'s at this moment."""
        if old == new:
            return
        with self._lock:
            # A name that its first bearer gave up and another now takes no longer leads to the first.
            if heir := self._aliases.pop(new, None):
                self._aliases |= {earlier: heir for earlier, later in self._aliases.items() if later == new}
            self._aliases = {one: to for one, to in (self._aliases | {old: new}).items() if one != to}
            for index, segment in enumerate(self._segments):
                if segment.person == old:
                    self._segments[index] = self._by_id[segment.id] = replace(segment, person=new)
                    self._unsettle(index)
            self._faces |= {face: (new, at) for face, (person, at) in self._faces.items() if person == old}
            self._archive.rename(old, new)
            if self._frozen.holds(old):
                self._settled = None
                if self._frozen.holds(new):  # their turns may now join
                    self._frozen = _Tally(self.bridge_s)
                    for segment in self._archive.segments():
                        self._frozen.add([segment])
                else:
                    self._frozen.rename(old, new)

    def revise(self, revision: Revision) -> None:
        with self._lock:
            if revision.withdrawn_from_s is not None:
                from_s = round(revision.withdrawn_from_s, 3)
                while self._segments and self._segments[-1].start_s >= from_s:
                    self._remove(self._segments[-1])
            for segment in map(_tidy, revision.segments):
                if segment.id in self._by_id:
                    self._remove(self._by_id[segment.id])
                if segment.end_s > segment.start_s and _order(segment) > self._frozen_order:
                    self._insert(segment)
            self._faces |= {int(face): (person, self.end_s) for face, person in revision.faces}
            if revision.sound_delay_s is not None:
                self.sound_delay_s = float(revision.sound_delay_s)

    def segments(self) -> list[Segment]:
        """Each stretch of one voice, in the order of their starts."""
        with self._lock:
            return [*self._archive.segments(), *self._segments]

    def turns(self, since_s: float = -math.inf) -> list[Turn]:
        """Those that end after `since_s`, in the order of their starts. The last minute's come cheaply."""
        with self._lock:
            if since_s >= self.end_s - RECENT_S:
                tally, segments = self._recent()
            else:
                tally, segments = _Tally(self.bridge_s), self.segments()
        turns = [turn for turn in tally.add(segments) + tally.finish() if turn.end_s > since_s]
        return sorted(turns, key=lambda turn: (turn.start_s, turn.person))

    def talk_time_s(self) -> dict[str, float]:
        """The length of each person's turns, longest first."""
        with self._lock:
            tally, segments = self._recent()
        tally.add(segments)
        tally.finish()
        return dict(sorted(tally.talk_s.items(), key=lambda item: (-item[1], item[0])))

    def faces(self) -> dict[int, str]:
        """The person of each face track that has one."""
        with self._lock:
            faces = self._archive.faces() | {face: person for face, (person, _) in self._faces.items()}
        return {face: person for face, person in sorted(faces.items()) if person}

    def aliases(self) -> dict[str, str]:
        """Each label that became another as a whole, and which."""
        with self._lock:
            return dict(self._aliases)

    def _insert(self, segment: Segment) -> None:
        index = bisect.bisect(self._segments, _order(segment), key=_order)
        self._segments.insert(index, segment)
        self._by_id[segment.id] = segment
        self._unsettle(index)

    def _remove(self, segment: Segment) -> None:
        index = bisect.bisect_left(self._segments, _order(segment), key=_order)
        del self._segments[index], self._by_id[segment.id]
        self._unsettle(index)

    def _unsettle(self, index: int) -> None:
        if self._settled and index < self._settled[0]:
            self._settled = None

    def _recent(self) -> tuple[_Tally, list[Segment]]:
        """A tally of all but the recent segments, for the caller to go on with, and those."""
        counted, tally = self._settled or (0, self._frozen.fork())
        first = bisect.bisect(self._segments, (self.end_s - RECENT_S, 0), lo=counted, key=_order)
        tally.add(self._segments[counted:first])
        self._settled = first, tally
        return tally.fork(), self._segments[first:]

    def _freeze(self, before_s: float) -> None:
        old = list(itertools.takewhile(lambda segment: segment.end_s < before_s, self._segments))
        faces = {face: person or "" for face, (person, at_s) in self._faces.items() if at_s < before_s}
        if not (old or faces):
            return
        self._archive.add(old, faces)
        self._frozen.add(old)
        self._frozen_order = _order(old[-1]) if old else self._frozen_order
        self._segments, self._settled = self._segments[len(old) :], None
        self._by_id = {segment.id: segment for segment in self._segments}
        self._faces = {face: held for face, held in self._faces.items() if face not in faces}


def _order(segment: Segment) -> tuple[float, int]:
    return segment.start_s, segment.id


def _tidy(segment: Segment) -> Segment:
    """In plain numbers and whole milliseconds, as it is stored."""
    start_s, end_s = round(max(float(segment.start_s), 0.0), 3), round(float(segment.end_s), 3)
    face = None if segment.face is None else int(segment.face)
    return Segment(int(segment.id), start_s, end_s, segment.person, round(float(segment.confidence), 4), face)
