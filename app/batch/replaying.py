"""The work on one recording, in this process or, for a long one, across the actors."""

import contextlib
import logging
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

import psutil

from lookwho.core.errors import BadInput, Failure
from lookwho.core.formats.results import Results, Summary
from lookwho.core.messages.fusion import Verdict
from lookwho.core.messages.inputs import Sound
from lookwho.core.messages.setup import Setup
from lookwho.core.pipeline.job import Job, sample
from lookwho.core.pipeline.local import run_blocks
from lookwho.core.pipeline.machine import cores
from lookwho.core.timeline.timeline import Timeline
from lookwho.hardware.media.recording import Recording
from lookwho.outputs.finished import Progress, draw, pictured_files
from lookwho.words.choice import replay_transcriber
from lookwho.words.stored import earlier_wording, keeping_words
from lookwho.words.transcript import Wording

log = logging.getLogger(__name__)

LONG_S = 300  # a shorter video does not win back the actors' start
WORKER_BYTES = 800 << 20  # about twice what one takes


class Step(NamedTuple):
    sound: Sound
    verdict: Verdict | None


def steps(
    recording: Recording, setup: Setup, timeline: Timeline, *, two_cores: bool = True
) -> Generator[Step, None, None]:
    """The one loop that both `lookwho replay` and `lookwho.replay` run. It fills in `timeline`."""
    stepped = run_blocks(recording.fitted(setup), recording.messages(), timeline, two_cores=two_cores)
    with contextlib.closing(stepped):
        for (sound, *_), verdict in stepped:
            assert isinstance(sound, Sound)
            yield Step(sound, verdict)


def steps_on_actors(
    recording: Recording, setup: Setup, timeline: Timeline, address: str | None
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
    done = -1
    actors_log.addFilter(is_new)
    try:
        with LiveRun(setup, sources, address=address, lossless=True, timeline=timeline) as run:
            verdicts = iter(run)
            for sound in recording.sounds():
                yield Step(sound, next(verdicts) if sound.tick else None)
                done = sound.tick
            next(verdicts, None)  # waits for the last pass
    except Failure as error:
        if isinstance(error, BadInput):
            raise
        log.warning("%s: going on in one process", error)
        # The events are the same either way, so those already given need only be passed over.
        yield from (step for step in steps(recording, setup, timeline) if step.sound.tick > done)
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
    wording: Wording | None = None,
) -> Summary:
    """`wording` is the user's own transcript, which takes the recogniser's place."""
    setup, source = job.fitted(setup), job.path_of(job.source)
    audio = job.path_of(job.audio) if job.audio else None
    recording = Recording(source, setup.rig.microphones, audio, setup.rig.bag)
    size = recording.picture_size()
    setup = recording.fitted(setup)
    transcriber = None if wording else replay_transcriber(setup, all_cores=two_cores)
    with Results(out / job.name, setup, job.source) as results:
        results.extra |= {"audio": job.audio, "picture_size": size, "warnings": recording.warnings}
        results.extra |= {"source_sample": sample(source), "fingerprint": job.fingerprint}
        if actors:
            made = steps_on_actors(recording, setup, results.timeline, address)
        else:
            made = steps(recording, setup, results.timeline, two_cores=two_cores)
        words = transcriber.wording if transcriber else lambda: wording or earlier_wording(results)
        with keeping_words(results, words), contextlib.closing(made):
            for sound, verdict in made:
                if verdict:
                    results.add(verdict)
                if transcriber:
                    transcriber.hear(sound)
                if verdict and progress:
                    progress(verdict.event.t, recording.duration_s)
            if transcriber:
                transcriber.finish()
        results.extra["duration_s"] = round(recording.end_s or 0, 3)
        if files := pictured_files(job):
            draw(files, recording, results.working, job.name, results.timeline, progress)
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
