"""Short clips of one labelled face, from talkers' clips or from recordings. Pictures are read on demand."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from lookwho.core.formats.labels import Span
from lookwho.core.gallery.sample import CROP_PX
from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.clock import BLOCK_FRAMES, FRAME_S, RATE_HZ, TICK_S, block_start_s, frame_times_s
from lookwho.core.messages.sight import FaceReport
from lookwho.core.parts import FaceDetector
from lookwho.core.sight.picture import Picture
from lookwho.core.timeline.turns import resolve
from lookwho.hardware.media.recording import Recording
from lookwho.hardware.media.samples import read_pictures, read_sound
from lookwho.hardware.room.talkers import speech_spans
from lookwho.papers.stefanov.hmm_training import labels_from_speech
from lookwho.people.picking import main_faces
from lookwho.training.labelled import speakers_by_tick
from lookwho.training.tapping import Tapped, aliases_of

MIN_FRAMES, MAX_FRAMES = 25, 200
SOURCE_S = 30  # clips from one such stretch of a file are never split between training and test
SEARCH_HZ = 2
STEADY_SEARCHES = 5  # a box is the median of so many
MIN_AGREEMENT = 0.7  # of the ticks in which a face was said to speak, to take it for that speaker's
MIN_SPOKEN_TICKS = 8
GREY_PX = 168
GREY_FACE = Box(28, 28, 112, 112)  # where the face is in a grey frame


@dataclass(frozen=True, eq=False)
class FaceClip:
    person: str
    path: Path
    start_s: float
    boxes: Sequence[Box]  # one per FRAME_S
    mono: Floats  # empty without sound
    speech: Sequence[Span]  # this person's, from the clip's start

    @property
    def source(self) -> str:
        return f"{self.path} {self.start_s // SOURCE_S}"

    @property
    def speaking(self) -> NDArray[np.bool_]:
        return labels_from_speech(self.speech, len(self.boxes))

    def grey(self) -> list[Image]:
        return self.cut(GREY_PX / GREY_FACE.side, GREY_PX, colour=False)

    def cut(self, scale: float, side_px: int, *, colour: bool) -> list[Image]:
        pairs = zip(self.boxes, self._pictures(), strict=False)
        return [picture.cut(box.square(scale), (side_px, side_px), colour=colour) for box, picture in pairs]

    def _pictures(self) -> Iterator[Picture]:
        """The very frames that the stages would see."""
        tick, skipped = divmod(round((self.start_s - block_start_s(0)) / FRAME_S), BLOCK_FRAMES)
        pictures = (picture for block in Recording(self.path).frames(tick) for picture in block.pictures)
        return islice(pictures, skipped, None)


class ColourCrops(Sequence[Image]):
    """A clip's crops as the gallery keeps them. A minute of them is 300 MB, so only the latest stay."""

    def __init__(self, clip: FaceClip) -> None:
        self._clip = clip

    def __len__(self) -> int:
        return len(self._clip.boxes)

    def __getitem__(self, index: Any) -> Any:
        return _colour_crops(self._clip)[index]


@functools.lru_cache(maxsize=1)
def _colour_crops(clip: FaceClip) -> list[Image]:
    crops = clip.cut(2, CROP_PX, colour=True)
    return crops + crops[-1:] * (len(clip.boxes) - len(crops))


def talker_clips(person: str, path: Path, detector: FaceDetector) -> Iterator[FaceClip]:
    """Wherever the picture shows one face."""
    found = [(time_s, main_faces(picture, detector)) for picture, time_s in read_pictures(path, SEARCH_HZ)]
    mono, speech = read_sound(path), speech_spans(path)
    end_s = Recording(path).duration_s or math.inf
    for single, group in groupby(found, lambda pair: len(pair[1]) == 1):
        if single:
            times_s, boxes = zip(*((time_s, faces[0].box) for time_s, faces in group), strict=True)
            steady = median_filter(np.array(boxes), (STEADY_SEARCHES, 1), mode="mirror")
            span = times_s[0], min(times_s[-1] + 1 / SEARCH_HZ, end_s)
            yield from _clips(person, path, span, times_s, steady, mono, speech)


def recording_clips(tapped: Tapped, mono: Floats) -> Iterator[FaceClip]:
    """Each tracked face whose person is known, for as long as it is tracked without a break."""
    labelled, people = tapped.labelled, _people(tapped)
    tracks: defaultdict[tuple[int, str], dict[int, Box]] = defaultdict(dict)
    for inputs in tapped.ticks[1:]:
        for report in inputs.all(FaceReport):
            if report.box and (person := people.get((inputs.tick, report.face))):
                tracks[report.face, person][inputs.tick] = report.box
    for (_, person), track in tracks.items():
        speech = [(turn.start_s, turn.end_s) for turn in labelled.turns if turn.person == person]
        for _, group in groupby(enumerate(track), lambda pair: pair[1] - pair[0]):
            ticks = [tick for _, tick in group]
            times_s, boxes = [frame_times_s(tick)[-1] for tick in ticks], np.array([track[t] for t in ticks])
            yield from _clips(person, labelled.path, (times_s[0], times_s[-1]), times_s, boxes, mono, speech)


def _people(tapped: Tapped) -> dict[tuple[int, int], str | None]:
    """Whose each face is, by tick and id: as labelled or else, with turns alone, by when it speaks."""
    faces = [(verdict.tick, face) for verdict in tapped.verdicts for face in verdict.event.faces]
    if tapped.labelled.faces:
        return {
            (tick, f.id): tapped.labelled.face_of((tick - 0.5) * TICK_S, Box(*f.box)) for tick, f in faces
        }
    speakers, aliases = speakers_by_tick(tapped.labelled.turns), aliases_of(tapped.verdicts)
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    spoken: Counter[str] = Counter()
    for tick, face in faces:
        if face.person and face.speaking > 0.5 and speakers[tick]:
            votes[resolve(face.person, aliases)].update(sorted(speakers[tick]))
            spoken[resolve(face.person, aliases)] += 1
    best = {guest: own.most_common(1)[0] for guest, own in votes.items() if spoken[guest] >= MIN_SPOKEN_TICKS}
    names = {guest: name for guest, (name, count) in best.items() if count >= MIN_AGREEMENT * spoken[guest]}
    return {(tick, face.id): names.get(resolve(face.person or "", aliases)) for tick, face in faces}


def _clips(
    person: str,
    path: Path,
    span: Span,
    times_s: Sequence[float],
    boxes: Floats,
    mono: Floats,
    speech: Sequence[Span],
) -> Iterator[FaceClip]:
    last_s = min(span[1], len(mono) / RATE_HZ or math.inf)
    frames = np.arange(math.ceil(span[0] / FRAME_S - 1e-6), math.floor(last_s / FRAME_S + 1e-6))
    if len(frames) < MIN_FRAMES:
        return
    for piece in np.array_split(frames * FRAME_S, math.ceil(len(frames) / MAX_FRAMES)):
        start_s, end_s = float(piece[0]), float(piece[-1]) + FRAME_S
        between = np.column_stack([np.interp(piece, times_s, column) for column in boxes.T])
        own = [
            (max(a, start_s) - start_s, min(b, end_s) - start_s)
            for a, b in speech
            if a < end_s and b > start_s
        ]
        sound = mono[round(start_s * RATE_HZ) : round(end_s * RATE_HZ)]
        yield FaceClip(person, path, start_s, [Box(*box) for box in between.tolist()], sound, own)
