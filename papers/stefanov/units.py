"""Which action units there are, and a user's own table of them."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lookwho.core.errors import BadInput
from lookwho.core.formats.table import Row, read_table
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import FRAME_S

TIME_COLUMNS = ("time_s", "time", "timestamp", "t")
MAX_TIME_S = 8 * 3600
MAX_GAP_S = 0.25  # rows farther apart have lost the face between them
MAX_VALUE = 1.5  # units lie in -1 to 1, and trackers overshoot a little


class ActionUnit(NamedTuple):
    name: str  # Kinect's
    shape: int  # which of MediaPipe's 52 blendshapes stands for it
    less: int | None = None  # and which is taken off


UNITS = (
    ActionUnit("JawOpen", 25),  # jawOpen
    ActionUnit("JawSlideRight", 26, less=24),  # jawRight, jawLeft
    ActionUnit("LipPucker", 38),  # mouthPucker
    ActionUnit("LipStretcherRight", 47),  # mouthStretch
    ActionUnit("LipStretcherLeft", 46),
    ActionUnit("LipCornerPullerLeft", 44),  # mouthSmile
    ActionUnit("LipCornerPullerRight", 45),
    ActionUnit("LipCornerDepressorLeft", 30),  # mouthFrown
    ActionUnit("LipCornerDepressorRight", 31),
    ActionUnit("LowerlipDepressorLeft", 34),  # mouthLowerDown
    ActionUnit("LowerlipDepressorRight", 35),
    ActionUnit("LeftcheekPuff", 6),  # cheekPuff, for both
    ActionUnit("RightcheekPuff", 6),
    ActionUnit("LefteyeClosed", 9),  # eyeBlink
    ActionUnit("RighteyeClosed", 10),
    ActionUnit("RighteyebrowLowerer", 2),  # browDown
    ActionUnit("LefteyebrowLowerer", 1),
)
NAMES = tuple(unit.name for unit in UNITS)


def read_units(path: Path) -> Floats:
    """A CSV at any frame rate as frames x 17 at 25 a second from time zero; NaN where the face is lost."""
    times: list[float] = []
    values: list[Sequence[float]] = []
    rows = read_table(path, NAMES, TIME_COLUMNS)
    if (first := next(rows, None)) is None:
        raise BadInput(f"{path} has no rows under its header")
    if (column := next((name for name in TIME_COLUMNS if first.get(name)), None)) is None:
        raise first.error("no time: the table needs a column time_s, in seconds")
    for row in chain([first], rows):
        time_s = row.number(column)
        if not 0 <= time_s <= MAX_TIME_S:
            raise row.error(f"{column} must be in seconds from the recording's start, at most {MAX_TIME_S}")
        if times and time_s <= times[-1]:
            raise row.error(f"{column} must rise from row to row: a file holds one face")
        times.append(time_s)
        values.append(_values(row))
    if len(times) < 2 or np.median(np.diff(times)) > MAX_GAP_S:
        raise BadInput(f"{path} has fewer than {1 / MAX_GAP_S:g} rows a second: is {column} in seconds?")
    return _on_frames(np.array(times), np.array(values))


def _values(row: Row) -> list[float]:
    if all(row.get(name).casefold() in ("", "na", "nan") for name in NAMES):
        return [np.nan] * len(NAMES)
    values = [row.number(name) for name in NAMES]
    for name, value in zip(NAMES, values, strict=True):
        if abs(value) > MAX_VALUE:
            raise row.error(f"{name} is {value:g}, but action units lie between -1 and 1")
    return values


def _on_frames(times: Floats, values: Floats) -> Floats:
    frames = np.round(np.arange(int(times[-1] / FRAME_S + 1e-6) + 1) * FRAME_S, 6)
    units = np.stack([np.interp(frames, times, column, left=np.nan) for column in values.T], axis=1)
    after = np.searchsorted(times, frames).clip(1, len(times) - 1)
    between = (frames > times[after - 1]) & (frames < times[after])
    units[between & (times[after] - times[after - 1] > MAX_GAP_S)] = np.nan
    return units.astype(np.float32)
