"""Rows of figures as a table for the terminal."""

import math
from collections.abc import Mapping, Sequence

from lookwho.outputs.terminal import printable

Figures = dict[str, float | str | None]
Rows = dict[str, Figures]  # by case


def table(title: str, rows: Mapping[str, Mapping[str, float | str | None]]) -> str:
    """Has a column for each figure that some row has."""
    columns = [c for c in dict.fromkeys(c for row in rows.values() for c in row) if _filled(rows, c)]
    lines = [[title, *(column.replace("_", " ") for column in columns)]]
    lines += [[printable(name), *(cell(row.get(c)) for c in columns)] for name, row in rows.items()]
    return aligned(lines)


def aligned(lines: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines)


def cell(value: float | str | None) -> str:
    if isinstance(value, str | int):
        return printable(str(value))
    if value is None or not math.isfinite(value):
        return "-"
    return f"{value:.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2 if abs(value) >= 1 else 3}f}"


def _filled(rows: Mapping[str, Mapping[str, object]], column: str) -> bool:
    return any(row.get(column) is not None for row in rows.values())
