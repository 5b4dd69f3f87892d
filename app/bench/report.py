"""A run's figures as JSON and as a picture, and against an earlier run's."""

import math
import platform
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
import psutil
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lookwho.bench.modes import MODES, STAGE_FIGURES
from lookwho.core.errors import BadInput
from lookwho.core.formats.text import read_json, replacing
from lookwho.outputs.tables import Rows
from lookwho.outputs.terminal import printable

TOLERANCE = 0.25
# By the end of a figure's name, the change for the worse under which it may be noise. Negative where more
# is better.
NOISE = {
    "rate_hz": -1.0,
    "speed_ratio": -0.05,
    "reached": -0.05,
    "near": -0.05,
    "right_per_step": -0.02,
    "p50_ms": 2.0,
    "p95_ms": 5.0,
    "p99_ms": math.inf,  # a single tick decides it
    "_ms": 1.0,
    "memory_mb": 20.0,
    "files_mb": 5.0,
    "cores": 0.03,
    "_per_s": 0.005,
    "wall_s": 0.1,
    "s_per_person": 0.1,
    "dropped_frames": 4.0,
    "dropped_audio_s": 0.1,
    "restarts": 0.5,
    "delay_p50_s": 0.1,
    "delay_p90_s": 0.1,
    "_deg": 1.0,
}
# They follow from other figures, describe other systems, or are taken under a deliberate overload.
UNJUDGED = ("mb_per_s", "rival_", "at_2x", "graph starved", "graph whole run")
COLOURS = "#b8b8b8", "#0072b2", "#56b4e9", "#009e73", "#f0e442", "#d55e00", "#cc79a7"
CHARTS_IN_A_ROW = 3


class BenchReport(msgspec.Struct):
    format: Literal[1]
    version: str
    machine: str
    options: dict[str, str]
    tables: dict[str, Rows]


def new_report(options: dict[str, str]) -> BenchReport:
    memory_gb = psutil.virtual_memory().total / 1e9
    machine = f"{platform.system()} {platform.machine()}, {psutil.cpu_count()} cores, {memory_gb:.0f} GB"
    return BenchReport(1, metadata.version("lookwho"), machine, options, {})


def read_report(path: Path) -> BenchReport:
    return read_json(path, BenchReport, "a bench.json of this version of lookwho")


def write_report(report: BenchReport, folder: Path) -> None:
    with replacing(folder / "bench.json") as path:
        path.write_bytes(msgspec.json.format(msgspec.json.encode(report)) + b"\n")
    with replacing(folder / "bench.png") as path:
        _drawn(report).savefig(path, dpi=100)


def regressions(old: BenchReport, new: BenchReport) -> Rows:
    """The figures that are worse by more than the tolerance, and by more than their noise."""
    before, now = dict(_flat(old)), dict(_flat(new))
    if not (shared := [name for name in now if name in before]):
        raise BadInput("the two runs have no figure in common: give both the same modes")
    rows: Rows = {}
    for name in shared:
        noise = next((noise for ending, noise in NOISE.items() if name.endswith(ending)), math.inf)
        better, worse = (now[name], before[name])[:: 1 if noise < 0 else -1]
        judged = not any(part in name for part in UNJUDGED)
        if judged and worse - better > max(abs(noise), TOLERANCE * better):
            rows[name] = {"before": before[name], "now": now[name]}
    return rows


def _flat(report: BenchReport) -> Iterator[tuple[str, float]]:
    for mode, rows in report.tables.items():
        for case, row in rows.items():
            for figure, value in row.items():
                if isinstance(value, int | float):
                    yield f"{mode} {case}: {figure}", value


def _drawn(report: BenchReport) -> Figure:
    charts = [(mode, figures) for mode in report.tables for figures in MODES[mode].charts]
    columns, lines = min(len(charts), CHARTS_IN_A_ROW), math.ceil(len(charts) / CHARTS_IN_A_ROW)
    figure = Figure(figsize=(5.4 * columns, 3.6 * lines + 0.4), layout="constrained")
    figure.suptitle(f"lookwho {report.version} on {report.machine}", fontsize=10)
    for index, (mode, figures) in enumerate(charts, 1):
        axes = figure.add_subplot(lines, columns, index)
        axes.set_title(mode, loc="left", fontweight="bold")
        _bars(axes, report.tables[mode], figures)
    return figure


def _bars(axes: Axes, rows: Mapping[str, Mapping[str, object]], figures: tuple[str, ...]) -> None:
    """Stages are stacked, as they add up. Other figures stand side by side."""
    cases = [case for case, row in rows.items() if any(row.get(figure) is not None for figure in figures)]
    values = np.array([[rows[case].get(figure) for case in cases] for figure in figures], float)
    values, places = np.nan_to_num(values, posinf=0), np.arange(len(cases))
    stacked = figures == STAGE_FIGURES
    height = 0.8 if stacked else 0.8 / len(figures)
    for index, figure in enumerate(figures):
        shift, left = (0.0, values[:index].sum(axis=0)) if stacked else ((index + 0.5) * height - 0.4, 0)
        colour, label = COLOURS[index + (not stacked)], figure.removesuffix("_ms").replace("_", " ")
        axes.barh(places + shift, values[index], height, left, color=colour, label=label)
    axes.set_yticks(places, [printable(case)[:40] for case in cases], parse_math=False)
    axes.set_ylim(max(len(cases), 3) - 0.5, -0.5)
    if not stacked and (shown := values[values > 0]).size and shown.max() > 200 * shown.min():
        axes.set_xscale("log")
    axes.spines[["top", "right"]].set_visible(False)
    if len(figures) == 1:
        axes.set_xlabel(figures[0].replace("_", " "))
    else:
        axes.set_xlabel("CPU ms per tick" if stacked else figures[0].rpartition("_")[2])
        axes.legend(fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
