"""What goes before and after a replay, on the machine that keeps the results."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from lookwho.core.errors import Failure
from lookwho.core.messages.setup import Setup
from lookwho.core.pipeline.job import Job
from lookwho.outputs.finished import pictured_files
from lookwho.study.drawing import draw_again, draw_outdated
from lookwho.study.folder import bring_up_to_date
from lookwho.study.same_people import share_labels


def prepared(job: Job, out: Path, *, same_people: bool) -> Job:
    """Saves the edits of earlier results. Where labels will change after the run, drawing waits for that."""
    try:
        waits = bring_up_to_date(out / job.name) or same_people
    except Failure as error:
        return replace(job, problem=f"{error}; it is not replayed, so that nothing is lost")
    return replace(job, video=False, report=False) if waits else job


def conclude(jobs: Sequence[Job], out: Path, setup: Setup, *, same_people: bool) -> list[str]:
    """For jobs that are finished: shares labels, applies corrections, and draws. Returns what went wrong."""
    problems = share_labels([out / job.name for job in jobs], out, setup) if same_people else []
    for job in jobs:
        folder = out / job.name
        try:
            bring_up_to_date(folder, warn=True)
            if missing := [name for name in pictured_files(job) if not (folder / name).exists()]:
                draw_again(folder, missing)
            draw_outdated(folder)
        except Failure as error:
            problems.append(str(error))
    return problems
