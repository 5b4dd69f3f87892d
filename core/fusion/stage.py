"""The fusion stage of the neural engine."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec
import numpy as np

from lookwho.core.fusion import evidence, filter
from lookwho.core.fusion.announce import Belief, announce
from lookwho.core.fusion.bearings import Compass
from lookwho.core.fusion.catalogue import Catalogue
from lookwho.core.fusion.ears import Ears
from lookwho.core.fusion.evidence import Candidate
from lookwho.core.fusion.faces import Faces, Track
from lookwho.core.fusion.roster import Person, Roster
from lookwho.core.fusion.speech import anyone_speaks, speech_evidence
from lookwho.core.fusion.voices import Memory, Voices, Window
from lookwho.core.geometry import Bearing, wrap_deg
from lookwho.core.messages import codec
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.fusion import GalleryChange
from lookwho.core.messages.hearing import Hearing, Voice
from lookwho.core.messages.inputs import Poses
from lookwho.core.messages.setup import Enrolled, Setup
from lookwho.core.messages.sight import FaceReport, View
from lookwho.core.models.trained import fit_of
from lookwho.core.parts import Inputs
from lookwho.core.timeline.turns import BRIDGE_S

MOST_UNSEEN = 8  # candidates out of view in one tick
RETURNING = 0.25  # the likeness of voice that brings back someone long gone as a candidate
LONGEST_UNCLEAR_S = 3.0
STILL_HERE_S = 30.0  # after speaking from out of view
SETTLING_TICKS = 5
NEWCOMER_TICKS = 4  # a voice that never earned a label is forgotten after this pause


class State(msgspec.Struct):
    roster: Roster = msgspec.field(default_factory=Roster)
    tracks: dict[int, Track] = {}
    voices: Memory = msgspec.field(default_factory=Memory)
    ears: Ears = msgspec.field(default_factory=Ears)
    newcomer: int = 0  # the key of the person who stands for everybody not yet met
    spoke: float = 0.0
    settled_tick: int = 0  # when the faces in a new view will have been found
    unclear_tick: int = 0  # since when someone has spoken who could not be reported


class Weighing(NamedTuple):
    """One tick's evidence, as training needs it."""

    candidates: list[Candidate]
    rows: Floats
    any_speech: Floats


