"""Events as a program wants them: with the turns that began and ended, and who came and went."""

from collections import deque

import numpy as np
from msgspec.structs import asdict

from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import BLOCK_SAMPLES, RATE_HZ, TICK_S, block_end_s, block_start_s
from lookwho.core.messages.fusion import Event, Verdict
from lookwho.core.messages.inputs import Sound
from lookwho.core.timeline.turns import Turn, TurnTracker
from lookwho.words.transcript import Utterance

PAUSE_S = 0.6  # a longer pause ends a turn
LONGEST_TURN_S = 28.0  # with its margins, within the 30 s that common speech recognisers take
KEPT_S = LONGEST_TURN_S + 4 * PAUSE_S
MARGIN_S = 0.3  # of sound on each side of a turn, so that no word is clipped
ABSENCE_S = 3.0  # someone neither seen, heard nor remembered for longer has left
MOST_BLOCKS = 3200  # of sound kept for a reader that has fallen behind a live run


class SpokenTurn(Turn, frozen=True):
    sound: Floats  # one channel in [-1, 1], with a margin on each side; silence where the input has none
    rate_hz: int = RATE_HZ
    facing: float | None = None  # the share of it spent facing the camera; None if the face was never judged


class Update(Event, frozen=True):
    """An event, and what changed with it."""

    started: tuple[str, ...] = ()  # who began a turn
    finished: tuple[SpokenTurn, ...] = ()
    arrived: tuple[str, ...] = ()
    left: tuple[str, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()  # (guest, person) for each guest who proved to be another
    said: tuple[Utterance, ...] = ()  # when transcribing, the words recognised since the last update


class UpdateBuilder:
    """Makes updates of a run's verdicts."""

    def __init__(self) -> None:
        self._turns = TurnTracker(PAUSE_S, LONGEST_TURN_S)
        self._present_s: dict[str, float] = {}  # when each person was last there
        self._heard: deque[tuple[int, Floats]] = deque(maxlen=MOST_BLOCKS)
        self._facing: dict[str, dict[float, bool]] = {}  # by person and time, as far back as a turn reaches
        self._t = 0.0

    def hear(self, sound: Sound) -> None:
        """Safe to call from another thread."""
        if sound.samples is not None:
            self._heard.append((sound.tick, sound.samples.mean(axis=0)))

    def tell(self, verdict: Verdict, *, last: bool = False, said: tuple[Utterance, ...] = ()) -> Update:
        """With the `last` verdict every turn ends."""
        event, self._t = verdict.event, verdict.event.t
        for guest, person in verdict.aliases:
            self._turns.rename(guest, person)
            self._facing[person] = self._facing.pop(guest, {}) | self._facing.get(person, {})
            if guest in self._present_s:
                self._present_s[person] = self._present_s.pop(guest)
        self._note_facing(event)
        started, finished = self._turns.add_event(event)
        finished += self._turns.finish() if last else []
        arrived, left = self._call_roll(verdict)
        spoken = tuple(map(self._spoken, finished))
        while self._heard and block_end_s(self._heard[0][0]) < event.t - KEPT_S:
            self._heard.popleft()
        return Update(
            event.t, event.speakers, event.faces, tuple(started), spoken, arrived, left, verdict.aliases, said
        )

    def conclude(self, said: tuple[Utterance, ...] = ()) -> list[Update]:
        """For a run that ended without notice: one more update if a turn or its words are still due."""
        finished = tuple(map(self._spoken, self._turns.finish()))
        return [Update(round(self._t + TICK_S, 1), finished=finished, said=said)] if finished or said else []

    def _call_roll(self, verdict: Verdict) -> tuple[tuple[str, ...], tuple[str, ...]]:
        event = verdict.event
        named = [face.person for face in event.faces if face.person]
        named += [speaker.person for speaker in event.speakers]
        named += [other.person for other in verdict.remembered]
        here = dict.fromkeys(named, event.t)
        arrived = tuple(person for person in here if person not in self._present_s)
        self._present_s |= here
        left = tuple(person for person, at_s in self._present_s.items() if event.t - at_s > ABSENCE_S)
        for person in left:
            del self._present_s[person]
        return arrived, left

    def _note_facing(self, event: Event) -> None:
        for face in event.faces:
            if face.person and face.facing is not None:
                self._facing.setdefault(face.person, {})[event.t] = face.facing > 0.5
        self._facing = {
            person: kept
            for person, seen in self._facing.items()
            if (kept := {t: facing for t, facing in seen.items() if t > event.t - KEPT_S})
        }

    def _facing_share(self, turn: Turn) -> float | None:
        """Time out of view counts as not facing."""
        seen = [
            facing
            for t, facing in self._facing.get(turn.person, {}).items()
            if turn.start_s < t <= turn.end_s
        ]
        return round(min(sum(seen) * TICK_S / turn.duration_s, 1), 2) if seen else None

    def _spoken(self, turn: Turn) -> SpokenTurn:
        first = round(max(turn.start_s - MARGIN_S, 0) * RATE_HZ)
        sound = np.zeros(round((turn.end_s + MARGIN_S) * RATE_HZ) - first, np.float32)
        for tick, mono in self._heard.copy():
            at = round(block_start_s(tick) * RATE_HZ) - first
            if -BLOCK_SAMPLES < at < len(sound):
                sound[max(at, 0) : at + BLOCK_SAMPLES] = mono[max(-at, 0) : len(sound) - at]
        return SpokenTurn(**asdict(turn), sound=sound, facing=self._facing_share(turn))
