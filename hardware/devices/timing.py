"""Puts a device's own time on the machine's clock, from which it drifts."""

import math
from collections import deque

import numpy as np

from lookwho.core.messages.arrays import Floats

WINDOW_S = 1.0
SETTLED_S = 0.003
GAP_S = 0.05  # further off than this, sound was lost; drift never gets so far
LATE_PICTURE_S = 0.08
SLIP_SHARE = 0.002  # the most drift that is made up for; crystals are twenty times better


class DeviceClock:
    """Data can come late but never early, so the quickest recent arrival gives the offset."""

    def __init__(self) -> None:
        self._quickest: deque[tuple[float, float]] = deque()  # (arrival, offset), both rising

    def __call__(self, device_s: float, arrival_s: float) -> float:
        """When, on the clock of `arrival_s`, the device's clock read `device_s`."""
        offset_s = arrival_s - device_s
        while self._quickest and self._quickest[-1][1] >= offset_s:
            self._quickest.pop()
        self._quickest.append((arrival_s, offset_s))
        while self._quickest[0][0] < arrival_s - WINDOW_S:
            self._quickest.popleft()
        return device_s + self._quickest[0][1]


class PictureTimeline:
    """Smooths arrivals by the device's stamps, unless those are made up, as in motion JPEG over HTTP."""

    def __init__(self) -> None:
        self._clock = DeviceClock()
        self._last_s = -math.inf

    def __call__(self, device_s: float, arrival_s: float) -> float:
        self._last_s = max(self._clock(device_s, arrival_s), arrival_s - LATE_PICTURE_S, self._last_s)
        return self._last_s


class SoundTimeline:
    """Keeps sound unbroken and in step, by dropping or repeating a sample where that changes least."""

    def __init__(self) -> None:
        self._clock = DeviceClock()
        self._next_s: float | None = None
        self._credit = 0.0  # samples that may slip

    def __call__(
        self, samples: Floats, rate_hz: float, device_s: float, arrival_s: float
    ) -> tuple[Floats, float]:
        """Channels x samples that begin at `device_s`, and when they begin on the machine's clock."""
        length_s = samples.shape[1] / rate_hz
        true_s = self._clock(device_s + length_s, arrival_s) - length_s
        if self._next_s is None or abs(true_s - self._next_s) > GAP_S:
            self._next_s = true_s
        start_s, behind_s = self._next_s, true_s - self._next_s
        self._credit = self._credit % 1 + samples.shape[1] * SLIP_SHARE
        if abs(behind_s) > SETTLED_S and samples.shape[1] > 1 and self._credit >= 1:
            counts = np.ones(samples.shape[1], int)
            calmest = np.abs(np.diff(samples)).sum(axis=0).argsort()[: int(self._credit)]
            counts[calmest] += 1 if behind_s > 0 else -1
            samples = np.repeat(samples, counts, axis=1)
        self._next_s += samples.shape[1] / rate_hz
        return samples, start_s