class FusionStage:
    def __init__(self, setup: Setup, tap: Callable[[Weighing], None] | None = None) -> None:
        self._settings = setup.settings.fusion
        self._tap = tap
        self._fit = fit_of("fusion", setup)
        self._compass = Compass(setup.rig)
        self._open(setup.enrolled)
        self.state = State()

    def snapshot(self) -> bytes:
        return codec.encode(self.state)

    def restore(self, snapshot: bytes) -> None:
        self.state = codec.decode(snapshot, State)

    def step(self, inputs: Inputs) -> list[Message]:
        state, tick, view = self.state, inputs.tick, inputs.one(View)
        for change in inputs.all(GalleryChange):
            self._open(change.enrolled)
            state.roster.relabel(change.old, change.new)
            for track in state.tracks.values():
                track.doubtful |= state.roster.find(track.person) is None
        faces = Faces(state.tracks, state.roster, self._face_prints, self._compass)
        voices = Voices(state.voices, state.roster, self._voice_prints, self._face_prints)
        self._compass.update(inputs.one(Poses), view.size if view else None)
        state.ears.hear(inputs.one(Hearing), self._compass)
        window = voices.listen(tick, inputs.one(Voice), state.ears.lately, paused=state.ears.paused)
        reports = {report.face: report for report in inputs.all(FaceReport)}
        seen = [
            Candidate(person, track, reports.get(track.face), self._compass.of_face(track.box))
            for track, person in faces.update(inputs)
            if track.box
        ]
        candidates = seen + self._unseen(seen, window, tick)
        rows = self._weigh(candidates, window, tick)
        speaks = self._believe(candidates, rows, tick)
        if self._compass.turning or (view and view.cut):
            state.settled_tick = tick + SETTLING_TICKS
        speaking = {candidate.person.key: candidate.person.speaking for candidate in candidates}
        voices.learn(tick, speaking, {c.person.key for c in seen}, looking=tick < state.settled_tick)
        beliefs: dict[int, Belief] = {}
        for index, candidate in enumerate(candidates):
            person = state.roster.find(candidate.person.key)
            if person and candidate.track and index in speaks:
                person = faces.settle(candidate.track, person)
            if person and (index in speaks or candidate.track or not self._has_left(person, tick)):
                cues = filter.cue_shares(rows, index, self._fit) if index in speaks else {}
                # Two candidates may just have proved to be one person. Faces come first.
                belief = beliefs.setdefault(person.key, self._belief(candidate, person))
                belief.speaks |= index in speaks
                belief.cues = belief.cues or cues
        self._date_back([belief for belief in beliefs.values() if belief.speaks and belief.label], tick)
        aliases, state.roster.aliases = state.roster.aliases, []
        return announce(inputs, list(beliefs.values()), aliases)

    def _has_left(self, person: Person, tick: int) -> bool:
        """Neither to be seen where they were, nor heard since."""
        heard = person.spoke_tick is not None and (tick - person.spoke_tick) * TICK_S < STILL_HERE_S
        if not person.looks or (heard and person.spoke_tick == person.present_tick):
            return False
        return person.azimuth_deg is None or self._compass.sees(person.azimuth_deg)

    def _date_back(self, reported: list[Belief], tick: int) -> None:
        """Speech that could not be given to anyone at first belongs to whoever it turns out to be."""
        state = self.state
        if reported and state.unclear_tick:
            first = max(reported, key=lambda belief: belief.speaking)
            first.unreported_s = min((tick - state.unclear_tick) * TICK_S, LONGEST_UNCLEAR_S)
        if reported or state.ears.quiet_s > BRIDGE_S - TICK_S:
            state.unclear_tick = 0
        elif state.spoke > 0.5:
            state.unclear_tick = state.unclear_tick or tick

    def _open(self, enrolled: Enrolled) -> None:
        self._face_prints = Catalogue(enrolled.faces, self._settings.face_cosine)
        self._voice_prints = Catalogue(
            enrolled.voices, self._settings.voice_cosine, self._fit["voice_centre"]
        )

    def _unseen(self, seen: list[Candidate], window: Window | None, tick: int) -> list[Candidate]:
        """The likeliest of those out of view, and the newcomer."""
        state, roster = self.state, self.state.roster
        newcomer = roster.persons.get(state.newcomer)
        if newcomer and not newcomer.label and tick - (newcomer.spoke_tick or tick) > NEWCOMER_TICKS:
            del roster.persons[newcomer.key]
            newcomer = None
        if newcomer is None or newcomer.label:
            newcomer = roster.add(tick)
            state.newcomer = newcomer.key

        def alike(person: Person) -> float:
            return float(window.embedding @ person.voice) if window and person.voice is not None else 0.0

        def promise(person: Person) -> float:
            return person.floor + 2 * alike(person) + 0.3 * 0.99 ** (tick - person.present_tick)

        in_view = {candidate.person.key for candidate in seen}
        others = [
            person
            for person in roster.persons.values()
            if person.label and person.key not in in_view
            if (tick - person.present_tick) * TICK_S <= self._settings.presence_s or alike(person) > RETURNING
        ]
        likeliest = sorted(others, key=promise, reverse=True)[:MOST_UNSEEN]
        return [*map(Candidate, likeliest), Candidate(newcomer, new=True)]

    def _weigh(self, candidates: list[Candidate], window: Window | None, tick: int) -> Floats:
        ears = self.state.ears
        match = self._voice_prints.nearest(window.embedding) if window else None
        absent = match and all(candidate.person.name != match.name for candidate in candidates)
        margin = match.margin if match and absent else -1
        rows: list[evidence.Row] = [{} for _ in candidates]
        evidence.add_prior(rows, candidates, self._compass, tick)
        evidence.add_memory(rows, candidates, ears, tick)
        evidence.add_lips(rows, candidates)
        evidence.add_mouth(rows, candidates, ears)
        evidence.add_direction(rows, candidates, ears, self._compass, tick)
        evidence.add_voice(rows, candidates, self.state.voices, self._voice_prints, margin)
        return evidence.table(rows)

    def _believe(self, candidates: list[Candidate], rows: Floats, tick: int) -> list[int]:
        """Moves the belief in each person on by a tick, and returns which candidates to report."""
        state = self.state
        any_speech = speech_evidence(rows, state.ears, state.spoke)
        if self._tap:
            self._tap(Weighing(candidates, rows, any_speech))
        possible = np.array([state.ears.speech is not None or c.track is not None for c in candidates])
        state.spoke = anyone_speaks(any_speech, self._fit) * bool(possible.any())
        weights = filter.scores(rows, self._fit) - 50 * ~possible[:, None]
        joint = filter.states(weights)
        given_speech = filter.marginals(joint)
        was_speaking = np.array([candidate.person.speaking for candidate in candidates])
        for person in state.roster.persons.values():
            person.speaking, person.floor = 0.0, person.floor * (1 - state.spoke)
        for candidate, belief in zip(candidates, (state.spoke * given_speech).tolist(), strict=True):
            candidate.person.speaking = belief
            candidate.person.floor += belief
            self._note(candidate, tick)
        return filter.choose(joint, candidates, was_speaking) if state.spoke >= 0.5 else []

    def _note(self, candidate: Candidate, tick: int) -> None:
        """Remembers that someone is here, and where."""
        person, lately = candidate.person, self.state.ears.lately
        if candidate.track:
            person.present_tick = tick
        if candidate.bearing:
            person.azimuth_deg, person.placed_tick = candidate.bearing.azimuth_deg, tick
            person.place = evidence.around(person.azimuth_deg, evidence.VOICE_SPREAD_DEG)
        if person.speaking < 0.5:
            return
        person.present_tick = person.spoke_tick = tick
        person.spoken_s += TICK_S
        if not candidate.bearing and lately is not None and np.ptp(lately) > 1:
            heard_deg = self._compass.peak_deg(evidence.own_direction(candidate, lately, self._compass, tick))
            step_deg = 90.0 if person.azimuth_deg is None else wrap_deg(heard_deg - person.azimuth_deg)
            person.azimuth_deg = heard_deg if abs(step_deg) > 15 else wrap_deg(heard_deg - 0.6 * step_deg)
            person.placed_tick = tick

    def _belief(self, candidate: Candidate, person: Person) -> Belief:
        track, bearing = candidate.track, candidate.bearing
        if bearing is None and person.azimuth_deg is not None:
            # Without a direction from sound, where someone was last seen says nothing of where they speak.
            heard = self.state.ears.lately is not None or person.speaking < filter.LEAST_SECOND
            bearing = Bearing(person.azimuth_deg) if heard and not track else None
        belief = Belief(person.label, person.name is not None, person.speaking, False, bearing=bearing)
        if track:
            belief.face, belief.box, belief.identify = track.face, track.box, track.doubtful
        return belief
