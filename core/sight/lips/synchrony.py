"""Whether a mouth that moves like speech is the one that makes the sound.

LR-ASD cannot tell: it scores a dubbed face as it does a speaking one. Here a few fitted filters (canonical
correlation) turn the mouth's motion and the change in the sound's spectrum into signals that agree when the
two belong together. How well they can agree, and at what offset, is learned for each face while it speaks,
so a face in profile or a badly synchronised camera is soon left alone.
"""

import cv2
import numpy as np

from lookwho.core.messages.arrays import Floats, Image, logistic
from lookwho.core.messages.clock import BLOCK_FRAMES
from lookwho.core.models.trained import Fit
from lookwho.core.sight.lips.mfcc import CEPSTRA

MOTIONS = 18
TAPS = 5  # of each filter, in frames
WINDOW_FRAMES = 25
MAX_OFFSET_FRAMES = 4
IN_STEP_LOG_ODDS = 2.0  # of a mouth that moves like speech, before any evidence

_KEPT_FRAMES = WINDOW_FRAMES + MAX_OFFSET_FRAMES + TAPS
_OFFSETS = np.arange(-MAX_OFFSET_FRAMES, MAX_OFFSET_FRAMES + 1)
_WINDOW = np.arange(-WINDOW_FRAMES, 0)
_LIPS_AT = _WINDOW - np.maximum(_OFFSETS, 0)[:, None]  # offsets x frames
_SOUND_AT = _WINDOW + np.minimum(_OFFSETS, 0)[:, None]
_CORRELATIONS = np.array([0, 0.2, 0.45])[:, None]  # what a speaker's may be: unreadable, poor, clear
_LOG_PRIOR = np.log([[0.15], [0.25], [0.6]]) - np.abs(_OFFSETS)
_HONEST_SHARE = 0.5  # while learning, how often a mouth that moves like speech is taken to be speaking
_MEMORY = 0.99  # per block read
_QUIET = 0.05  # a signal's power below which it is noise; in speech it has 1


class Synchrony:
    """Follows one face."""

    def __init__(self, fit: Fit) -> None:
        self.evidence = 0.0  # the log likelihood ratio of in step to out of step, at the last `weigh`
        self._fit = fit
        self._cepstra: Floats = np.zeros((0, CEPSTRA))
        self._motion: Floats = np.zeros((_KEPT_FRAMES, MOTIONS))
        self._talking: Floats = np.zeros(_KEPT_FRAMES)  # zero for frames that were not read
        self._learned: Floats = np.zeros_like(_LOG_PRIOR)

    def hear(self, cepstra: Floats | None) -> None:
        """Move on by a block."""
        if cepstra is None:
            self._cepstra, self._talking = self._cepstra[:0], np.zeros(_KEPT_FRAMES)
            return
        past = self._cepstra if len(self._cepstra) else np.repeat(cepstra[:1], _KEPT_FRAMES + 1, axis=0)
        self._cepstra = np.concatenate([past[BLOCK_FRAMES:], cepstra])
        self._motion = np.concatenate([self._motion[BLOCK_FRAMES:], np.zeros((BLOCK_FRAMES, MOTIONS))])
        self._talking = np.concatenate([self._talking[BLOCK_FRAMES:], np.zeros(BLOCK_FRAMES)])

    def weigh(self, moving: Floats, mouths: Image) -> Floats:
        """From the log odds that the latest frames move like speech, those that they are also in step.

        `mouths` are the frames not seen before, after the last one that was, if any.
        """
        self._motion[1 - len(mouths) :] = np.tanh(mouth_motion(mouths) / self._fit["motion_scale"])
        self._talking[-len(moving) :] = logistic(moving)
        self.evidence = self._evidence()
        in_step = IN_STEP_LOG_ODDS + self.evidence
        both: Floats = -np.log(np.exp(-moving) + np.exp(-in_step) + np.exp(-moving - in_step))
        return both.astype(np.float32)

    def _evidence(self) -> float:
        lips = (taps(self._motion) @ self._fit["lips"])[_LIPS_AT]
        sound = (taps(np.diff(self._cepstra, axis=0)) @ self._fit["sound"])[_SOUND_AT]
        weights = self._talking[_LIPS_AT]
        frames = weights.sum(axis=1)
        shared, *powers = (
            ((a * b).sum(axis=2) * weights).sum(axis=1)
            for a, b in [(lips, sound), (lips, lips), (sound, sound)]
        )
        correlation = shared / np.sqrt(np.prod(np.add(powers, _QUIET * frames + 1e-6), axis=0))
        # Out of step, the correlation over n frames has a variance of about 1 / n.
        ratios = np.exp(frames * _CORRELATIONS * (correlation - _CORRELATIONS / 2))
        belief = np.exp(_LOG_PRIOR + self._learned)
        update = np.log(_HONEST_SHARE * ratios + 1 - _HONEST_SHARE) * BLOCK_FRAMES / WINDOW_FRAMES
        self._learned = _MEMORY * self._learned + update
        self._learned -= self._learned.max()
        return float(np.log((belief * ratios).sum() / belief.sum()))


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
