"""The work on one recording, in this process or, for a long one, across the actors."""

import contextlib
import logging
from collections.abc import Callable, Generator
from pathlib import Path
from typing import NamedTuple

import psutil

from lookwho.core.errors import BadInput, Failure
from lookwho.core.formats.results import VIDEO, Results, Summary
from lookwho.core.messages.fusion import Verdict
from lookwho.core.messages.inputs import Frames, Sound
from lookwho.core.messages.setup import Setup
from lookwho.core.pipeline.job import Job, sample
from lookwho.core.pipeline.local import run_blocks
from lookwho.core.pipeline.machine import cores
from lookwho.hardware.media.recording import Recording

log = logging.getLogger(__name__)

LONG_S = 300  # a shorter video does not win back the actors' start
WORKER_BYTES = 800 << 20  # about twice what one takes

Progress = Callable[[float, float | None], None]  # seconds done, and the recording's length if known


class Step(NamedTuple):
    sound: Sound
    frames: Frames
    verdict: Verdict | None


def steps(recording: Recording, setup: Setup, *, two_cores: bool = True) -> Generator[Step, None, None]:
    """The one loop that both `lookwho replay` and `lookwho.replay` run."""
    stepped = run_blocks(recording.fitted(setup), recording.messages(), two_cores=two_cores)
    with contextlib.closing(stepped):
        for (sound, frames, *_), verdict in stepped:
            assert isinstance(sound, Sound) and isinstance(frames, Frames)
            yield Step(sound, frames, verdict)


def steps_on_actors(
    recording: Recording, setup: Setup, address: str | None, *, pictures: bool
) -> Generator[Step, None, None]:
    """The same steps, with the stages and faces in processes of their own."""
    from lookwho.actors.run import LiveRun
    from lookwho.actors.run import log as actors_log
    from lookwho.hardware.devices.choice import sources_for

    def is_new(record: logging.LogRecord) -> bool:
        """Keeps the actors' warnings for the summary."""
        if new := record.getMessage() not in recording.warnings:
            recording.warnings.append(record.getMessage())
        return new

    sources = sources_for(setup.rig, recording.source, Path(recording.audio) if recording.audio else None)
    blocks = recording.blocks() if pictures else ((s, Frames(s.tick, ())) for s in recording.sounds())
    done = -1
    actors_log.addFilter(is_new)
    try:
        with LiveRun(setup, sources, address=address, lossless=True) as run:
            verdicts = iter(run)
            for sound, frames in blocks:
                yield Step(sound, frames, next(verdicts) if sound.tick else None)
                done = sound.tick
    except Failure as error:
        if isinstance(error, BadInput):
            raise
        log.warning("%s: going on in one process", error)
        # The events are the same either way, so those already given need only be passed over.
        yield from (step for step in steps(recording, setup) if step.sound.tick > done)
    finally:
        actors_log.removeFilter(is_new)


def run_job(
    job: Job,
    setup: Setup,
    out: Path,
    progress: Progress | None = None,
    *,
    two_cores: bool = False,
    actors: bool = False,
    address: str | None = None,
) -> Summary:
    setup, source = job.fitted(setup), job.path_of(job.source)
    recording = Recording(source, setup.rig.microphones, job.path_of(job.audio) if job.audio else None)
    size = recording.picture_size()
    setup = recording.fitted(setup)
    with Results(out / job.name, setup, job.source) as results, contextlib.ExitStack() as stack:
        results.extra |= {"audio": job.audio, "picture_size": size, "warnings": recording.warnings}
        results.extra |= {"source_sample": sample(source), "fingerprint": job.fingerprint}
        video = report = None
        if job.video:
            from lookwho.outputs.video import AnnotatedVideo

            video = stack.enter_context(AnnotatedVideo(results.working / VIDEO, size))
        if job.report:
            from lookwho.outputs.report.page import ReportPage

            report = stack.enter_context(ReportPage(results.working, job.name, size))
        if actors:
            made = steps_on_actors(recording, setup, address, pictures=job.video or job.report)
        else:
            made = steps(recording, setup, two_cores=two_cores)
        for sound, frames, verdict in stack.enter_context(contextlib.closing(made)):
            if verdict:
                results.add(verdict)
            if video:
                video.add(sound, frames, verdict.event if verdict else None, recording.end_s)
            if report:
                report.add(sound, frames, verdict, recording.end_s)
            if verdict and progress:
                progress(verdict.event.t, recording.duration_s)
        results.extra["duration_s"] = round(recording.end_s or 0, 3)
        results.extra["warnings"] = [job.told(warning) for warning in recording.warnings]
    return results.summary


def gains_from_actors(job: Job, workers: int | None) -> bool:
    """`workers` is the user's choice, if any. Sound alone has too little work to share out."""
    if workers is not None:
        return workers > 1
    try:
        recording = Recording(Path(job.source))
    except (Failure, OSError):
        return False  # running it says why
    # One process already uses two cores.
    return recording.has_picture and (recording.duration_s or 0) >= LONG_S and default_workers() > 3


def default_workers() -> int:
    """What this machine's cores and free memory allow."""
    return max(1, min(cores(), int(psutil.virtual_memory().available) // WORKER_BYTES))
