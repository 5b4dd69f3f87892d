"""The 13 cepstra that LR-ASD was trained on: the defaults of `python_speech_features`.

That library imports SciPy, which would be a third of the time to a replay's first event. A test holds the
two equal.
"""

import numpy as np

from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import RATE_HZ

WINDOW, STEP, FFT, BANDS, CEPSTRA, LIFTER = 400, 160, 512, 26, 13, 22

_MELS = np.linspace(0, np.log10(1 + RATE_HZ / 2 / 700), BANDS + 2)
_EDGES = np.floor((FFT + 1) * 700 * (10**_MELS - 1) / RATE_HZ)
_BANK = np.array([np.interp(np.arange(FFT // 2 + 1), _EDGES[n : n + 3], [0, 1, 0]) for n in range(BANDS)]).T
_ORDERS = np.arange(CEPSTRA)
_COSINES = np.sqrt(2 / BANDS) * np.cos(np.pi * np.outer(np.arange(BANDS) + 0.5, _ORDERS) / BANDS)
_LIFTED = _COSINES * (1 + LIFTER / 2 * np.sin(np.pi * _ORDERS / LIFTER))
_TINY = np.finfo(float).eps


def mfcc(samples: Floats) -> Floats:
    """A row for each whole window, with the log of its energy first."""
    emphasised = samples - 0.97 * np.append(0, samples[:-1])
    windows = np.lib.stride_tricks.sliding_window_view(emphasised, WINDOW)[::STEP]
    power = np.square(np.abs(np.fft.rfft(windows, FFT))) / FFT
    rows: Floats = np.log(np.maximum(power @ _BANK, _TINY)) @ _LIFTED
    rows[:, 0] = np.log(np.maximum(power.sum(axis=1), _TINY))
    return rows
