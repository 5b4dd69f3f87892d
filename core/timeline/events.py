"""Between events and the timeline: segments made of events, and events told again with hindsight."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from lookwho.core.gallery.names import is_guest
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.fusion import Event, Face, Revision, Segment, Speaker
from lookwho.core.timeline.timeline import Timeline
from lookwho.core.timeline.turns import Turn, resolve

LONGEST_SEGMENT_S = 30.0
IDS_PER_TICK = 1000  # an id is made from its tick, so that a restarted stage repeats none


class EventSegmenter:
    """A segment grows for as long as each event names its person with the same face."""

    def __init__(self) -> None:
        self._growing: dict[tuple[str, int | None], Segment] = {}
        self._faces: set[tuple[int, str]] = set()

    def add(self, event: Event) -> Revision:
        before, self._growing = self._growing, {}
        start_s = round(event.t - TICK_S, 3)
        for number, speaker in enumerate(event.speakers, round(event.t / TICK_S) * IDS_PER_TICK):
            key, since_s = (speaker.person, speaker.face), round(start_s - speaker.unreported_s, 3)
            segment = Segment(number, since_s, event.t, speaker.person, speaker.confidence, speaker.face)
            last = before.get(key)
            if last and last.end_s == since_s and event.t - last.start_s <= LONGEST_SEGMENT_S:
                change = TICK_S / (event.t - last.start_s) * (speaker.confidence - last.confidence)
                segment = replace(last, end_s=event.t, confidence=last.confidence + change)
            self._growing[key] = segment
        told, self._faces = self._faces, {(face.id, face.person) for face in event.faces if face.person}
        return Revision(tuple(self._growing.values()), faces=tuple(sorted(self._faces - told)))


def timeline_of(events: Iterable[Event], aliases: Mapping[str, str] | None = None) -> Timeline:
    """For a run that kept none. A guest who proved to be someone else was that person all along."""
    timeline, segmenter, aliases = Timeline(), EventSegmenter(), aliases or {}
    for event in events:
        revision = segmenter.add(event)
        segments = tuple(replace(one, person=resolve(one.person, aliases)) for one in revision.segments)
        faces = tuple((face, person and resolve(person, aliases)) for face, person in revision.faces)
        timeline.revise(Revision(segments, faces=faces))
    return timeline


def turns_of(events: Iterable[Event], aliases: Mapping[str, str] | None = None) -> list[Turn]:
    return timeline_of(events, aliases).turns()


def with_hindsight(events: Iterable[Event], timeline: Timeline) -> Iterator[Event]:
    """The events' boxes and directions, with the timeline's speakers and names."""
    persons, aliases = timeline.faces(), timeline.aliases()
    coming_turns, coming_segments = deque(timeline.turns()), deque(timeline.segments())
    turns: list[Turn] = []
    tracks: dict[str, int | None] = {}  # the face of each person's latest segment
    for event in events:
        middle_s = event.t - TICK_S / 2
        while coming_turns and coming_turns[0].start_s <= middle_s:
            turns.append(coming_turns.popleft())
        while coming_segments and coming_segments[0].start_s <= middle_s:
            segment = coming_segments.popleft()
            tracks[segment.person] = segment.face
        turns = [turn for turn in turns if turn.end_s > middle_s]
        faces = tuple(_named(face, persons.get(face.id)) for face in event.faces)
        heard = {resolve(one.person, aliases): one.azimuth_deg for one in event.speakers}
        if len(heard) == len(turns) == 1:  # one voice has one direction, whoever it was taken for
            heard = dict.fromkeys([turns[0].person], *heard.values())
        speakers = (_speaker(turn, tracks.get(turn.person), faces, heard.get(turn.person)) for turn in turns)
        yield Event(event.t, tuple(speakers), faces)


def _named(face: Face, person: str | None) -> Face:
    return replace(face, person=person, known=person is not None and not is_guest(person))


def _speaker(turn: Turn, track: int | None, faces: tuple[Face, ...], heard_deg: float | None) -> Speaker:
    """A segment may outlast the track that it began on."""
    own = [face for face in faces if face.id == track] or [f for f in faces if f.person == turn.person]
    face, azimuth_deg = (own[0].id, own[0].azimuth_deg) if own else (None, heard_deg)
    return Speaker(turn.person, turn.known, face, azimuth_deg, turn.confidence)
