"""Whole commands, each in a process of its own as a user starts it."""

import shutil
import statistics
from collections.abc import Callable

from lookwho.batch.replaying import gains_from_actors
from lookwho.bench.inputs import Bench, Footage
from lookwho.bench.meter import measure
from lookwho.core.errors import BadInput
from lookwho.core.formats.results import EVENTS
from lookwho.core.pipeline.job import Job
from lookwho.hardware.cast import PEOPLE_DIR
from lookwho.outputs.tables import Figures, Rows
from lookwho.people.enrolment import people_in

RECORDINGS = 20
LONG_MINUTES = 60
STARTS = 3


def replay(bench: Bench) -> Rows:
    clip = bench.clip()
    options = ("--workers 1", "", "--video", "--workers 1 --engine classic", "--workers 2")
    bench.setup(clip), bench.setup(clip, "classic")  # a gallery's prints are made once, and not timed
    replayed(bench, bench.lasting(clip, 2))  # nor are the files that are derived from the models
    return _against_first({words or "default": replayed(bench, clip, *words.split()) for words in options})


def workers(bench: Bench) -> Rows:
    clip, folder = bench.clip(), bench.fresh("set")
    folder.mkdir()
    for number in range(RECORDINGS):
        (folder / f"{number}{clip.path.suffix}").symlink_to(clip.path)
    replayed(bench, bench.lasting(clip, 2))
    whole = Footage(folder, clip.rig, RECORDINGS * clip.seconds)
    return _against_first({str(count): replayed(bench, whole, "--workers", count) for count in (1, 2)})


def long(bench: Bench) -> Rows:
    """A recording against one a tenth as long, both run as `replay` would run the long one."""
    clip, minutes = bench.clip(), bench.minutes or LONG_MINUTES
    replayed(bench, bench.lasting(clip, 2))
    clips = {f"{each:g} min": bench.lasting(clip, 60 * each) for each in (minutes / 10, minutes)}
    actors = gains_from_actors(Job(str(bench.lasting(clip, 60 * minutes).path), ""), None)
    rows = {name: replayed(bench, each, *("--workers", 2) * actors) for name, each in clips.items()}
    return _against_first(rows, "steady_s_per_s")


def startup(bench: Bench) -> Rows:
    """The median of a few starts, after one that fills the caches."""
    clip = bench.lasting(bench.clip(), 2)

    def first_event_s(*command: object) -> float:
        out = bench.fresh("out")
        awaited = out / clip.path.stem / EVENTS
        measured = measure(*command, clip.path, "--out", out, *bench.options(clip), awaited=awaited)
        return measured.first_s or measured.wall_s

    starts: dict[str, Callable[[], float]] = {
        "--help": lambda: measure("--help").wall_s,
        "first event of replay": lambda: first_event_s("replay"),
        "first event of live": lambda: first_event_s("live", "--source"),
    }
    first_event_s("replay")
    return {
        name: {"wall_s": statistics.median(start() for _ in range(STARTS))} for name, start in starts.items()
    }


def enrolment(bench: Bench) -> Rows:
    folder = bench.data / "people" if bench.data else PEOPLE_DIR
    if not folder.is_dir():
        raise BadInput(f"{folder}: no such folder")
    count = len(people_in(folder))
    measured = measure("enroll", "--from", folder, "--gallery", bench.fresh("gallery"), *bench.options())
    figures: Figures = {"wall_s": measured.wall_s, "s_per_person": measured.wall_s / count}
    return {f"{count} people": figures | {"memory_mb": measured.peak_mb}}


def replayed(bench: Bench, clip: Footage, *options: object) -> Figures:
    """Per second of the input. All but `steady`, which counts from the first event, include the start-up."""
    out = bench.fresh("out")
    awaited = None if clip.path.is_dir() else out / clip.path.stem / EVENTS
    measured = measure("replay", clip.path, "--out", out, *bench.options(clip), *options, awaited=awaited)
    shutil.rmtree(out)
    return {
        "input_s": clip.seconds,
        "cpu_s_per_s": measured.cpu_s / clip.seconds,
        "wall_s_per_s": measured.wall_s / clip.seconds,
        "steady_s_per_s": measured.first_s and (measured.wall_s - measured.first_s) / clip.seconds,
        "memory_mb": measured.peak_mb,
    }


def _against_first(rows: Rows, time: str = "wall_s_per_s") -> Rows:
    first = next(iter(rows.values()))

    def ratio(row: Figures, figure: str) -> float:
        return float(row[figure] or 0) / float(first[figure] or 1)

    return {
        name: row | {"speed_ratio": 1 / ratio(row, time), "memory_ratio": ratio(row, "memory_mb")}
        for name, row in rows.items()
    }
