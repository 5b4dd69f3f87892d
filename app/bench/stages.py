"""What each stage costs, in one process, as faces, microphones, pixels and people grow."""

import itertools
import time
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np
from msgspec.structs import replace

from lookwho.bench.inputs import Bench, Footage
from lookwho.bench.modes import STAGE_FIGURES
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.setup import Enrolled, Prints, Setup
from lookwho.core.pipeline.local import Pipeline
from lookwho.hardware.media.recording import Recording
from lookwho.outputs.tables import Figures, Rows

MAKERS = {
    "Sound": "decoding",
    "Frames": "decoding",
    "Poses": "decoding",
    "Hearing": "localiser",
    "Voice": "voice",
    "View": "camera",
    "Crops": "camera",
    "Glance": "camera",
    "Detections": "finder",
    "FaceReport": "tracker",
    "Focus": "fusion",
    "Verdict": "fusion",
}
WARM_TICKS = 4  # in which stages are built and models loaded
TURN_TICKS = 10


def stages(bench: Bench) -> Rows:
    clip = bench.clip()
    return costs({bench.bare_setup.settings.engine: (clip, bench.setup(clip))})


def faces(bench: Bench) -> Rows:
    clips = {str(count): bench.room(count, bench.height or 720) for count in (1, 2, 4, 8, 12, 16)}
    return costs({name: (clip, bench.setup(clip)) for name, clip in clips.items()})


def microphones(bench: Bench) -> Rows:
    clips = {str(count): bench.room(bench.faces or 5, None, count) for count in (2, 4, 6, 8)}
    return costs({name: (clip, bench.setup(clip)) for name, clip in clips.items()})


def sizes(bench: Bench) -> Rows:
    clips = {f"{height}p": bench.room(bench.faces or 5, height) for height in (360, 540, 720, 1080)}
    return costs({name: (clip, bench.setup(clip)) for name, clip in clips.items()})


def people(bench: Bench) -> Rows:
    clip = bench.clip()
    setup = bench.setup(clip)
    return costs({str(n): (clip, crowded(setup, n)) for n in (10, 30, 100, 1000, 10_000)}, against="30")


def costs(cases: Mapping[str, tuple[Footage, Setup]], against: str | None = None) -> Rows:
    """CPU time per tick. The cases take turns, so a change in the machine's speed meets them all."""
    runs = {name: _ticks(*case) for name, case in cases.items()}
    ticks: dict[str, list[tuple[Counter[str], int]]] = {name: [] for name in cases}
    while runs:
        for name, run in list(runs.items()):
            ticks[name] += (turn := list(itertools.islice(run, TURN_TICKS)))
            if not turn:
                del runs[name]
    totals_ms = {name: [sum(spent.values()) / 1e6 for spent, _ in own] for name, own in ticks.items()}
    rows: Rows = {}
    for name, own in ticks.items():
        row: Figures = {"faces": float(np.mean([count for _, count in own]))}
        row |= {f: float(np.mean([spent[f] for spent, _ in own])) / 1e6 for f in STAGE_FIGURES}
        tick_ms = float(np.mean(totals_ms[name]))
        row |= {"tick_ms": tick_ms, "p95_ms": float(np.percentile(totals_ms[name], 95))}
        row |= {"cores": tick_ms / 1000 / TICK_S}
        rows[name] = row | {"ratio": tick_ms / float(np.mean(totals_ms[against or next(iter(cases))]))}
    return rows


def _ticks(clip: Footage, setup: Setup) -> Iterator[tuple[Counter[str], int]]:
    """For each tick, nanoseconds by stage and the faces followed."""
    spent: Counter[str] = Counter()
    since = time.process_time_ns()

    def tap(message: Message) -> None:
        """A stage's messages are posted as soon as its step has ended."""
        nonlocal since
        before, since = since, time.process_time_ns()
        spent[f"{MAKERS[type(message).__name__]}_ms"] += since - before

    pipeline = Pipeline(setup, tap)
    for block in Recording(clip.path, setup.rig.microphones).blocks():
        verdict = pipeline.step(block)
        if verdict and verdict.tick > WARM_TICKS:
            yield spent.copy(), len(verdict.event.faces)
        spent.clear()
        since = time.process_time_ns()


def crowded(setup: Setup, count: int) -> Setup:
    """The gallery filled up to `count` people with made-up ones, whose prints have the real ones' shape."""
    random = np.random.default_rng(0)

    def filled(prints: Prints) -> Prints:
        extra = count - len(set(prints.owners))
        if extra <= 0 or not prints.owners:
            return prints
        own = prints.owners.count(prints.owners[0])
        rows = np.tile(prints.rows[:own], (extra, 1))
        if setup.settings.engine == "neural":
            rows = random.permuted(rows, axis=1)
        else:  # each column has a meaning and a range of its own
            rows *= random.uniform(0.5, 1.5, rows.shape).astype(np.float32)
        owners = (f"person {n}" for n in range(extra) for _ in range(own))
        return Prints((*prints.owners, *owners), np.concatenate([prints.rows, rows]))

    return replace(setup, enrolled=Enrolled(filled(setup.enrolled.faces), filled(setup.enrolled.voices)))
