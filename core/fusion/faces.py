"""Whose face each track is."""

import msgspec

from lookwho.core.fusion.bearings import Compass
from lookwho.core.fusion.catalogue import Catalogue
from lookwho.core.fusion.roster import Person, Roster
from lookwho.core.geometry import Box, wrap_deg
from lookwho.core.messages.arrays import Floats, unit
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.sight import FaceReport, View
from lookwho.core.parts import Inputs

SEEN_BEFORE = 0.45  # the cosine between two sightings of one face
SOMEONE_ELSE = 0.2  # below this a good new embedding is of another person than the track's earlier ones
DOUBT = 0.12  # a match this close to its threshold deserves more looks before a guest is declared
PATIENCE_LOOKS = 4
SILENT_TICKS = 5  # a track outlives its tracker's reports by this long
SAME_PLACE_DEG = 12.0
SAME_PLACE_S = 4.0


class Track(msgspec.Struct):
    face: int
    person: int
    first_tick: int
    reported_tick: int = 0
    box: Box | None = None
    look: Floats | None = None  # the sum of its embeddings, weighted by quality
    looks_taken: int = 0
    margin: float = -1.0  # of its best match in the gallery
    doubtful: bool = True
    # What `evidence` remembers of the mouth.
    lips: float = 0.0
    in_step: float = 0.0
    motion: float = 0.0
    idle_motion: float = 0.0
    rest_motion: float | None = None


class Faces:
    def __init__(
        self, tracks: dict[int, Track], roster: Roster, gallery: Catalogue, compass: Compass
    ) -> None:
        self._tracks, self._roster, self._gallery, self._compass = tracks, roster, gallery, compass

    def update(self, inputs: Inputs) -> list[tuple[Track, Person]]:
        """The faces in view, with whose they are. No person has two."""
        view = inputs.one(View)
        for face, track in list(self._tracks.items()):
            if (view and face not in view.faces) or inputs.tick - track.reported_tick > SILENT_TICKS:
                self._end(track)
        reports = inputs.all(FaceReport)
        for report in reports:
            if report.face not in self._tracks and report.box:
                self._tracks[report.face] = Track(report.face, self._roster.add(inputs.tick).key, inputs.tick)
            if report.face in self._tracks:
                self._tracks[report.face].box = report.box
                self._tracks[report.face].reported_tick = inputs.tick
        for report in reports:
            if report.embedding is not None and report.box:
                self._identify(self._tracks[report.face], unit(report.embedding.ravel()), report.quality)
        visible: dict[int, tuple[Track, Person]] = {}
        for track in sorted(self._tracks.values(), key=lambda track: (-track.margin, track.face)):
            if track.box:
                person = self._owner(track)
                if person.key in visible:
                    person = self._disown(track)
                visible[person.key] = track, person
        return sorted(visible.values(), key=lambda pair: pair[0].face)

    def _identify(self, track: Track, embedding: Floats, quality: float) -> None:
        if track.look is not None and quality > 0.5 and unit(track.look) @ embedding < SOMEONE_ELSE:
            self._disown(track)
            track.look, track.looks_taken = None, 0
        weighted = embedding * max(quality, 0.05)
        track.look = weighted if track.look is None else track.look + weighted
        track.looks_taken += 1
        look = unit(track.look)
        match = self._gallery.nearest(look)
        track.margin = match.margin if match else -1.0
        person = self._owner(track)
        earlier, likeness = self._seen_before(look, track)
        if match and match.margin >= 0 and self._has_best_claim(track, match.name):
            if person.name not in (None, match.name):
                person = self._disown(track)
            voice = None if person.label else self._voice_from(track)
            person = self._roster.give_name(person, match.name, by_voice=False)
            if voice and voice is not person and (voice.named_by_voice or not voice.name):
                self._roster.merge(voice, person)
        elif earlier and likeness >= SEEN_BEFORE and person.name is None:
            person = self._roster.merge(person, earlier)
        track.doubtful = (
            track.looks_taken < PATIENCE_LOOKS
            and person.label is None
            and max(track.margin, likeness - SEEN_BEFORE) > -DOUBT - 0.3 * max(0.6 - quality, 0)
        )
        if not track.doubtful:
            person = self.settle(track, person)
        person.see(track.face, look)

    def settle(self, track: Track, person: Person) -> Person:
        """Gives a face that matches nobody a label: that of a voice just heard from there, or a new one."""
        if person.label:
            return person
        if (voice := self._voice_from(track)) is None:
            self._roster.make_guest(person)
            return person
        if self._gallery.print_of(voice.name) is not None:  # that person has another face
            self._roster.take_name_back(voice)
        return self._roster.merge(person, voice)

    def _voice_from(self, track: Track) -> Person | None:
        """Someone known only by their voice, which has just come from where this face is."""
        bearing = self._compass.of_face(track.box) if track.box else None
        for other in self._roster.persons.values():
            if (
                bearing
                and other.label
                and not other.looks
                and other.azimuth_deg is not None
                and abs(wrap_deg(other.azimuth_deg - bearing.azimuth_deg)) < SAME_PLACE_DEG
                and (track.reported_tick - other.placed_tick) * TICK_S < SAME_PLACE_S
                and other.key not in self._in_view()
            ):
                return other
        return None

    def _seen_before(self, look: Floats, track: Track) -> tuple[Person | None, float]:
        """The most alike of those who are not in view. Only a later arrival gives up its label."""
        own, in_view = self._owner(track), self._in_view()
        likeness = [
            (person, max(float(earlier @ look) for earlier in person.looks.values()))
            for person in self._roster.persons.values()
            if person.looks and person.label and person.key not in in_view and person.key < own.key
        ]
        return max(likeness, key=lambda pair: pair[1], default=(None, -1.0))

    def _has_best_claim(self, track: Track, name: str) -> bool:
        rivals = (other for other in self._tracks.values() if other is not track and other.box)
        return all(other.margin < track.margin for other in rivals if self._owner(other).name == name)

    def _in_view(self) -> set[int]:
        return {self._owner(track).key for track in self._tracks.values() if track.box}

    def _owner(self, track: Track) -> Person:
        person = self._roster.find(track.person) or self._roster.add(track.reported_tick)
        track.person = person.key
        return person

    def _disown(self, track: Track) -> Person:
        """Parts a track from a person whose face it proved not to be."""
        self._forget_if_nobody(self._owner(track))
        track.person, track.doubtful = self._roster.add(track.reported_tick).key, True
        return self._owner(track)

    def _end(self, track: Track) -> None:
        self._forget_if_nobody(self._owner(track))
        del self._tracks[track.face]

    def _forget_if_nobody(self, person: Person) -> None:
        if person.label is None:
            del self._roster.persons[person.key]
