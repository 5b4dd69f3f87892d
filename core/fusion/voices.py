"""Burn-in for voices: learns how each person sounds here, and names those who are only heard."""

import msgspec
import numpy as np

from lookwho.core.fusion.catalogue import Catalogue, Match
from lookwho.core.fusion.roster import Person, Roster
from lookwho.core.messages.arrays import Floats, unit
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.hearing import Voice

SURE = 0.75  # the share of a window that must be one person's before it is learned as theirs
SAME_VOICE = 0.52  # the cosine between two accounts of one voice in one room
SAME_VOICE_S = 1.0  # and how much speech each needs
CLEAR_VOICE_COSINE = 0.1  # a clear voice is this much nearer to its own print, so more is asked of it
TAKE_BACK = 0.05  # how far a match must fall below its threshold to lose the name
HOLD_S = 1.8  # the longest that an unseen voice goes unreported while it might be someone in the gallery
TELLING_S = 1.0  # less speech than this cannot rule out the gallery, or a face in view
USUAL_LIKENESS = 0.25
HISTORY_TICKS = 8


class Window(msgspec.Struct):
    tick: int
    span_s: float
    embedding: Floats
    place: Floats | None  # a distribution over AZIMUTHS_DEG
    person: int | None = None  # whose it seems


class Memory(msgspec.Struct):
    latest: Window | None = None
    unlearned: list[Window] = []
    likeness: float = USUAL_LIKENESS  # of a window to its own speaker's voice: low in a hard room
    history: list[dict[int, float]] = []  # each recent tick's belief in who speaks, by key


