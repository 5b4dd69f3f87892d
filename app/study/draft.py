"""A timeline while corrections are made to it: it turns labels into anchors, and anchors into labels."""

import copy
import itertools
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from lookwho.core.formats.labels import Span
from lookwho.core.gallery.names import guest_number, is_guest, name_key
from lookwho.core.messages.fusion import Revision, Segment
from lookwho.core.timeline.timeline import Timeline
from lookwho.study.corrections import Anchor, Correction, Relabelling, Statement
from lookwho.study.sightings import Sightings
from lookwho.study.spans import alone, by_person, length_s, outside, shared_s, union

SAME = 0.98  # two sets of spans that share this much are the same speech
WHOLE = 0.8  # a label with this much of its speech in an anchor is that person throughout
MOST = 0.5
ANCHOR_SPANS = 20  # enough to find a guest again


class Draft:
    def __init__(self, found: Timeline, sightings: Sightings, labels: Mapping[str, str]) -> None:
        """`labels` replace those that were found, all at once."""
        self.segments, self.faces = found.segments(), found.faces()
        self.labels = {label: label for label in self.people()}  # what each that was found is now
        self.created: dict[str, str] = {}  # likewise for each guest whom a correction has made, by a key
        self._found, self._sightings, self._given = found, sightings, labels
        self._stated: list[tuple[Span, set[str]]] = []  # with those whose pauses may be bridged there
        self._rename(labels)

    def fork(self) -> "Draft":
        """Changes replace the fields' values, so none need be copied."""
        return copy.copy(self)

    def people(self) -> list[str]:
        return list(dict.fromkeys([*(one.person for one in self.segments), *self.faces.values()]))

    def spelling(self, label: str) -> str | None:
        return next((person for person in self.people() if name_key(person) == name_key(label)), None)

    def whole(self, label: str) -> Anchor:
        """All that is the label's now."""
        tracks = [self._sightings.tracks.get(face) for face, person in self.faces.items() if person == label]
        faces = tuple(places[len(places) // 2] for places in tracks if places)
        return Anchor(speech=tuple(by_person(self.segments).get(label, ())), faces=faces)

    def anchor(self, label: str) -> Anchor:
        """Enough to find the person again."""
        if not is_guest(label):
            return Anchor(name=label)
        whole = self.whole(label)
        speech = sorted(alone(self.segments).get(label, whole.speech), key=lambda span: span[0] - span[1])
        return Anchor(
            None, tuple(sorted(speech[:ANCHOR_SPANS])), whole.faces[:ANCHOR_SPANS], guest_number(label)
        )

    def apply(self, correction: Correction) -> bool:
        """False if it no longer fits. Then the draft may be half changed."""
        key = f"{zlib.crc32(msgspec.json.encode(correction)):08x}"
        for change in correction.relabellings:
            if not self._relabel(change, self._label_of(change.to, key)):
                return False
        # What is stated of a span holds even if its guest is found nowhere else any more.
        people = [self._label_of(one, key) or self._new_guest(one, key) for one in correction.people]
        self._state(correction.statements, people)
        return True

    def timeline(self) -> Timeline:
        """A pause that a user has stated must not be bridged, so then the others are filled in instead."""
        timeline = self._timeline(self.segments, self._found.bridge_s)
        if not self._stated:
            return timeline
        closed = {
            person: union([*own, *(span for span, others in self._stated if person not in others)])
            for person, own in by_person(self.segments).items()
        }
        ids = itertools.count(-1, -1)
        pauses = [
            Segment(next(ids), *span, turn.person, turn.confidence)
            for turn in timeline.turns()
            for span in outside((turn.start_s, turn.end_s), closed[turn.person])
        ]
        return self._timeline([*self.segments, *pauses], 0.0)

    def _timeline(self, segments: list[Segment], bridge_s: float) -> Timeline:
        timeline = Timeline(bridge_s)
        timeline.revise(Revision(tuple(segments), faces=tuple(self.faces.items())))
        timeline.final = self._found.final
        return timeline

    def _label_of(self, anchor: Anchor, key: str) -> str | None:
        if anchor.name:
            return self.spelling(anchor.name) or anchor.name
        if anchor.speech:
            spoken = by_person(self.segments)
            shares = {one: shared_s(anchor.speech, own) for one, own in spoken.items()}
            # Of two who cover it alike, one only talks over the other.
            best = max(shares, key=lambda one: (round(shares[one], 2), -length_s(spoken[one])), default=None)
            return best if best and shares[best] > MOST * length_s(anchor.speech) else None
        if anchor.faces:
            owners = Counter(self.faces[face] for face in self._tracks(anchor))
            return max(owners, key=owners.__getitem__, default=None)
        return self._new_guest(anchor, key)

    def _new_guest(self, anchor: Anchor, key: str) -> str:
        key, used = f"{key}/{anchor.number}", {*self.people(), *self.created.values()}
        free = (label for n in itertools.count(anchor.number) if (label := f"guest-{n}") not in used)
        self.created = self.created | {key: self._given.get(key) or next(free)}
        return self.created[key]

    def _tracks(self, anchor: Anchor) -> set[int]:
        tracks = map(self._sightings.track_at, anchor.faces)
        return {face for face in tracks if face is not None and face in self.faces}

    def _relabel(self, change: Relabelling, new: str | None) -> bool:
        """A rerun may have split the person, or joined them with another. They get their own speech back."""
        speech, tracks = union(change.who.speech), self._tracks(change.who)
        spoken, solo = by_person(self.segments), alone(self.segments)
        labels = [one for one, own in spoken.items() if _are_same(own, speech)]
        if labels:
            solo = {}
        labels += [one for one, own in solo.items() if shared_s(own, speech) >= WHOLE * length_s(own)]
        labels += [self.faces[face] for face in tracks if not speech or self.faces[face] not in spoken]
        strays = {
            one.id
            for one in self.segments
            if all(
                shared_s([(one.start_s, one.end_s)], spans) > MOST * (one.end_s - one.start_s)
                for spans in (speech, solo.get(one.person, []))
            )
        }
        if new is None or not (labels or strays or tracks):
            return False
        if change.to.name and new in labels:  # their own name, spelt anew
            new = change.to.name
        self._rename(dict.fromkeys(labels, new))
        self.segments = [replace(one, person=new) if one.id in strays else one for one in self.segments]
        self.faces = self.faces | dict.fromkeys(tracks, new)
        return True

    def _rename(self, new: Mapping[str, str]) -> None:
        self.segments = [
            replace(one, person=new[one.person]) if one.person in new else one for one in self.segments
        ]
        self.faces = {face: new.get(person, person) for face, person in self.faces.items()}
        self.labels = {found: new.get(now, now) for found, now in self.labels.items()}
        self.created = {key: new.get(now, now) for key, now in self.created.items()}
        self._stated = [(span, {new.get(one, one) for one in others}) for span, others in self._stated]

    def _state(self, statements: Sequence[Statement], people: Sequence[str]) -> None:
        stated = [((one.start_s, one.end_s), {people[n] for n in one.others}) for one in statements]
        silent = {one: union(span for span, others in stated if one not in others) for one in self.people()}
        ids, segments = itertools.count(max((one.id for one in self.segments), default=0) + 1), []
        for one in self.segments:
            left = outside((one.start_s, one.end_s), silent[one.person])
            if left == [(one.start_s, one.end_s)]:
                segments.append(one)
            else:
                segments += [replace(one, id=next(ids), start_s=a, end_s=b) for a, b in left]
        said = defaultdict(list)
        for statement in statements:
            for n in statement.speakers:
                said[people[n]].append((statement.start_s, statement.end_s))
        segments += [Segment(next(ids), *span, one, 1.0) for one, own in said.items() for span in union(own)]
        self.segments = sorted(segments, key=lambda one: one.start_s)
        self._stated = self._stated + stated


def _are_same(some: Sequence[Span], spans: Sequence[Span]) -> bool:
    return shared_s(some, spans) >= SAME * max(length_s(some), length_s(spans))
