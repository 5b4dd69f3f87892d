"""Signals from a mouth and from the sound that agree when the two belong together.

LR-ASD cannot tell: it scores a dubbed face as it does a speaking one. Here a few fitted filters (canonical
correlation) are applied to the mouth's motion and to the change in the sound's spectrum.
"""

import cv2
import numpy as np

from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.clock import BLOCK_FRAMES
from lookwho.core.models.trained import Fit

MOTIONS = 18
TAPS = 5  # of each filter, in frames
QUIET = 0.1  # a signal's power below which it is noise; in speech it has 1


def mouth_signals(mouths: Image, fit: Fit) -> Floats:
    """For the last block, from the mouths of two."""
    motion = np.tanh(mouth_motion(mouths[-BLOCK_FRAMES - TAPS :]) / fit["motion_scale"])
    return _levelled(taps(motion) @ fit["lips"])


def sound_signals(cepstra: Floats, fit: Fit) -> Floats:
    """For the last block, from the cepstra of two."""
    return _levelled(taps(np.diff(cepstra[-BLOCK_FRAMES - TAPS :], axis=0)) @ fit["sound"])


def _levelled(signals: Floats) -> Floats:
    """So that a mouth that moves little counts as much as a lively one."""
    return np.asarray(signals / np.sqrt(np.square(signals).sum(axis=1, keepdims=True) + QUIET), np.float32)


def mouth_motion(mouths: Image) -> Floats:
    """From each frame to the next: how seven rows and four columns slide apart, and each row's edges grow."""
    small = [cv2.resize(mouth, (28, 28), interpolation=cv2.INTER_AREA).astype(np.float32) for mouth in mouths]
    grey = np.stack([cv2.GaussianBlur(image, (0, 0), 0.8) for image in small])
    grey /= grey.mean(axis=(1, 2), keepdims=True) + 1
    change = np.diff(grey, axis=0)
    down, across = np.gradient(grey, axis=(1, 2))

    def rows(values: Floats) -> Floats:
        return np.asarray(values[:, :, 4:24].reshape(-1, 7, 80).mean(axis=2))

    def columns(values: Floats) -> Floats:
        return np.asarray(values[:, 8:24].mean(axis=1).reshape(-1, 4, 7).mean(axis=2))

    parts = [np.diff(np.log(rows(down * down) + 1e-4), axis=0)]
    for bands, slope in [(rows, down), (columns, across)]:
        between = (slope[1:] + slope[:-1]) / 2
        flow = -bands(change * between) / (bands(between * between) + 3e-4)
        parts.append(flow - flow.mean(axis=1, keepdims=True))  # what all bands share is the head's motion
    return np.hstack(parts)


def taps(values: Floats) -> Floats:
    """Each frame beside the ones before it."""
    return np.hstack([values[TAPS - 1 - tap : len(values) - tap] for tap in range(TAPS)])
