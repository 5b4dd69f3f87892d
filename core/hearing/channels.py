"""From a block's channels to one steady signal, and which of them can tell a direction."""

import numpy as np
from numpy.typing import NDArray

from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import BLOCK_FRAMES, TICK_S

DEAD_POWER = 1e-3  # of the loudest channel
COPY_CORRELATION = 0.9999

TARGET_RMS = 0.1  # of the loud frames of speech
SILENT_RMS = 1e-6
NOISE_HEADROOM = 4.0  # steady noise stays this far below the target
RISE = 0.3  # the share of a rise in loudness, in decibels, that the level follows in one block
FALL_IN_SPEECH_DB_S = 2.0
FALL_IN_PAUSES_DB_S = 0.3


def usable_pairs(samples: Floats) -> NDArray[np.bool_]:
    """Microphones x microphones: true where both are alive and neither is a copy of the other."""
    slopes = np.diff(samples).astype(np.float64)  # offsets and rumble are alike on all channels
    products = slopes @ slopes.T
    power = products.diagonal()
    alive = power > DEAD_POWER * power.max()
    distinct = np.abs(products) < COPY_CORRELATION * np.sqrt(np.outer(power, power))
    usable: NDArray[np.bool_] = distinct & np.outer(alive, alive)
    return usable


class Polarity:
    """Turns over a channel that is wired the wrong way round, which would cancel the others in any mix."""

    def __init__(self, *, spaced: bool) -> None:
        # A tone can reach spaced microphones in opposite phase, and their direction needs it so.
        self._limit = -0.99 if spaced else -0.7
        self._products: Floats = np.zeros((0, 0))

    def __call__(self, samples: Floats) -> Floats:
        if len(samples) < 2:
            return samples
        centred = samples - samples.mean(axis=1, keepdims=True, dtype=np.float64)
        products = centred @ centred.T
        self._products = products + (0.98 * self._products if self._products.shape == products.shape else 0)
        spread = np.sqrt(self._products.diagonal())
        opposed = self._products < self._limit * np.outer(spread, spread)
        signs = np.ones(len(samples), np.float32)
        for earlier, later in zip(*np.nonzero(np.triu(opposed)), strict=True):
            signs[later] = -signs[earlier]
        return samples * signs[:, None]


class Mixer:
    """Makes one channel.

    The sum of spaced microphones has notches that move with the speaker, so of an array one is chosen and
    kept while it works. Channels of unknown origin may each carry a person of their own, and are averaged.
    """

    def __init__(self, *, spaced: bool) -> None:
        self._spaced = spaced
        self._chosen = 0
        self._polarity = Polarity(spaced=False)

    def __call__(self, samples: Floats) -> Floats:
        if len(samples) == 1:
            return samples.reshape(-1)
        if not self._spaced:
            return np.asarray(self._polarity(samples).mean(axis=0), np.float32)
        power = np.square(np.diff(samples), dtype=np.float64).sum(axis=1)
        if self._chosen >= len(samples) or power[self._chosen] < 0.05 * power.max():
            self._chosen = int(power.argmax())
        return samples[self._chosen, :]


class Leveller:
    """A slow gain that brings speech to one loudness, whatever the gain of the recording."""

    def __init__(self) -> None:
        self._level = 0.0
        self._gain = np.inf
        self._offset: float | None = None

    def __call__(self, mono: Floats, *, after_speech: bool) -> Floats:
        mono = self._centred(mono)
        loudness = mono.reshape(BLOCK_FRAMES, -1).std(axis=1)
        loudest = float(loudness.max())
        if loudest < SILENT_RMS:
            return np.zeros(len(mono), np.float32)
        if loudest > self._level:
            self._level = (self._level or loudest) ** (1 - RISE) * loudest**RISE
        else:
            fall_db_s = FALL_IN_SPEECH_DB_S if after_speech else FALL_IN_PAUSES_DB_S
            self._level *= 10 ** (-fall_db_s * TICK_S / 20)
        self._level = max(self._level, NOISE_HEADROOM * float(loudness.min()))
        gain = TARGET_RMS / self._level
        gains = np.linspace(gain if np.isinf(self._gain) else self._gain, gain, len(mono))
        self._gain = gain
        return np.asarray(mono * np.minimum(gains, 1 / np.abs(mono).max()), np.float32)

    def _centred(self, mono: Floats) -> Floats:
        """Without the offset of a cheap converter, which the gain would raise above the speech."""
        mean = float(mono.mean())
        before = mean if self._offset is None else self._offset
        self._offset = (before + mean) / 2
        return mono - np.linspace(before, self._offset, len(mono))
