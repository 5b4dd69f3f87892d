"""The fusion stage of the neural engine: activity and identity, tick by tick."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lookwho.core.activity import speakers
from lookwho.core.activity.announce import Belief, announce
from lookwho.core.activity.delay import DelayFinder
from lookwho.core.activity.evidence import source
from lookwho.core.activity.links import cut_at_change, links, observe
from lookwho.core.activity.senses import Senses
from lookwho.core.gallery.names import is_guest
from lookwho.core.geometry import Bearing
from lookwho.core.identity.candidates import Candidate, Candidates
from lookwho.core.identity.catalogue import Catalogues
from lookwho.core.identity.intake import note_faces, segment_unit
from lookwho.core.identity.persons import Persons, Roster
from lookwho.core.identity.units import Unit
from lookwho.core.messages import codec
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import block_at, block_end_s
from lookwho.core.messages.fusion import GalleryChange, LastPass, Revision
from lookwho.core.messages.hearing import Hearing, Voice, VoiceSegment
from lookwho.core.messages.orders import Finish
from lookwho.core.messages.setup import Setup
from lookwho.core.models.trained import fit_of
from lookwho.core.parts import Inputs

HELD = 0.4  # of a face's `speaking`, from one tick to the next: a speaker's mouth rests between words


class Weighing(NamedTuple):
    """One tick's evidence, as training needs it."""

    candidates: list[Candidate]
    rows: Floats
    speech: Floats | None


class FusionStage:
    def __init__(self, setup: Setup, tap: Callable[[Weighing], None] | None = None) -> None:
        self._settings, self._tap = setup.settings.fusion, tap
        self._fit = fit_of("fusion", setup)
        self._senses = Senses(setup.rig)
        gallery = Catalogues(setup.enrolled, self._settings, self._fit["voice_centre"])
        self.persons = Persons(self._settings, gallery, Roster())
        self._reported_s = 0.0  # when a speaker was last reported
        self._speaking: dict[int, float] = {}  # by face
        self._stale = False  # there is news since the last revision

    def snapshot(self) -> bytes:
        return codec.encode((self.persons.roster, self._senses.delay_finder))

    def restore(self, snapshot: bytes) -> None:
        roster, self._senses.delay_finder = codec.decode(snapshot, tuple[Roster, DelayFinder])
        self.persons, self._stale = Persons(self._settings, self.persons.gallery, roster), True

    def step(self, inputs: Inputs) -> list[Message]:
        persons, senses = self.persons, self._senses
        for change in inputs.all(GalleryChange):
            persons.gallery = Catalogues(change.enrolled, self._settings, self._fit["voice_centre"])
            persons.rename(change.old, change.new)
            self._stale = True
        if inputs.one(Finish):
            self._take_speech(inputs.one(Voice))
            persons.last_pass(lambda observed: links(observed, senses.delay, self._fit["link"]))
            return [LastPass(inputs.tick, *self._changes())]
        senses.update(inputs)
        found = [seen for seen in senses.faces.values() if seen.report.tick == inputs.tick]
        self._stale |= note_faces(persons.roster.tracks, found)
        self._take_speech(inputs.one(Voice))
        if self._stale:
            persons.revise(block_end_s(inputs.tick))
        beliefs = self._believe(inputs)
        aliases, revision = self._changes() if self._stale else ((), None)
        return announce(inputs, beliefs, aliases, revision, trusts_direction=senses.direction_check.trusted)

    def _take_speech(self, voice: Voice | None) -> None:
        def unit_of(segment: VoiceSegment) -> Unit:
            observed = observe(segment, self._senses)
            linked = links(observed, self._senses.delay, self._fit["link"])
            return segment_unit(segment, observed, linked, self.persons.gallery.voices)

        if voice and voice.embedding is not None:
            end_s = round(block_end_s(voice.tick), 2)
            start_s = round(max(end_s - voice.span_s, 0), 2)
            self.persons.add_window(
                unit_of(VoiceSegment(start_s, end_s, None, voice.embedding, voice.span_s))
            )
            self._stale = True
        if voice and voice.settled_s:
            weights = self._fit["link"]
            parts = [cut_at_change(one, self._senses, weights) for one in voice.segments]
            self.persons.add_segments([unit_of(part) for cut in parts for part in cut], voice.settled_s)
            self._stale = True

    def _changes(self) -> tuple[tuple[tuple[str, str], ...], Revision]:
        aliases, self.persons.aliases, self._stale = tuple(self.persons.aliases), [], False
        return aliases, replace(self.persons.revision(), sound_delay_s=self._senses.delay.seconds)

    def _believe(self, inputs: Inputs) -> list[Belief]:
        persons, senses, hearing = self.persons, self._senses, inputs.one(Hearing)
        field = Candidates(persons, senses, self._settings.presence_s)
        faces = [candidate.face for candidate in field.all if candidate.face is not None]
        window_tick = block_at(field.window.end_s - 0.01) if field.window else -1
        places = np.array([one.place for one in field.all])
        rows = speakers.weigh([one.background for one in field.all], faces, places, senses, window_tick)
        heard = hearing is not None and hearing.speech is not None
        speech = speakers.speech_columns(rows, senses.history) if heard else None
        if self._tap:
            self._tap(Weighing(field.all, rows, speech))
        speaking, chosen = speakers.believe(rows, speech, self._fit)
        self._speaking = {
            face: max(float(speaking[index]), HELD * self._speaking.get(face, 0))
            for index, face in enumerate(faces)
        }
        speaking[: len(faces)] = [*self._speaking.values()]
        beliefs = [Belief(None, False, 0.0, False, face, senses.faces[face].box) for face in field.doubles]
        for index, candidate in enumerate(field.all):
            if (cluster := candidate.cluster) is None:
                continue
            if cluster.label is None and candidate.earns_label(speaks=index in chosen):
                persons.label(cluster)
                self._stale = True
            label, face = cluster.label, candidate.face
            belief = Belief(
                label, bool(label) and not is_guest(label or ""), speaking[index], index in chosen
            )
            belief.face, belief.box = face, None if face is None else senses.faces[face].box
            belief.bearing, belief.identify = candidate.bearing, candidate.doubtful
            if belief.speaks and label:
                self._describe(belief, candidate, field)
                belief.cues = speakers.cue_shares(rows, index, self._fit)
            if belief.speaks or candidate.present:
                beliefs.append(belief)
        return beliefs

    def _describe(self, belief: Belief, candidate: Candidate, field: Candidates) -> None:
        """Adds where an unseen speaker is heard, and how long their own speech has gone unreported."""
        tick = self._senses.history.tick
        if candidate.face is None:
            directions = self._senses.history.directions(tick - 2, tick)
            # Tilted toward where they should be, so that of two voices it peaks at theirs.
            tilted = np.log(source(directions) * np.sqrt(candidate.place))
            belief.bearing = Bearing(self._senses.compass.peak_deg(tilted)) if directions.any() else None
        now_s = block_end_s(tick - 1)
        if field.window and candidate.background.holds_floor and field.window.end_s > now_s:
            belief.unreported_s = max(now_s - max(field.window.start_s, self._reported_s), 0)
        self._reported_s = block_end_s(tick)
