"""Replay as jobs: which recordings there are, where each one's results go, and the work on one of them."""

import contextlib
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lookwho.core.errors import BadInput
from lookwho.core.gallery.names import name_key
from lookwho.core.messages.base import Record
from lookwho.core.messages.fusion import Verdict
from lookwho.core.messages.inputs import Frames, Sound
from lookwho.core.pipeline import Pipeline
from lookwho.core.results import EVENTS, VIDEO, Results, Summary
from lookwho.core.setup import Setup
from lookwho.hardware.media.folders import media_in
from lookwho.hardware.media.recording import Recording

Progress = Callable[[float, float | None], None]  # seconds done, and the recording's length if known


class Job(Record, frozen=True):
    """One recording. It can travel to a worker as a message does."""

    source: str
    name: str  # of its folder of results
    audio: str | None = None
    video: bool = False  # also write the annotated copy


class Step(NamedTuple):
    sound: Sound
    frames: Frames
    verdict: Verdict | None


def steps(recording: Recording, setup: Setup) -> Iterator[Step]:
    """The one loop that both `lookwho replay` and `lookwho.replay` run."""
    pipeline = Pipeline(setup)
    for block in recording.blocks():
        yield Step(*block, pipeline.step(block))


def run_job(job: Job, setup: Setup, out: Path, progress: Progress | None = None) -> Summary:
    recording = Recording(Path(job.source), setup.rig.microphones, Path(job.audio) if job.audio else None)
    size = recording.picture_size()
    with Results(out / job.name, setup, job.source) as results, contextlib.ExitStack() as stack:
        results.extra |= {"audio": job.audio, "picture_size": size, "warnings": recording.warnings}
        video = None
        if job.video:
            from lookwho.annotate import AnnotatedVideo

            video = stack.enter_context(AnnotatedVideo(results.working / VIDEO, size))
        for sound, frames, verdict in steps(recording, setup):
            if verdict:
                results.add(verdict)
            if video:
                video.add(sound, frames, verdict.event if verdict else None, recording.end_s)
            if verdict and progress:
                progress(verdict.event.t, recording.duration_s)
        results.extra["duration_s"] = round(recording.end_s or 0, 3)
    return results.summary


def plan(paths: Sequence[Path], *, audio: Path | None = None, video: bool = False) -> list[Job]:
    """A job for each file named, and for each recording in the folders named."""
    paths = [_absolute(path) for path in paths]
    sources = list(dict.fromkeys(source for path in paths for source in _recordings(path)))
    if audio and len(sources) > 1:
        raise BadInput(f"--audio goes with one recording, but there are {len(sources)}")
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    names = _names([source.relative_to(root) for source in sources])
    sound = str(_absolute(audio)) if audio else None
    return [Job(str(source), name, sound, video) for source, name in zip(sources, names, strict=True)]


def _absolute(path: Path) -> Path:
    """Keeps the name of a link, which is the name that the user knows."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _recordings(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = [each for each in media_in(path) if each.name != VIDEO or not each.with_name(EVENTS).exists()]
    if not found:
        raise BadInput(f"{path} holds no video or sound files")
    return found


def _names(paths: list[Path]) -> list[str]:
    """The stem; where stems clash, the relative path, with its suffix if need be; as a last resort a number.

    Names that differ only in case clash too, as they do on many drives.
    """
    bare = [path.with_suffix("") if path.stem.strip(".") else path for path in paths]
    choices = [[short.name, str(short), str(path)] for short, path in zip(bare, paths, strict=True)]
    while True:
        uses = Counter(name_key(left[0]) for left in choices)
        clashing = [(index, left) for index, left in enumerate(choices) if uses[name_key(left[0])] > 1]
        if not clashing:
            return [left[0] for left in choices]
        for index, left in clashing:
            left[:] = left[1:] or [f"{left[0]}-{index + 1}"]
