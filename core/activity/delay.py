"""The one delay between sound and picture, from how well all mouths agree with the sound at each lag."""

from typing import NamedTuple

import msgspec
import numpy as np

from lookwho.core.messages.arrays import Floats, softmax
from lookwho.core.messages.clock import BLOCK_FRAMES, FRAME_S

MOST_SHIFT_TICKS = 3
LAGS = np.arange(-17, 18)  # in frames, positive for late sound: 0.6 s either way, and the width of a peak
CHANCE_SPREAD = 1.1  # of one tick's agreement between a mouth and a sound that is not its own
KEPT = 0.999  # per tick of talk, since clocks drift
KNOWN = 0.9
AMPLE_TICKS = 40  # of talking mouths: by then a delay has usually shown

# Each lag, with small ones likelier, and last that no mouth makes the sound.
_LOG_PRIOR = np.append(-4.5 - np.abs(LAGS) / 5, 0)


class Delay(NamedTuple):
    weights: Floats  # the probability of each of LAGS
    sure: float  # that the delay is where they peak
    missing: float  # toward one when mouths have talked for long and none has agreed with the sound
    seconds: float | None  # None until it is known

    @property
    def ticks(self) -> int:
        shift = round((self.seconds or 0) / (FRAME_S * BLOCK_FRAMES))
        return max(-MOST_SHIFT_TICKS, min(shift, MOST_SHIFT_TICKS))


class DelayFinder(msgspec.Struct):
    agreement: Floats = msgspec.field(default_factory=lambda: np.zeros(len(LAGS)))
    ticks: float = 0.0

    def add(self, agreement: Floats, talking: float) -> None:
        """One face's tick, and the probability that its mouth moves as in speech."""
        kept = KEPT**talking
        self.agreement = kept * self.agreement + talking * agreement
        self.ticks = kept**2 * self.ticks + talking**2

    def estimate(self) -> Delay:
        deviations = np.maximum(self.agreement, 0) / (CHANCE_SPREAD * np.sqrt(self.ticks + 2))
        belief = softmax(_LOG_PRIOR + np.append(deviations**2 / 2, 0))
        weights = belief[:-1]
        near = np.abs(LAGS - LAGS[weights.argmax()]) <= 1
        sure = float(weights[near].sum())
        seconds = round(float(weights[near] @ LAGS[near]) / sure * FRAME_S, 2) if sure > KNOWN else None
        return Delay(weights, sure, (1 - sure) * self.ticks / (self.ticks + AMPLE_TICKS), seconds)
