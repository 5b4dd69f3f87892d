"""Speech against noise: a linear SVM on the energy and zero-crossing rate of 200 ms (section 3)."""

from collections import deque

import numpy as np

from lookwho.core.messages.arrays import Floats, logistic
from lookwho.core.messages.clock import BLOCK_FRAMES, FRAME_SAMPLES, RATE_HZ
from lookwho.core.models.trained import Fit

BAND_HZ = (100, 2000)  # where a voice stands out most from hum and hiss
MEMORY_BLOCKS = 50
LOUD_SHARE = 0.85  # of blocks are quieter than what counts as the loudest: a bark should not set the scale
MAX_RANGE_DB = 30.0  # what lies this far below the loudest block is background, however clean the room
MIN_RANGE_DB = 13.0  # so that the swell of a noise is not stretched into speech

_FREQUENCIES_HZ = np.fft.rfftfreq(FRAME_SAMPLES, 1 / RATE_HZ)
_IN_BAND = (BAND_HZ[0] <= _FREQUENCIES_HZ) & (BAND_HZ[1] >= _FREQUENCIES_HZ)
_WINDOW = np.hanning(FRAME_SAMPLES)


class SpeechFeatures:
    """Energy runs from 0 at the recent background to 1 at the loudest, so that gain does not matter."""

    def __init__(self) -> None:
        self._quietest_db: deque[float] = deque(maxlen=MEMORY_BLOCKS)
        self._levels_db: deque[float] = deque(maxlen=MEMORY_BLOCKS)

    def __call__(self, mono: Floats) -> Floats:
        """The next block's energy and its sign changes per sample."""
        frames = (mono - mono.mean()).reshape(BLOCK_FRAMES, -1)
        energies = (np.abs(np.fft.rfft(frames * _WINDOW)[:, _IN_BAND]) ** 2).sum(axis=1)
        # Padding and lost sound are exact zeros, which say nothing of the background.
        energies = energies[(np.ptp(frames, axis=1) > 0) & (energies > 0)]
        if not len(energies):
            return np.zeros(2)
        self._levels_db.append(10 * np.log10(energies.mean()))
        self._quietest_db.append(10 * np.log10(energies.min()))
        loudest_db = float(np.quantile(self._levels_db, LOUD_SHARE))
        background_db = max(min(self._quietest_db), loudest_db - MAX_RANGE_DB)
        energy = max(self._levels_db[-1] - background_db, 0) / max(loudest_db - background_db, MIN_RANGE_DB)
        return np.array([min(energy, 1.2), np.diff(np.signbit(frames.ravel())).mean()])


class SvmDetector:
    def __init__(self, fit: Fit) -> None:
        self._weights, self._bias = fit["weights"], fit["bias"]
        self._features = SpeechFeatures()

    def __call__(self, mono: Floats) -> Floats:
        log_odds = self._features(mono) @ self._weights + self._bias[0]
        return np.full(BLOCK_FRAMES, logistic(log_odds), np.float32)


def is_speech(speech: Floats | None) -> bool:
    """The SVM's decision, from `Hearing.speech`."""
    return speech is not None and bool(speech.mean() >= 0.5)
