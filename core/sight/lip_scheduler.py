"""Chooses whose lips are worth reading, since that costs more than all else together.

The camera knows what is heard and what fusion believes, and only a tracker knows whether the mouth moves.
So each face gets a bar: its tracker reads the lips if the mouth moves at least that much.
"""

import numpy as np

from lookwho.configs.sight import Sight
from lookwho.core.geometry import AZIMUTH_STEP_DEG, AZIMUTHS_DEG, wrap_deg
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.hearing import Hearing

# Bars, in the units of `FaceReport.motion`. In composed scenes 99% and 93% of speech clears them.
ALWAYS = 0.0
STIRRING = 0.006
LIVELY = 0.015

SPEECH = 0.03
SPEAKING = 0.3  # fusion's belief above which a face stays under watch
DOUBT = 0.05  # added to that belief in the queue, so that no face waits for ever
DIRECTION_KEPT = 0.5  # per tick
CLEAR_DIRECTION = 1.5  # a log likelihood ratio
DIRECTION_SHARE = 0.5  # a face with less of the best bearing's evidence is ruled out
DIRECTION_SLACK_DEG = 6
NEW_DIRECTION_DEG = 12
RECHECK_TICKS = 4  # for a face that is ruled out: it may be talking over a louder one


class LipScheduler:
    def __init__(self, settings: Sight) -> None:
        self._settings = settings
        self._offered: dict[int, int] = {}  # the last tick in which each face had a turn
        self._direction: Floats = np.zeros(len(AZIMUTHS_DEG), np.float32)
        self._peak_deg = 0.0

    def bars(
        self,
        tick: int,
        hearing: Hearing | None,
        azimuths: dict[int, float | None],
        speaking: dict[int, float],
    ) -> dict[int, float]:
        """`azimuths` has every face, in the microphones' frame. A face without a bar is not read."""
        if self._settings.read_all_lips:
            return dict.fromkeys(azimuths, ALWAYS)
        if hearing and hearing.speech is not None and hearing.speech.max() < SPEECH:
            self._direction = self._direction * DIRECTION_KEPT
            self._offered.clear()  # whoever speaks next is looked at at once
            return {}
        self._listen(hearing.direction if hearing else None)
        self._offered = {face: self._offered.get(face, -RECHECK_TICKS) for face in azimuths}
        speakers = {face for face in azimuths if speaking.get(face, 0) >= SPEAKING}
        likely = speakers | {face for face, azimuth in azimuths.items() if not self._rules_out(azimuth)}
        due = [face for face in azimuths if face in likely or tick - self._offered[face] >= RECHECK_TICKS]
        claims = {face: (tick - self._offered[face]) * (speaking.get(face, 0) + DOUBT) for face in due}
        due.sort(key=lambda face: (face not in speakers, face not in likely, -claims[face]))
        limit = self._settings.lips_per_tick
        bars = {face: STIRRING if face in likely else LIVELY for face in due[:limit]}
        self._offered |= dict.fromkeys(bars, tick)
        # Seldom do all those mouths move, so one more face may be read without losing its place in the queue.
        return bars | {face: LIVELY for face in due[limit : limit + 1] if face in likely and limit}

    def _listen(self, direction: Floats | None) -> None:
        if direction is None:
            self._direction = np.zeros_like(self._direction)
            return
        self._direction = self._direction * DIRECTION_KEPT + direction
        peak_deg = float(AZIMUTHS_DEG[self._direction.argmax()])
        # Compared by their sines, since a pair of microphones hears front and back alike.
        if abs(np.diff(np.sin(np.radians([peak_deg, self._peak_deg])))[0]) > np.radians(NEW_DIRECTION_DEG):
            self._offered.clear()
        self._peak_deg = peak_deg

    def _rules_out(self, azimuth_deg: float | None) -> bool:
        best = float(self._direction.max())
        if azimuth_deg is None or best < CLEAR_DIRECTION:
            return False
        middle = round((wrap_deg(azimuth_deg) - float(AZIMUTHS_DEG[0])) / AZIMUTH_STEP_DEG)
        slack = DIRECTION_SLACK_DEG // AZIMUTH_STEP_DEG
        near = self._direction.take(range(middle - slack, middle + slack + 1), mode="wrap")
        return bool(near.max() < DIRECTION_SHARE * best)
