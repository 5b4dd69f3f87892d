"""The whole graph, as `lookwho live` runs it: at its pace, starved of CPU, and for a long time."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lookwho.actors.run import LiveRun
from lookwho.bench.inputs import Bench, Footage
from lookwho.bench.meter import Measured, measure, percentiles
from lookwho.core.errors import Failure
from lookwho.core.formats.results import EVENTS, Summary, read_events, read_summary
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import TICK_S
from lookwho.core.pipeline.machine import cores
from lookwho.hardware.devices.choice import sources_for
from lookwho.outputs.tables import Figures, Rows

SOAK_MINUTES = 45
SOAK_WINDOWS = 9
HOGS_PER_CORE = 16
RECOVERY_S = 2.0
# Waits to be told until when to spin, so it ends by itself whatever becomes of its parent.
_HOG = "import os, time\nuntil = float(os.read(0, 32) or 0)\nwhile time.monotonic() < until: pass"


class Watched(NamedTuple):
    measured: Measured
    summary: Summary
    origin_s: float  # `time.monotonic()` at the input's time zero
    times_s: Floats  # of the events
    latencies_s: Floats
    faces: Floats

    def between(self, start_s: float, end_s: float) -> Figures:
        """In the input's time."""
        inside = (self.times_s > start_s) & (self.times_s <= end_s)
        span = self.origin_s + start_s, self.origin_s + end_s
        return {
            "faces": float(self.faces[inside].mean()) if inside.any() else None,
            "cores": self.measured.cores(*span),
            "memory_mb": max(sample.memory_mb for sample in self.measured.within(*span)),
            **percentiles(self.latencies_s[inside].tolist()),
        }

    def losses(self) -> Figures:
        actors = self.summary["actors"].values()
        return {
            "dropped_frames": self.summary["dropped_frames"],
            "dropped_audio_s": self.summary["dropped_audio_s"],
            "shed": sum(actor["shed"] for actor in actors),
            "restarts": sum(actor["restarts"] for actor in actors),
        }


def live(bench: Bench) -> Rows:
    if bench.input or bench.faces or bench.height:
        clips = {
            bench.input.name if bench.input else _named(bench.faces or 5, bench.height or 720): bench.clip()
        }
    else:
        clips = {_named(*case): bench.room(*case) for case in ((5, 720), (12, 1080))}
    watched = {name: (watch(bench, clip), clip.seconds) for name, clip in clips.items()}
    return {name: run.between(0, seconds) | run.losses() for name, (run, seconds) in watched.items()}


def graph(bench: Bench) -> Rows:
    """Flat out; then live, with busy processes taking the cores for a while."""
    clip = bench.lasting(bench.clip(), bench.seconds)
    setup = bench.setup(clip)
    with LiveRun(setup, sources_for(setup.rig, clip.path), lossless=True) as run:
        start_s = time.monotonic()
        rate_hz = sum(1 for _ in run) / (time.monotonic() - start_s)
    from_s, to_s = 0.4 * clip.seconds, 0.6 * clip.seconds
    lines_s: list[float] = []
    with _starving(lines_s, from_s, to_s):
        watched = watch(bench, clip, lines_s)
    return {
        "flat out": {"rate_hz": rate_hz, "times_live": rate_hz * TICK_S},
        "live": watched.between(0, from_s),
        "starved": watched.between(from_s, to_s) | {"cores": None},  # the meter starves too
        "afterwards": watched.between(to_s + min(RECOVERY_S, clip.seconds / 10), clip.seconds),
        "whole run": watched.losses(),
    }


def soak(bench: Bench) -> Rows:
    """Memory is compared with the second window's, when all that is loaded late has been."""
    seconds = 60 * (bench.minutes or SOAK_MINUTES)
    watched = watch(bench, bench.lasting(bench.clip(visits=True), seconds))
    rows: Rows = {}
    memory_mb: list[float] = []
    for start_s in np.arange(SOAK_WINDOWS) * seconds / SOAK_WINDOWS:
        end_s = start_s + seconds / SOAK_WINDOWS
        samples = watched.measured.within(watched.origin_s + start_s, watched.origin_s + end_s)
        memory_mb.append(max(sample.memory_mb for sample in samples))
        rows[f"to {end_s / 60:.3g} min"] = watched.between(start_s, end_s) | {
            "memory_ratio": memory_mb[-1] / memory_mb[1] if start_s else None,
            "files_mb": max(sample.files_mb for sample in samples),
        }
    return rows | {"whole run": watched.losses()}


def watch(bench: Bench, clip: Footage, lines_s: list[float] | None = None) -> Watched:
    bench.setup(clip)  # makes the gallery's prints
    out = bench.fresh("out")
    measured = measure(
        "live", "--source", clip.path, "--json", "--out", out, *bench.options(clip), lines_s=lines_s
    )
    summary = read_summary(out / clip.path.stem)
    events = [(event.t, len(event.faces)) for event in read_events(out / clip.path.stem / EVENTS)]
    if len(events) != len(measured.lines_s) or summary.get("latency_p95_s") is None:
        raise Failure("the live run did not print one line for each event")
    times_s, faces = np.array(events).T
    # Only the run knows when its time began, but it states one percentile of its latency, and that fixes it.
    late_s = np.array(measured.lines_s) - times_s
    origin_s = float(np.percentile(late_s, 95, method="inverted_cdf")) - summary["latency_p95_s"]
    return Watched(measured, summary, origin_s, times_s, late_s - origin_s, faces)


@contextlib.contextmanager
def _starving(lines_s: list[float], from_s: float, to_s: float) -> Iterator[None]:
    """Takes the cores for that part of a run, which begins with its first line."""
    over = threading.Event()

    def starve() -> None:
        while not lines_s and not over.wait(0.05):
            pass
        if lines_s and not over.wait(lines_s[0] + from_s - time.monotonic()):
            os.write(start, f"{lines_s[0] + to_s:<31.3f}\n".encode() * len(hogs))

    waiting, start = os.pipe()
    hogs = [
        subprocess.Popen([sys.executable, "-ISc", _HOG], stdin=waiting)
        for _ in range(HOGS_PER_CORE * cores())
    ]
    thread = threading.Thread(target=starve)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
        os.close(waiting)
        os.close(start)
        for hog in hogs:
            hog.kill()
            hog.wait()


def _named(faces: int, height: int) -> str:
    return f"{faces} faces, {height}p"