class Voices:
    def __init__(self, memory: Memory, roster: Roster, voices: Catalogue, faces: Catalogue) -> None:
        self._memory, self._roster, self._gallery, self._faces = memory, roster, voices, faces

    def listen(
        self, tick: int, voice: Voice | None, direction: Floats | None, *, paused: bool
    ) -> Window | None:
        """The window that describes the speech of this tick, if any does."""
        memory = self._memory
        if voice and voice.embedding is not None:
            place = None if direction is None else np.exp((direction - direction.max()) / 2)
            embedding = self._gallery.centred(voice.embedding)
            memory.latest = Window(
                tick, voice.span_s, embedding, None if place is None else place / place.sum()
            )
            memory.unlearned.append(memory.latest)
        elif memory.latest and (paused or tick - memory.latest.tick > 2):
            memory.latest = None
        return memory.latest

    def learn(self, tick: int, speaking: dict[int, float], in_view: set[int], *, looking: bool) -> None:
        """`looking` says that the view has just changed, so that an unseen voice may yet get a face."""
        memory = self._memory
        memory.history = [*memory.history[1 - HISTORY_TICKS :], speaking]
        if memory.latest and memory.latest.tick == tick and (person := self._attribute(memory.latest)):
            memory.latest.person, person.spoke_tick = person.key, tick
            self._identify(person, in_view, looking=looking)
        # A window is learned only once later ones no longer share sound with it, or it would vote for itself.
        for window in [old for old in memory.unlearned if (tick - old.tick + 1) * TICK_S >= old.span_s]:
            memory.unlearned = [other for other in memory.unlearned if other is not window]
            if window.person and (person := self._roster.find(window.person)):
                if person.voice is not None and window.span_s > 0.7:
                    memory.likeness += 0.08 * (float(person.voice @ window.embedding) - memory.likeness)
                person.hear(window.embedding, _worth_s(window))
                if window.place is not None:
                    person.locate(window.place)

    def _attribute(self, window: Window) -> Person | None:
        """The one person who spoke through the window. Its last ticks, which know most, count most."""
        totals: dict[int, float] = {}
        for age, speaking in enumerate(reversed(self._memory.history[-round(window.span_s / TICK_S) :])):
            for key, belief in speaking.items():
                if person := self._roster.find(key):
                    totals[person.key] = totals.get(person.key, 0) + belief * 0.8**age
        best = self._roster.find(max(totals, key=lambda key: totals[key], default=0))
        # A voice that is only heard, and not learned yet, need only lead: nothing can speak for it so far.
        young = best is not None and not best.looks and not best.name and best.voice_s < SAME_VOICE_S
        return best if best and (young or totals[best.key] > SURE * sum(totals.values())) else None

    def _heard(self, person: Person) -> Person:
        """The person's voice with the windows that are not learned yet."""
        heard = Person(person.key, voice=person.voice, voice_s=person.voice_s)
        for window in self._memory.unlearned:
            if window.person and self._roster.find(window.person) is person:
                heard.hear(window.embedding, _worth_s(window))
        return heard

    def _identify(self, person: Person, in_view: set[int], *, looking: bool) -> None:
        if person.name and not person.named_by_voice:
            return
        heard = self._heard(person)
        assert heard.voice is not None
        match = self._gallery.nearest(heard.voice)
        if match:
            match = match._replace(margin=match.margin - CLEAR_VOICE_COSINE * _clearness(heard))
        seen = bool(person.looks) or person.key in in_view
        if person.name:
            if match is None or match.margin < -TAKE_BACK or (match.name != person.name and match.margin > 0):
                self._roster.take_name_back(person)
            return
        if match and self._may_name(match, seen=seen):
            self._roster.give_name(person, match.name, by_voice=True)
            return
        twin, likeness = self._twin(person, unit(heard.voice), seen=seen)
        told = twin is not None and min(heard.voice_s, twin.voice_s) >= SAME_VOICE_S
        if twin and told and likeness >= SAME_VOICE and (person.label or not seen):
            swap = seen or (person.guest and _newer(twin, person))
            self._roster.merge(*((twin, person) if swap else (person, twin)))
        elif not seen and not looking:
            talked_s = max(person.spoken_s, heard.voice_s)
            if _is_stranger(talked_s, match, likeness, faces_in_view=bool(in_view)):
                self._roster.make_guest(person)

    def _may_name(self, match: Match, *, seen: bool) -> bool:
        """A face that matched nobody is not overruled by a voice, unless the gallery lacks that person's."""
        bearer = self._roster.called(match.name)
        has_another_face = self._faces.print_of(match.name) is not None or bool(bearer and bearer.looks)
        return match.margin >= 0 and not (seen and has_another_face)

    def _twin(self, person: Person, voice: Floats, *, seen: bool) -> tuple[Person | None, float]:
        """Whose voice is most like this, where one of the two is a guest who has never been seen."""
        likeness = [
            (other, float(unit(other.voice) @ voice))
            for other in self._roster.persons.values()
            if other is not person and other.label and other.voice is not None
            if not (seen and (other.looks or other.name))
        ]
        return max(likeness, key=lambda pair: pair[1], default=(None, -1.0))


def _is_stranger(talked_s: float, match: Match | None, likeness: float, *, faces_in_view: bool) -> bool:
    """Each of these doubts fades as a voice goes on: that it is enrolled, met already, or a face's."""
    wariness = 1 - (talked_s / HOLD_S) ** 2
    enrolled = match is not None and (talked_s < TELLING_S or match.margin > -0.25 * wariness)
    met = likeness > SAME_VOICE * (1 - wariness)
    return not (enrolled or met or (faces_in_view and talked_s < TELLING_S))


def _clearness(heard: Person) -> float:
    """From 0 to 1: much speech whose windows agree, as they do only when there is little noise or echo."""
    agreement = float(np.linalg.norm(0.0 if heard.voice is None else heard.voice))
    return min(heard.voice_s / 2, 1) * float(np.clip((agreement - 0.62) / 0.12, 0, 1))


def _newer(guest: Person, than: Person) -> bool:
    return guest.name is None and not guest.looks and guest.key > than.key


def _worth_s(window: Window) -> float:
    """The new speech that a window brings: windows overlap, and short ones are mostly noise."""
    return 0.35 * window.span_s**2
