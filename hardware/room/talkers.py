"""Talkers' clips: one folder per person, each clip with its speech spans in a JSON file beside it."""

import functools
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from lookwho.core.errors import BadInput
from lookwho.core.formats.text import read_json
from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.clock import FRAME_S, RATE_HZ
from lookwho.hardware.media.folders import is_video, media_in, subfolders
from lookwho.hardware.media.recording import Recording
from lookwho.hardware.media.samples import read_sound

PORTRAIT_PX = 256
FACE_SHARE = 0.5  # a clip is square, with the face at its centre and this share of its height
SHORTEST_PHRASE_S = 0.3


@dataclass(frozen=True)
class Phrase:
    """A stretch of a clip."""

    path: Path
    start_s: float
    end_s: float

    @property
    def seconds(self) -> float:
        return self.end_s - self.start_s


@dataclass(frozen=True)
class Talker:
    name: str
    phrases: tuple[Phrase, ...]
    rests: tuple[Phrase, ...] = ()  # the face while silent; none for a talker who is only heard


class _Spans(msgspec.Struct):
    speech: list[tuple[float, float]]


def read_talkers(folder: Path, *, from_s: float = 0.0) -> list[Talker]:
    """One talker per sub-folder. Speech before `from_s` of each clip is left out, to be enrolled from."""
    people = subfolders(folder) if folder.is_dir() else []
    talkers = [talker for person in people if (talker := _read_talker(person, from_s)).phrases]
    if not talkers:
        raise BadInput(f"{folder} holds no talkers: it needs one sub-folder of clips with speech per person")
    return talkers


def clips_in(folder: Path) -> list[Path]:
    return media_in(folder) if folder.is_dir() else []


def _read_talker(folder: Path, from_s: float) -> Talker:
    phrases, rests = [], []
    spans = {path: found for path in clips_in(folder) if (found := speech_spans(path))}
    filmed = {path: found for path, found in spans.items() if is_video(path)}
    for path, found in (filmed or spans).items():
        phrases += [Phrase(path, max(start, from_s), end) for start, end in found]
        if filmed:  # lips part a little before the first sound
            rests.append(Phrase(path, 0.0, min(max(found[0][0] - 0.2, FRAME_S), 2.0)))
    longest = sorted(rests, key=lambda rest: -rest.seconds)[:3]
    return Talker(folder.name, tuple(p for p in phrases if p.seconds >= SHORTEST_PHRASE_S), tuple(longest))


def speech_spans(path: Path) -> list[tuple[float, float]]:
    """From the JSON file beside a clip or, without one, by loudness."""
    labels = path.with_suffix(".json")
    if not labels.exists():
        return loud_spans(read_samples(path))
    return sorted(read_json(labels, _Spans, 'in the form {"speech": [[start_s, end_s], ...]}').speech)


def loud_spans(samples: Floats) -> list[tuple[float, float]]:
    """Where a clean recording is loud, with pauses under a quarter of a second bridged."""
    step_s, step = 0.02, RATE_HZ // 50
    power = np.square(samples[: len(samples) // step * step]).reshape(-1, step).mean(axis=1)
    if not power.any():
        return []
    floor, peak = np.percentile(power, [5, 99])
    loud = np.flatnonzero(power > max(peak / 300, min(floor * 8, peak / 10)))
    runs = np.split(loud, np.flatnonzero(np.diff(loud) * step_s > 0.25) + 1)
    return [(int(run[0]) * step_s, int(run[-1] + 1) * step_s) for run in runs if len(run) >= 5]


read_samples = functools.lru_cache(maxsize=64)(read_sound)


def read_portraits(phrase: Phrase) -> list[Image]:
    """The central square of the picture, every `FRAME_S` from the phrase's start to its end."""
    portraits: list[Image] = []
    count = max(round(phrase.seconds / FRAME_S), 1)
    for picture, time_s in Recording(phrase.path).timed_pictures(phrase.start_s):
        due = min(round((time_s - phrase.start_s) / FRAME_S) + 1, count) - len(portraits)
        if due > 0:
            (width, height), side = picture.size, min(picture.size)
            square = Box((width - side) / 2, (height - side) / 2, side, side)
            portraits += [picture.cut(square, (PORTRAIT_PX, PORTRAIT_PX), colour=True)] * due
        if len(portraits) == count:
            break
    if not portraits:
        raise BadInput(f"{phrase.path} has no picture at {phrase.start_s:.1f} s")
    return portraits
