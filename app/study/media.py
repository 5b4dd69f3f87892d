"""Goes back to a finished recording's media, for what each person sounds and looks like."""

import contextlib
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np

from lookwho.configs.bag import Bag
from lookwho.configs.rig import Microphones
from lookwho.core.errors import BadInput
from lookwho.core.formats.labels import Span
from lookwho.core.formats.paths import is_bag
from lookwho.core.formats.results import SUMMARY, Summary
from lookwho.core.gallery.prints import spread
from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import BLOCK_SAMPLES, RATE_HZ, block_end_s, block_start_s
from lookwho.core.pipeline.job import sample
from lookwho.core.sight.picture import Picture
from lookwho.hardware.media.recording import Recording
from lookwho.hardware.media.run_recording import RECORDING
from lookwho.study.folder import SAME_LENGTH_S, Corrected
from lookwho.study.sightings import FacePlace
from lookwho.study.spans import alone, by_person, inside

PIECE_S, SHORTEST_PIECE_S = 2.0, 0.4
MOST_PIECES = 20  # of each person in each recording
MOST_PICTURES = 12
SURE = 0.8  # the confidence of a segment that is taken first
LONG_TURN_S = 2.0  # a shorter one is often a laugh, a cough or a noise


def recording_of(folder: Path, summary: Summary) -> Recording:
    """Raises `BadInput` if it is gone, or another has taken its place."""
    source = folder / RECORDING if (folder / RECORDING).is_file() else Path(summary.get("source") or "")
    audio = Path(summary["audio"]) if summary.get("audio") else None
    for path in filter(None, (source, audio)):
        if not (path.is_file() or (path.is_dir() and is_bag(path))):
            raise BadInput(f"{folder}: its recording {path} is missing")
    try:
        microphones = msgspec.convert(summary.get("rig", {}).get("microphones", {}), Microphones)
        bag = msgspec.convert(summary.get("rig", {}).get("bag", {}), Bag)
    except msgspec.ValidationError as error:
        raise BadInput(f"{folder / SUMMARY} has a rig that cannot be used: {error}") from error
    recording = Recording(source, microphones, audio, bag)
    changed = source.parent != folder and summary.get("source_sample") not in (None, sample(source))
    if changed and abs((recording.duration_s or 0) - summary.get("duration_s", 0)) > SAME_LENGTH_S:
        raise BadInput(f"{folder}: its recording {source} has changed since it was replayed")
    return recording


def speech_of(results: Corrected, recording: Recording, people: Sequence[str]) -> dict[str, list[Floats]]:
    """Pieces from all over the recording in which each speaks alone: the cleanest kind that there is."""
    segments, wanted = results.draft.segments, {}
    solo, sure = alone(segments), by_person(one for one in segments if one.confidence >= SURE)
    long = by_person(turn for turn in results.timeline.turns() if turn.duration_s >= LONG_TURN_S)
    for person in people:
        spans = solo.get(person, [])
        for better in (sure, long):
            kept = [part for span in spans for part in inside(span, better.get(person, []))]
            spans = kept if _pieces(kept) else spans
        wanted[person] = spread(_pieces(spans), MOST_PIECES)
    return _cut(recording, wanted)


def places_of(results: Corrected, person: str, most: int = MOST_PICTURES) -> list[FacePlace]:
    tracks = [face for face, owner in results.draft.faces.items() if owner == person]
    places = sorted(place for face in tracks for place in results.sightings.tracks.get(face, ()))
    return spread(places, most)


def pictures_at(recording: Recording, places: Sequence[FacePlace]) -> Iterator[tuple[Picture, Box]]:
    for place in places:
        with contextlib.closing(timed for timed in recording.timed_pictures(place.t)) as pictures:
            if found := next((timed for timed in pictures if timed.time_s > place.t - 0.02), None):
                yield found.picture, Box(*place.box)


def _pieces(spans: Sequence[Span]) -> list[Span]:
    starts = ((float(at_s), end_s) for start_s, end_s in spans for at_s in np.arange(start_s, end_s, PIECE_S))
    return [(at_s, min(at_s + PIECE_S, end_s)) for at_s, end_s in starts if end_s - at_s >= SHORTEST_PIECE_S]


def _cut(recording: Recording, wanted: Mapping[str, Sequence[Span]]) -> dict[str, list[Floats]]:
    """In one reading of the sound, of which no more than a piece is held."""
    coming = deque(sorted((span, person) for person, spans in wanted.items() for span in spans))
    blocks: deque[Floats] = deque(maxlen=round(PIECE_S * RATE_HZ / BLOCK_SAMPLES) + 2)
    speech = defaultdict(list)
    for sound in recording.sounds() if coming else ():
        blocks.append(np.zeros(BLOCK_SAMPLES, np.float32) if sound.samples is None else sound.samples.mean(0))
        while coming and coming[0][0][1] <= block_end_s(sound.tick):
            span, person = coming.popleft()
            first, last = (round((t - block_start_s(sound.tick + 1 - len(blocks))) * RATE_HZ) for t in span)
            speech[person].append(np.concatenate(blocks)[first:last])
        if not coming:
            break
    return dict(speech)
