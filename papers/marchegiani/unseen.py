"""The voices of this room, and who speaks out of view. The paper turns its head instead."""

import msgspec
import numpy as np

from lookwho.core.geometry import wrap_deg
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.hearing import Voice
from lookwho.papers.marchegiani.crowd import Crowd
from lookwho.papers.marchegiani.moments import Moments
from lookwho.papers.marchegiani.trial import voice_evidence

LATELY_S = 0.8
TURN_S = 2.0
ROOM_VOICE_WEIGHT = 0.5
NAMING_S, NAMING_SHARE = 0.6, 0.6  # a name from the voice alone needs this much speech, and of its lists
NEW_GUEST_S = 1.2  # a bark or a cough is shorter
SAME_VOICE = 3.5  # a limit on `Moments.surprise`
SUDDEN_CHANGE = 5.0  # of one block: another voice has taken over without a pause
SAME_PLACE_DEG = 12.0
PLACE_WEIGHT = 0.7


class Listener(msgspec.Struct):
    room: Moments = msgspec.field(default_factory=Moments)
    lately: Moments = msgspec.field(default_factory=Moments)
    turn: Moments = msgspec.field(default_factory=Moments)  # of the one who speaks out of view
    listed: dict[str, float] = {}  # the running mean of that turn's lists

    @property
    def settled(self) -> bool:
        """The turn is long enough to tell its voice from others, and so to learn from."""
        return self.turn.seconds > NEW_GUEST_S - 1e-6

    def hear(self, voice: Voice | None) -> None:
        if voice and voice.features is not None:
            self.room.add(voice.features, 120.0)
            self.lately.add(voice.features, LATELY_S)

    def pause(self) -> None:
        self.lately = Moments()
        self.end_turn()

    def end_turn(self) -> None:
        self.turn, self.listed = Moments(), {}

    def evidence(self, crowd: Crowd, listed: dict[str, float], candidates: list[str]) -> Floats:
        """The logarithm of X4: the gallery's list, refined by how each has sounded here."""
        evidence = voice_evidence(listed, candidates)
        for index, person in enumerate(map(crowd.persons.get, candidates)):
            if person and not person.known:  # no list can name a guest, so being on none says nothing
                evidence[index] = np.log(0.3 if listed else 0.1)
            if person and person.voice.seconds and self.lately.seconds:
                evidence[index] += ROOM_VOICE_WEIGHT * person.voice.log_ratio(self.lately, self.room)
        return evidence

    def speaker(self, crowd: Crowd, voice: Voice, azimuth_deg: float | None) -> tuple[str | None, float]:
        """The label of whoever speaks out of view, if it can be told yet, and how sure it is."""
        if voice.features is not None:
            self._extend_turn(voice.features, voice.candidates or {})
        if not self.turn.seconds:
            return None, 0.0
        label, sureness = self._whose_turn(crowd, voice.tick, azimuth_deg)
        if label:
            crowd.persons[label].tick = voice.tick
            if self.settled and voice.features is not None:
                crowd.persons[label].voice.add(voice.features)
        return label, sureness

    def _extend_turn(self, features: Floats, heard: dict[str, float]) -> None:
        block = Moments()
        block.add(features)
        if self.settled and self.turn.surprise(block) > SUDDEN_CHANGE:
            self.end_turn()
        self.turn.add(features, TURN_S)
        share = TICK_S / self.turn.seconds
        listed = {
            name: (1 - share) * self.listed.get(name, 0) + share * heard.get(name, 0)
            for name in {**self.listed, **heard}
        }
        self.listed = {name: value for name, value in listed.items() if value > 0.01}

    def _whose_turn(self, crowd: Crowd, tick: int, azimuth_deg: float | None) -> tuple[str | None, float]:
        seen = crowd.in_view()
        name = max(self.listed, key=lambda name: self.listed[name], default=None)
        if name and name not in seen and self.listed[name] >= NAMING_SHARE:
            ready = self.turn.seconds > NAMING_S - 1e-6 or name in crowd.persons
            return (crowd.meet(name, tick), self.listed[name]) if ready else (None, 0.0)
        surprises = {
            label: person.voice.surprise(self.turn) + _displacement(person.azimuth_deg, azimuth_deg)
            for label, person in crowd.persons.items()
            if label not in seen and person.voice.seconds
        }
        label = min(surprises, key=lambda label: surprises[label], default=None)
        if label and surprises[label] < SAME_VOICE:
            return label, 0.7
        if not self.settled:
            return None, 0.0
        guest = crowd.meet(None, tick)
        crowd.persons[guest].voice = msgspec.structs.replace(self.turn)
        return guest, 0.7


def _displacement(before_deg: float | None, now_deg: float | None) -> float:
    if before_deg is None or now_deg is None:
        return 0.0
    return PLACE_WEIGHT * (1 if abs(wrap_deg(now_deg - before_deg)) > SAME_PLACE_DEG else -1)
