"""Chooses whose lips are worth reading, since that costs more than all else together."""

import numpy as np

from lookwho.configs.sight import Sight
from lookwho.core.geometry import AZIMUTH_STEP_DEG, AZIMUTHS_DEG, wrap_deg
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.hearing import Hearing

SPEECH = 0.03
SPEAKING = 0.3  # fusion's belief above which a face stays under watch
DOUBT = 0.05  # added to that belief in the queue, so that no face waits for ever
DIRECTION_KEPT = 0.5  # per tick
CLEAR_DIRECTION = 1.5  # a log likelihood ratio
DIRECTION_SHARE = 0.5  # a face with less of the best bearing's evidence waits longer
DIRECTION_SLACK_DEG = 6


class LipScheduler:
    def __init__(self, settings: Sight) -> None:
        self._settings = settings
        self._offered: dict[int, int] = {}  # the last tick in which each face had a turn
        self._direction: Floats = np.zeros(len(AZIMUTHS_DEG), np.float32)

    def choose(
        self,
        tick: int,
        hearing: Hearing | None,
        azimuths: dict[int, float | None],
        speaking: dict[int, float],
    ) -> set[int]:
        """`azimuths` has every face, in the microphones' frame."""
        if self._settings.read_all_lips:
            return set(azimuths)
        heard = hearing.direction if hearing else None
        self._direction = self._direction * DIRECTION_KEPT + (0 if heard is None else heard)
        if hearing and hearing.speech is not None and hearing.speech.max() < SPEECH:
            return set()
        self._offered = {face: self._offered.get(face, -1) for face in azimuths}

        def claim(face: int) -> tuple[bool, float]:
            belief = speaking.get(face, 0)
            return belief >= SPEAKING, (tick - self._offered[face]) * (
                belief + DOUBT + self._heard_at(azimuths[face])
            )

        chosen = sorted(azimuths, key=claim, reverse=True)[: self._settings.lips_per_tick]
        self._offered |= dict.fromkeys(chosen, tick)
        return set(chosen)

    def _heard_at(self, azimuth_deg: float | None) -> bool:
        best = float(self._direction.max())
        if azimuth_deg is None or best < CLEAR_DIRECTION:
            return False
        middle = round((wrap_deg(azimuth_deg) - float(AZIMUTHS_DEG[0])) / AZIMUTH_STEP_DEG)
        slack = DIRECTION_SLACK_DEG // AZIMUTH_STEP_DEG
        near = self._direction.take(range(middle - slack, middle + slack + 1), mode="wrap")
        return bool(near.max() >= DIRECTION_SHARE * best)
