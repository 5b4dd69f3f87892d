"""Restores the peaks that too loud a recording has lost, since a clipped voice sounds like someone else."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import FRAME_SAMPLES

FLAT_TOP = 0.95  # of full scale: resampling and codecs leave a ripple on what was cut off
CLIPPED_SHARE = 0.01  # of a block's samples; fewer do no harm
HOP_SAMPLES = FRAME_SAMPLES // 2
FLOORS = np.geomspace(30, 3, 30, dtype=np.float32)  # below which a bin is dropped, round by round
_WINDOW = np.sin(np.pi * (np.arange(FRAME_SAMPLES) + 0.5) / FRAME_SAMPLES).astype(np.float32)


def declipped(samples: Floats) -> Floats:
    """A block, channels x samples, as it is unless it is clipped.

    It looks for the sound with the sparsest spectrum that clipping would turn into this one, by shrinking
    weak bins less and less and putting back what is known.
    """
    cut = np.abs(samples) > FLAT_TOP
    if cut.mean() < CLIPPED_SHARE:
        return samples
    margins = (0, 0), (HOP_SAMPLES, HOP_SAMPLES)  # nothing is known there
    low = np.pad(np.where(cut & (samples < 0), -np.inf, samples), margins, constant_values=-np.inf)
    high = np.pad(np.where(cut & (samples > 0), np.inf, samples), margins, constant_values=np.inf)
    best = guess = np.pad(samples, margins)
    for done, floor in enumerate(FLOORS):
        before, best = best, np.clip(_shrunk(guess, floor), low, high)
        guess = best + done / (done + 3) * (best - before)
    return best[:, HOP_SAMPLES:-HOP_SAMPLES]


def _shrunk(samples: Floats, floor: float) -> Floats:
    spectra = np.fft.rfft(sliding_window_view(samples, FRAME_SAMPLES, axis=1)[:, ::HOP_SAMPLES] * _WINDOW)
    kept = np.maximum(1 - floor**2 / (spectra.real**2 + spectra.imag**2 + 1e-12), 0)
    frames = np.fft.irfft(spectra * kept) * _WINDOW
    added = np.zeros_like(samples)
    added[:, :-HOP_SAMPLES] = frames[..., :HOP_SAMPLES].reshape(len(samples), -1)
    added[:, HOP_SAMPLES:] += frames[..., HOP_SAMPLES:].reshape(len(samples), -1)
    return added
