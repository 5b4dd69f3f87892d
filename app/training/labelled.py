"""Recordings with their labels, rigs and strangers, as they lie in a folder."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from lookwho.configs.rig import Rig
from lookwho.core.errors import BadInput
from lookwho.core.formats.ava import AvaFace
from lookwho.core.formats.labels import Span
from lookwho.core.formats.results import EVENTS
from lookwho.core.formats.text import read_json
from lookwho.core.geometry import Box
from lookwho.core.messages.clock import FRAME_S, TICK_S
from lookwho.core.timeline.turns import Turn
from lookwho.hardware.media.folders import is_video, media_in
from lookwho.hardware.media.recording import Recording
from lookwho.loading import load_rig
from lookwho.scoring.pairing import paired, read_labels

log = logging.getLogger(__name__)

AVA_GAP_S = 0.5  # rows of one face that lie farther apart are not one turn


class Seen(NamedTuple):
    person: str
    box: Box


@dataclass(frozen=True, eq=False)
class Labelled:
    """A stretch of a recording in which every turn is labelled."""

    name: str
    path: Path
    rig: Rig
    span: Span
    turns: Sequence[Turn]
    hears_all: bool  # false with AVA labels alone, which say nothing of speech from out of view
    faces: dict[int, list[Seen]]  # by tick; empty without AVA labels or a truth file
    strangers: frozenset[str]

    def face_of(self, t_s: float, box: Box) -> str | None:
        x, y = box.centre
        around = [
            (box.overlap(drawn), person)
            for person, drawn in self.faces.get(tick_at(t_s), ())
            if 0 < x - drawn.x < drawn.width and 0 < y - drawn.y < drawn.height
        ]
        return max(around)[1] if around else None


class _Piece(msgspec.Struct):
    person: str
    start: float
    end: float
    centre: tuple[float, float]
    height: float


class _Truth(msgspec.Struct):
    """What training takes from the simulated room's NAME.truth.json."""

    strangers: list[str] = []
    faces: list[_Piece] = []


def tick_at(t_s: float) -> int:
    return math.floor(t_s / TICK_S) + 1


def speakers_by_tick(turns: Sequence[Turn]) -> defaultdict[int, set[str]]:
    speakers: defaultdict[int, set[str]] = defaultdict(set)
    for turn in turns:
        for tick in _ticks(turn.start_s, turn.end_s):
            speakers[tick].add(turn.person)
    return speakers


def read_labelled(folder: Path, rig: Rig | None = None) -> list[Labelled]:
    """`rig` is for recordings without a NAME.rig.toml, and goes before a rig.toml beside them."""
    labels, media = read_labels([folder]), _media(folder)
    turns, spans = paired(labels.turns, media), paired(labels.spans, media)
    faces = paired(labels.faces, media)
    if not turns and not faces:
        raise BadInput(f"{folder} holds no recording with the name of its labels")
    if bare := [name for name in media if name not in turns and name not in faces]:
        log.warning("passed over, for lack of labels: %r and %d more", bare[0], len(bare) - 1)
    return [
        stretch
        for name, path in media.items()
        if name in turns or name in faces
        for stretch in _stretches(
            name, path, _rig(path, rig), turns.get(name), faces.get(name, []), spans.get(name)
        )
    ]


def _media(folder: Path) -> dict[str, Path]:
    """By stem or, where stems clash, by relative path. A video goes before a sound file of its name."""
    found = [path for path in media_in(folder) if not path.with_name(EVENTS).exists()]
    found.sort(key=is_video)
    by_path = dict(sorted({path.relative_to(folder).with_suffix(""): path for path in found}.items()))
    uses = Counter(short.name for short in by_path)
    return {
        short.name if uses[short.name] == 1 else short.as_posix(): path for short, path in by_path.items()
    }


def _rig(path: Path, given: Rig | None) -> Rig:
    own, shared = path.with_suffix(".rig.toml"), path.with_name("rig.toml")
    return load_rig(own if own.exists() else given or (shared if shared.exists() else None))


def _stretches(
    name: str, path: Path, rig: Rig, turns: list[Turn] | None, boxes: list[AvaFace], spans: list[Span] | None
) -> Iterator[Labelled]:
    recording, truth = Recording(path, rig.microphones), _truth(path.with_suffix(".truth.json"))
    faces: defaultdict[int, dict[str, Seen]] = defaultdict(dict)
    for piece in truth.faces:
        (x, y), side = piece.centre, piece.height
        for tick in _ticks(piece.start, min(piece.end, recording.duration_s or 0)):
            faces[tick][piece.person] = Seen(piece.person, Box(x - side / 2, y - side / 2, side, side))
    spoken = _ava_turns(boxes)
    if boxes and (size := recording.picture_size()):
        people = _whose(spoken, turns or [])
        for box in boxes:
            person = people.get(box.entity, box.entity)
            faces[tick_at(box.time_s)][person] = Seen(person, box.box(size))
    rig = recording.rig or rig
    times_s = [box.time_s for box in boxes]
    whole = (0.0, math.inf) if turns is not None else (min(times_s), max(times_s))
    seen = {tick: list(people.values()) for tick, people in faces.items()}
    for start_s, end_s in spans or [whole]:
        own = [
            msgspec.structs.replace(turn, start_s=max(turn.start_s, start_s), end_s=min(turn.end_s, end_s))
            for turn in (spoken if turns is None else turns)
            if turn.start_s < end_s and turn.end_s > start_s
        ]
        if own and recording.duration_s and own[0].start_s >= recording.duration_s:
            raise BadInput(f"the labels of {path} begin at {own[0].start_s:g} s, after its end")
        yield Labelled(
            name, path, rig, (start_s, end_s), own, turns is not None, seen, frozenset(truth.strangers)
        )


def _truth(path: Path) -> _Truth:
    return read_json(path, _Truth, "a scene's truth") if path.exists() else _Truth()


def _ava_turns(boxes: Sequence[AvaFace]) -> list[Turn]:
    turns: list[Turn] = []
    rows = sorted(boxes, key=lambda box: (box.entity, box.time_s))
    for box, after in zip(rows, [*rows[1:], None], strict=False):
        if box.speaking:
            goes_on = after and after.entity == box.entity and after.time_s - box.time_s <= AVA_GAP_S
            joins = turns and turns[-1].person == box.entity and turns[-1].end_s == box.time_s
            start_s = turns.pop().start_s if joins else box.time_s
            end_s = after.time_s if after and goes_on else box.time_s + FRAME_S
            turns.append(Turn(box.entity, True, start_s, end_s, 1.0))
    return sorted(turns, key=lambda turn: turn.start_s)


def _whose(spoken: Sequence[Turn], turns: Sequence[Turn]) -> dict[str, str]:
    """For each AVA entity, the speaker of the RTTM file who most often speaks when it does."""
    speakers = speakers_by_tick(turns)
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for turn in spoken:
        votes[turn.person].update(
            name for tick in _ticks(turn.start_s, turn.end_s) for name in sorted(speakers[tick])
        )
    return {entity: own.most_common(1)[0][0] for entity, own in votes.items() if own}


def _ticks(start_s: float, end_s: float) -> range:
    """Those whose middle lies in a span."""
    return range(*(math.ceil(round(time_s / TICK_S + 0.5, 6)) for time_s in (start_s, end_s)))
