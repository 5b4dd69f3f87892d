"""`lookwho replay`: recordings in, a folder of results for each out."""

import argparse
import contextlib
import functools
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from lookwho.commands.options import (
    add_run_options,
    add_speakers_option,
    add_transcribe_options,
    add_transcript_option,
    setup_from,
)
from lookwho.core.errors import BadInput, Failure
from lookwho.core.formats.paths import user_path

if TYPE_CHECKING:
    from lookwho.core.messages.setup import Setup
    from lookwho.core.pipeline.job import Job

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        nargs="+",
        type=user_path,
        metavar="PATH",
        help="video or sound files, ROS bags, folders, or list files",
    )
    add("--out", required=True, type=user_path, metavar="DIR", help="each recording gets a folder in it")
    add("--video", action="store_true", help="also write annotated.mp4, with boxes, names and sound")
    add("--report", action="store_true", help="also write report.html: the video, a timeline and talk time")
    add(
        "--audio",
        type=user_path,
        metavar="FILE",
        help="take the sound from this file; it starts with the video",
    )
    add("--again", action="store_true", help="in a data set, redo the finished recordings too")
    add("--workers", type=int, metavar="N", help="recordings at once; 1 starts no Ray (default: what pays)")
    add("--address", metavar="HOST:PORT", help="use this Ray cluster")
    add("--same-people", action="store_true", help="give a person one label over all the recordings")
    add_speakers_option(parser)
    add_transcribe_options(parser)
    add_transcript_option(parser)
    add_run_options(parser)


def run(args: argparse.Namespace) -> int:
    from lookwho.batch.plan import is_collection, plan, sparing

    if args.workers is not None and args.workers < 1:
        raise BadInput("--workers must be at least 1")
    if args.transcript and args.transcribe:
        raise BadInput("--transcript takes the place of --transcribe: give one of them")
    jobs = sparing(plan(args.paths, audio=args.audio, video=args.video, report=args.report), args.out)
    if len(jobs) > 1 or args.address or any(map(is_collection, args.paths)):
        if args.transcript:
            raise BadInput(
                "--transcript goes with one recording, named as a file and replayed on this machine"
            )
        return _replay_all(jobs, args)
    return _replay_one(jobs[0], args)


def _setup(args: argparse.Namespace) -> "Setup":
    setup = setup_from(args)
    if args.same_people and setup.settings.engine != "neural":
        raise BadInput("--same-people needs the neural engine")
    return setup


def _fetch_recogniser(setup: "Setup") -> None:
    """Once, and before any worker or progress bar."""
    from lookwho.words.weights import ensure_weights

    if setup.settings.words.transcribe:
        ensure_weights(setup.settings.words.model, setup.models_dir)


def _replay_one(job: "Job", args: argparse.Namespace) -> int:
    from lookwho.batch.replaying import gains_from_actors, run_job
    from lookwho.core.formats.results import read_summary
    from lookwho.core.pipeline.job import fingerprinted
    from lookwho.hardware.media.recording import Recording
    from lookwho.loading import load_rig
    from lookwho.outputs.terminal import print_talk, printable, progress_bar
    from lookwho.study.replays import conclude, prepared
    from lookwho.words.imported import read_wording

    # Refuses what is not media before any download.
    Recording(Path(job.source), audio=args.audio, bag=load_rig(args.rig).bag)
    wording = read_wording(args.transcript) if args.transcript else None
    setup = _setup(args)
    if not wording:
        _fetch_recogniser(setup)
    (job,) = fingerprinted([job], setup)
    if (ready := prepared(job, args.out, same_people=args.same_people)).problem:
        raise BadInput(ready.problem)
    with progress_bar(job.name) as progress:
        actors = gains_from_actors(job, args.workers)
        run_job(ready, setup, args.out, progress, two_cores=args.workers != 1, actors=actors, wording=wording)
    problems = conclude([job], args.out, setup, same_people=args.same_people)
    print_talk(read_summary(args.out / job.name), f"{job.name}: results in {args.out / job.name}")
    for line in problems:
        log.error(printable(line))
    return 1 if problems else 0


def _replay_all(jobs: "list[Job]", args: argparse.Namespace) -> int:
    from lookwho.batch.dataset import is_finished, overview, run_jobs
    from lookwho.core.pipeline.job import fingerprinted
    from lookwho.outputs.tables import table
    from lookwho.outputs.terminal import printable
    from lookwho.study.replays import conclude, prepared

    setup = _setup(args)
    jobs = fingerprinted(jobs, setup)
    finished = functools.partial(is_finished, out=args.out, transcribed=setup.settings.words.transcribe)
    left = [job for job in jobs if not job.problem and (args.again or not finished(job))]
    left = [prepared(job, args.out, same_people=args.same_people) for job in left]
    failed = {job.name: job.problem for job in (*jobs, *left) if job.problem}
    left = [job for job in left if not job.problem]
    if left and not args.address:
        _fetch_recogniser(setup)
    states = {job.name: "kept" for job in jobs} | {job.name: "left" for job in left}
    ended, cut_short = run_jobs(left, setup, args.out, workers=args.workers, address=args.address), None
    try:
        with contextlib.closing(ended):
            for job, failure in ended:
                states[job.name] = "done"
                failed |= {job.name: failure} if failure else {}
    except BadInput:
        raise
    except Failure as error:  # what was done still gets its table
        cut_short = error
    states |= dict.fromkeys(failed, "failed")
    whole = [job for job in jobs if states[job.name] in ("done", "kept")]
    problems = conclude(whole, args.out, setup, same_people=args.same_people)
    rows, unscored = overview(jobs, setup, args.out, states)
    print(f"{table('recording', rows)}\nResults are in {printable(str(args.out))}", flush=True)
    for line in (*problems, *unscored):
        log.error(printable(line))
    if failed:
        log.error("%d of %d recordings failed:", len(failed), len(jobs))
    for name in sorted(failed):
        log.error(printable(failed[name]))
    if cut_short:
        raise cut_short
    return 1 if failed or problems or unscored else 0
