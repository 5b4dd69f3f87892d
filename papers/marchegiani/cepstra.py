"""The 18 mel-frequency cepstral coefficients (section 2)."""

import numpy as np
from python_speech_features import mfcc

from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import RATE_HZ

COEFFICIENTS = 18
KEPT_SHARE = 0.7  # the quietest frames tell more of the room than of the voice


def cepstra(speech: Floats) -> Floats:
    """Frames x 18, for the louder frames. Coefficient zero, the loudness, only chooses them."""
    scaled = speech / max(float(np.abs(speech).max()), 1e-9)
    rows = mfcc(
        scaled, RATE_HZ, numcep=COEFFICIENTS + 1, nfilt=32, lowfreq=80, highfreq=7000, winfunc=np.hamming
    )
    loudness = rows[:, 0]
    kept: Floats = rows[loudness >= np.quantile(loudness, 1 - KEPT_SHARE), 1:].astype(np.float32)
    return kept
