"""What a pair of microphones shows in each bin of time and frequency.

In a room most bins hold echoes or noise. The few in which a voice has just set in still hold its direct
path. The *features* here let a network find those; the *phasors* are estimates of the phase between the two
microphones, of the voice and of what disturbs it, for the network to add and subtract. None of the features
depends on the loudness, on the direction or on which microphone comes first.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookwho.core.geometry import SOUND_M_S
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import BLOCK_SAMPLES, RATE_HZ

Complexes = NDArray[np.complexfloating[Any, Any]]

WINDOW = 320
HOP = 160
FRAMES = BLOCK_SAMPLES // HOP
BINS = slice(3, 147)
FREQUENCIES_HZ = np.fft.rfftfreq(WINDOW, 1 / RATE_HZ)[BINS].astype(np.float32)
FEATURES = 28
PHASORS = 6
FEATURE_LIMIT = 4.0

NOISE_RISE = 1.3  # per block, while a bin stays above its noise
_TAPER = np.hanning(WINDOW + 2)[1:-1].astype(np.float32)
_TINY = np.float32(1e-12)


def _shares(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True), np.float32)


# Frames are judged one hop late, so that each has a successor.
_NOW = np.arange(FRAMES - 1, 2 * FRAMES - 1)
_AGE = _NOW[:, None] - np.arange(2 * FRAMES)
_OVER_TIME = _shares(
    np.stack([abs(_AGE) <= 1, (_AGE >= 2) * 0.6 ** abs(_AGE), ((_AGE >= 2) & (_AGE < FRAMES)) * 0.92**_AGE])
)
_APART = abs(np.arange(len(FREQUENCIES_HZ))[:, None] - np.arange(len(FREQUENCIES_HZ)))
_NEAR = _shares(np.maximum(3.0 - _APART, 0) * (_APART > 0)).T
_BAND = _shares(np.maximum(10.0 - _APART, 0)).T


class Cues(NamedTuple):
    features: Floats  # FEATURES x FRAMES x bins
    phasors: Complexes  # PHASORS x FRAMES x bins, none longer than one


class Spectra:
    """The short-time spectra of the latest two blocks: microphones x frames x bins."""

    def __init__(self, microphones: int) -> None:
        self._tail: Floats = np.zeros((microphones, WINDOW - HOP), np.float32)
        self._before: Complexes = np.zeros((microphones, FRAMES, len(FREQUENCIES_HZ)), np.complex64)

    def __call__(self, samples: Floats) -> Complexes:
        sound = np.concatenate([self._tail, samples], axis=1, dtype=np.float32)
        frames = np.lib.stride_tricks.sliding_window_view(sound, WINDOW, axis=1)[:, ::HOP]
        latest = np.fft.rfft((frames - frames.mean(axis=2, keepdims=True)) * _TAPER)[..., BINS]
        both = np.concatenate([self._before, latest], axis=1)
        self._tail, self._before = sound[:, HOP - WINDOW :], latest
        return both


class Pair:
    """Two microphones, and the steady noise as they hear it."""

    def __init__(self, spacing_m: float) -> None:
        half_waves = 2 * FREQUENCIES_HZ * spacing_m / SOUND_M_S
        self._diffuse = np.sinc(half_waves)  # the coherence of sound that comes from all sides
        self._place = [FREQUENCIES_HZ / 2000 - 2, np.log(FREQUENCIES_HZ / 2000), np.log(half_waves / 2)]
        self._noise: Floats = np.zeros(len(FREQUENCIES_HZ), np.float32)
        self._noise_cross: Complexes = np.zeros(len(FREQUENCIES_HZ), np.complex64)

    def follow(self, first: Complexes, second: Complexes) -> None:
        """Learn the noise from the quiet bins of the latest block."""
        first, second = first[FRAMES:], second[FRAMES:]
        power = (abs(first) ** 2 + abs(second) ** 2) / 2
        heard = power.sum(axis=1) > 0  # a gap is not a quiet room
        if not heard.any():
            return
        power, cross = power[heard], (first * second.conj())[heard]
        mean = power.mean(axis=0)
        noise = np.where((self._noise > 0) & (self._noise < 2 * mean), self._noise, mean)
        quiet = power @ _NEAR + power < 6 * noise
        rate = quiet.astype(np.float32) * (0.3 / FRAMES)
        kept = 1 - rate.sum(axis=0)
        self._noise_cross = self._noise_cross * (noise / (self._noise + _TINY**2) * kept).clip(0, 1)
        self._noise_cross += (rate * cross).sum(axis=0)
        self._noise = noise * kept + (rate * power).sum(axis=0)
        self._noise[quiet.sum(axis=0) < 2] *= NOISE_RISE

    def cues(self, first: Complexes, second: Complexes) -> Cues:
        powers = abs(first) ** 2, abs(second) ** 2
        scale = 1 / (float(powers[0].mean() + powers[1].mean()) + 1e-24)
        floor = np.float32(1e-7)
        power = (powers[0] + powers[1]) * (scale / 2) + floor
        cross = first * second.conj() * scale
        noise, noise_cross = self._noise * scale + floor, self._noise_cross * scale
        around, recent, past = _OVER_TIME @ power
        around_cross, recent_cross = (_OVER_TIME[:2] @ cross.view(np.float32)).view(np.complex64)

        level, coherence = np.log(power), cross * (1 / power)
        now, phase = level[_NOW], _unit(cross[_NOW])
        rise, lasting_rise, clearance = now - np.log(recent), now - np.log(past), now - np.log(noise)
        echo, steady = recent_cross * (1 / recent), noise_cross * (1 / np.maximum(noise, abs(noise_cross)))
        held = around_cross * (1 / around)
        beside = coherence[_NOW] @ _NEAR
        onset = _unit(cross[_NOW] - recent_cross)
        step = now - level[_NOW - 1]
        ratios = [
            *(level[_NOW + 1] - now, step, now - level[_NOW - 2], rise, lasting_rise, clearance - 2),
            *(now - now @ _NEAR, rise @ _NEAR, rise @ _BAND, step @ _BAND, lasting_rise @ _BAND),
            *(clearance @ _BAND - 1, rise.mean(axis=1, keepdims=True), step.mean(axis=1, keepdims=True)),
        ]
        likeness = [abs(coherence[_NOW]) ** 4, abs(held) ** 2, abs(beside) ** 2, abs(echo), abs(steady)]
        likeness.append(likeness[2] @ _BAND)
        others = coherence[_NOW + 1], coherence[_NOW - 1], beside, echo, steady
        rows = [
            *(ratio * 0.5 for ratio in ratios),
            *(3 * share - 1.5 for share in likeness),
            *(1.5 * (phase.real * other.real + phase.imag * other.imag) for other in others),
            *self._place,
        ]
        phasors = phase, onset, _unit(around_cross - noise_cross), echo, steady, self._diffuse
        features = np.stack(np.broadcast_arrays(*rows), dtype=np.float32)
        return Cues(
            features.clip(-FEATURE_LIMIT, FEATURE_LIMIT, out=features),
            np.stack(np.broadcast_arrays(*phasors), dtype=np.complex64),
        )


def steering(delays_s: Floats) -> Floats:
    """Turns a row of phasors, read as reals, into its agreement with each delay at the second microphone."""
    angles = 2 * np.pi * FREQUENCIES_HZ[:, None] * delays_s
    return np.stack([np.cos(angles), np.sin(angles)], axis=1, dtype=np.float32).reshape(-1, len(delays_s))


def _unit(values: Complexes) -> Complexes:
    scaled: Complexes = values * (1 / (abs(values) + _TINY))
    return scaled
