"""Where the latest speech comes from, in the base frame."""

from collections.abc import Iterable

import numpy as np

from lookwho.core.activity.bearings import Compass
from lookwho.core.geometry import AZIMUTH_STEP_DEG, AZIMUTHS_DEG, offsets_deg, wrap_deg
from lookwho.core.messages.arrays import Floats

KEPT = 0.7  # of the evidence, from one block to the next
SURE = 3.0  # one clear block, or several dim ones
SURE_OF_PERSON = 2.0  # where someone is known to be
TIE = 1.5  # the grid alone can favour one image by almost this much
AFTER_PAUSE = 2.5
BORNE_OUT = 1.0
MOTORS_DEG = 18.0
WIDTH_DEG = 8.0  # how far a voice's peak may lie from the speaker
APART_DEG = 25.0


class VoiceMap:
    """Sums evidence for each azimuth, never below zero, so that a new voice starts level with all others.

    A pair of microphones hears each voice twice, in front and behind. When the pair turns, the false one
    moves and starts again from nothing, while the true one keeps what it has.
    """

    def __init__(self, compass: Compass) -> None:
        self._compass = compass
        self._block: Floats = np.zeros_like(AZIMUTHS_DEG)
        self._evidence: Floats = np.zeros_like(AZIMUTHS_DEG)
        self.deaf = False  # in the latest block

    def hear(self, direction: Floats | None) -> None:
        """Take a block's map in the base frame, or None for a block that says nothing."""
        self.deaf = False
        self._block = np.zeros_like(AZIMUTHS_DEG) if direction is None else direction
        self._evidence = np.maximum(KEPT * self._evidence + self._block, 0)

    def fade(self) -> None:
        """After a speaker who was found, whose evidence would else pull the next one's peak their way."""
        self._evidence = self._evidence.clip(max=AFTER_PAUSE)

    def hear_beside(self, direction: Floats | None, front_deg: float, *, new_voices: bool) -> None:
        """Take a block that holds some of the motors or their echo, if it shows a voice off to a side.

        The motors sit under the middle of the head, so nothing counts from straight ahead or behind.
        """
        self.skip()
        counts = abs(abs(offsets_deg(front_deg)) - 90) < 90 - MOTORS_DEG
        counts &= new_voices | (self._evidence > 0)
        if direction is not None and direction[counts].max(initial=0) > BORNE_OUT:
            self.hear(np.where(counts, direction, direction.clip(max=0)))

    def skip(self) -> None:
        """Pass over a block that the motors drown, and forget nothing."""
        self._block, self.deaf = np.zeros_like(AZIMUTHS_DEG), True

    def support(self, azimuth_deg: float) -> float:
        """What the latest block says about a voice there: above zero for it, below zero against."""
        return float(self._block[abs(offsets_deg(azimuth_deg)) <= WIDTH_DEG].max())

    def fits(self, azimuth_deg: float) -> bool:
        """Whether the voice that is heard now may well come from there."""
        evidence = self._evidence * (self._block > 0)
        there = evidence[abs(offsets_deg(azimuth_deg)) <= 2 * AZIMUTH_STEP_DEG].max()
        return bool(there > max(evidence.max() - TIE, 0))

    def voices_deg(self, people_deg: Iterable[float], front_deg: float) -> list[float]:
        """Where a voice is heard now, if that is clear. Of two images that both fit, the front one first."""
        evidence = self._evidence * (self._block > 0)
        expected = any(evidence[abs(offsets_deg(deg)).argmin()] > SURE_OF_PERSON for deg in people_deg)
        if evidence.max() < SURE and not expected:
            return []
        peak_deg = self._compass.peak_deg(evidence)
        elsewhere = evidence * (abs(offsets_deg(peak_deg)) > APART_DEG)
        if elsewhere.max() < evidence.max() - TIE:
            return [peak_deg]
        both_deg = peak_deg, self._compass.peak_deg(elsewhere)
        return sorted(both_deg, key=lambda deg: abs(wrap_deg(deg - front_deg)))
