"""Measures processes from outside: a command, with everything that it starts."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from lookwho.core.errors import Failure
from lookwho.outputs.tables import Figures

MB = 1e6
SAMPLE_S = 0.5  # reading a process's memory takes milliseconds


class Reading(NamedTuple):
    time_s: float  # `time.monotonic()`
    cpu_s: float
    memory_mb: float  # a page that several processes share counts once
    files_mb: float = 0.0


class Meter:
    """A process and its descendants. One that has ended keeps the CPU time that it was last seen with."""

    def __init__(self, pid: int) -> None:
        self._root = psutil.Process(pid)
        self._cpu_s: dict[psutil.Process, float] = {}

    def sample(self) -> Reading:
        time_s, memory, processes = time.monotonic(), 0, [self._root]
        with contextlib.suppress(psutil.Error):
            processes += self._root.children(recursive=True)
        for process in processes:
            with contextlib.suppress(psutil.Error):
                self._cpu_s[process] = sum(process.cpu_times()[:2])
                info = process.memory_full_info()
                memory += getattr(info, "pss", info.uss)
        return Reading(time_s, sum(self._cpu_s.values()), memory / MB)

    def has_ended(self) -> bool:
        """Without reaping the process, whose CPU time can then still be read."""
        return bool(self._root.status() == psutil.STATUS_ZOMBIE)


class Measured(NamedTuple):
    start_s: float
    samples: list[Reading]
    lines_s: list[float]  # when each line of output came
    first_s: float | None  # how long the awaited file took to have content

    @property
    def wall_s(self) -> float:
        return self.samples[-1].time_s - self.start_s

    @property
    def cpu_s(self) -> float:
        return self.samples[-1].cpu_s

    @property
    def peak_mb(self) -> float:
        return max(sample.memory_mb for sample in self.samples)

    def cores(self, start_s: float, end_s: float) -> float:
        times_s, cpu_s, *_ = zip(*self.samples, strict=True)
        return float(np.ptp(np.interp([start_s, end_s], times_s, cpu_s)) / (end_s - start_s))

    def within(self, start_s: float, end_s: float) -> list[Reading]:
        """At least one."""
        found = [sample for sample in self.samples if start_s <= sample.time_s <= end_s]
        return found or [min(self.samples, key=lambda sample: abs(sample.time_s - start_s))]


def measure(*arguments: object, awaited: Path | None = None, lines_s: list[float] | None = None) -> Measured:
    """Runs `lookwho` with a temporary folder of its own, whose size counts as `files_mb` with its log."""
    lines_s = [] if lines_s is None else lines_s
    command = [sys.executable, "-m", "lookwho", *map(str, arguments)]
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        Path(folder, "log").open("w+") as log,
    ):
        start_s, first_s, samples = time.monotonic(), None, list[Reading]()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=log, env=os.environ | {"TMPDIR": folder}
        ) as child:
            reader = threading.Thread(target=_time_lines, args=(child.stdout, lines_s), daemon=True)
            reader.start()
            meter = Meter(child.pid)
            try:
                while not meter.has_ended():
                    if not samples or time.monotonic() > samples[-1].time_s + SAMPLE_S:
                        samples.append(meter.sample()._replace(files_mb=_size_mb(Path(folder))))
                    is_awaited = first_s is None and awaited is not None
                    if is_awaited and awaited and awaited.exists() and awaited.stat().st_size:
                        first_s = time.monotonic() - start_s
                    time.sleep(0.01 if is_awaited or len(samples) < 4 else 0.05)
            except BaseException:
                child.send_signal(signal.SIGINT)
                raise
            samples.append(meter.sample())
            reader.join()
        if child.returncode:
            log.seek(0)
            cause = log.read().strip().rpartition("\n")[2].removeprefix("lookwho: ")
            raise Failure(f"`lookwho {arguments[0]}` ended with status {child.returncode}: {cause}")
    return Measured(start_s, samples, lines_s, first_s)


def percentiles(latencies_s: Sequence[float], name: str = "") -> Figures:
    if not len(latencies_s):
        return {}
    return {f"{name}p{rank}_ms": float(np.percentile(latencies_s, rank)) * 1000 for rank in (50, 95, 99)}


def _time_lines(lines: Iterable[bytes], times_s: list[float]) -> None:
    for _ in lines:
        times_s.append(time.monotonic())


def _size_mb(folder: Path) -> float:
    total = 0
    with contextlib.suppress(OSError):  # the files may be on their way out
        for path in folder.rglob("*"):
            total += path.lstat().st_size
    return total / MB
