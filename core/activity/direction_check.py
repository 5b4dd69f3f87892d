"""Notices when voices keep coming from elsewhere than the faces that speak, as with turned channels."""

import logging
from collections import deque
from collections.abc import Sequence

import numpy as np

from lookwho.core.geometry import offsets_deg
from lookwho.core.messages.arrays import Floats

log = logging.getLogger(__name__)

TICKS = 50  # of speech by a face in view: longer than anyone mouths along with an unseen voice
CLEAR_PEAK = 1.0  # a weaker map says too little
NEAR_DEG = 15.0
# The shares of agreeing ticks at which trust is lost, and at which it returns.
LOST, REGAINED = 0.2, 0.5


class DirectionCheck:
    def __init__(self) -> None:
        self.trusted = True
        self._agreed: deque[bool] = deque(maxlen=TICKS)

    def add(self, direction: Floats, talking_deg: Sequence[float]) -> None:
        """A tick of speech: its map in the base frame, and the azimuths of the faces whose lips speak."""
        if not talking_deg or direction.max() < CLEAR_PEAK:
            return
        near = np.min([np.abs(offsets_deg(deg)) for deg in talking_deg], axis=0) <= NEAR_DEG
        # Not the peak itself, which may be a pair's mirror image or a second voice.
        self._agreed.append(bool(direction[near].max() > direction.max() / 2))
        if len(self._agreed) < TICKS:
            return
        share = sum(self._agreed) / TICKS
        if self.trusted and share <= LOST:
            self.trusted = False
            log.warning(
                "voices keep coming from elsewhere than the faces that speak, so their direction is ignored: "
                "the microphones' channels may be in another order, which `lookwho doctor` checks"
            )
        elif not self.trusted and share >= REGAINED:
            self.trusted = True
            log.warning("voices come from the faces that speak again, so their direction is used")
