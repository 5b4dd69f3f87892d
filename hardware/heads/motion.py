"""How an axis moves, and where a head has been."""

import bisect
import math
from collections import deque
from dataclasses import dataclass

from lookwho.core.geometry import Bearing

STEP_S = 0.002
AT_ONCE = 1e6  # as an acceleration
HISTORY_S = 30.0  # longer than any camera's or microphone's delay


@dataclass
class Axis:
    """Goes to its target on a trapezoid of speed. Units are degrees and seconds."""

    speed: float
    acceleration: float = AT_ONCE
    start_speed: float = 0.0  # a stepper reaches this much at once
    position: float = 0.0
    target: float = 0.0
    velocity: float = 0.0

    @property
    def moving(self) -> bool:
        return self.position != self.target or self.velocity != 0

    def advance(self, seconds: float) -> None:
        while seconds > 0 and self.moving:
            self._step(min(seconds, STEP_S))
            seconds -= STEP_S

    def halt(self) -> None:
        braking = max(self.velocity**2 - self.start_speed**2, 0) / (2 * self.acceleration)
        self.target = self.position + math.copysign(braking, self.velocity)

    def _step(self, seconds: float) -> None:
        left, change = self.target - self.position, self.acceleration * seconds
        # The speed from which it can still stop in what is left after this step.
        stoppable = math.sqrt(self.start_speed**2 + 2 * self.acceleration * abs(left) + change**2) - change
        wanted = math.copysign(min(self.speed, max(stoppable, self.start_speed, change)), left)
        low, high = self.velocity - change, self.velocity + change
        if abs(self.velocity) <= self.start_speed + change:
            low, high = min(low, -self.start_speed), max(high, self.start_speed)
        self.velocity = min(max(wanted, low), high)
        if self.velocity == wanted and abs(wanted) * seconds >= abs(left):
            self.position, self.velocity = self.target, 0.0
        else:
            self.position += self.velocity * seconds


class PoseHistory:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, Bearing]] = deque()

    def add(self, time_s: float, pose: Bearing) -> None:
        self._samples.append((time_s, pose))
        while self._samples[0][0] < time_s - HISTORY_S:
            self._samples.popleft()

    def at(self, time_s: float) -> Bearing | None:
        """Interpolated; before the first sample or after the last, that sample. None without any."""
        if not self._samples:
            return None
        index = bisect.bisect(self._samples, time_s, key=lambda sample: sample[0])
        if index in (0, len(self._samples)):
            return self._samples[max(index - 1, 0)][1]
        (start_s, before), (end_s, after) = self._samples[index - 1], self._samples[index]
        share = (time_s - start_s) / (end_s - start_s)
        return Bearing(*(a + (b - a) * share for a, b in zip(before, after, strict=True)))
