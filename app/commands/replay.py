"""`lookwho replay`: recordings in, a folder of results for each out."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from lookwho.commands.options import add_run_options, setup_from
from lookwho.core.errors import Failure
from lookwho.core.setup import Setup

if TYPE_CHECKING:
    from lookwho.batch import Job

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="video or sound files, or folders of them")
    add("--out", required=True, type=Path, metavar="DIR", help="each recording gets a folder in it")
    add("--video", action="store_true", help="also write annotated.mp4, with boxes, names and sound")
    add(
        "--audio",
        type=Path,
        metavar="FILE",
        help="take the sound from this file, which starts with the video",
    )
    add_run_options(parser)


def run(args: argparse.Namespace) -> int:
    from lookwho.batch import plan
    from lookwho.display import printable
    from lookwho.hardware.media.recording import Recording

    jobs = plan(args.paths, audio=args.audio, video=args.video)
    if len(jobs) == 1:
        Recording(Path(jobs[0].source), audio=args.audio)  # refuse what is not media before any download
        _replay(jobs[0], setup_from(args), args.out, jobs[0].name)
        return 0
    setup, failures = setup_from(args), []
    for number, job in enumerate(jobs, 1):
        try:
            _replay(job, setup, args.out, f"{job.name} ({number} of {len(jobs)})")
        except Failure as error:
            failures.append(str(error) if job.source in str(error) else f"{job.source}: {error}")
    if failures:
        log.error("%d of %d recordings failed:", len(failures), len(jobs))
    for failure in failures:
        log.error(printable(failure))
    return 1 if failures else 0


def _replay(job: "Job", setup: Setup, out: Path, label: str) -> None:
    from lookwho.batch import run_job
    from lookwho.display import print_talk, progress_bar

    with progress_bar(label) as progress:
        summary = run_job(job, setup, out, progress)
    print_talk(summary, f"{job.name}: results in {out / job.name}")
