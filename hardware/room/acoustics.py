"""Responses of a shoebox room: image sources for the first 45 ms, then a diffuse tail.

The early part is redone 25 times a second while the head turns, so it is a few array operations here rather
than a room model from a library. Amplitude is 1 for the direct path at 1 m.
"""

import math

import numpy as np

from lookwho.core.geometry import SOUND_M_S
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import RATE_HZ
from lookwho.hardware.room.scenario import Walls

EARLY_SAMPLES = 720
HALF_TAPS = 16  # of the filter that delays by a fraction of a sample; early responses are late by this much
EARLY_TAPS = EARLY_SAMPLES + 2 * HALF_TAPS + 1
DECAY = 6 * math.log(10)  # energy falls by e to this power in one RT60

_PHASES = 128
_OFFSETS = np.arange(-HALF_TAPS, HALF_TAPS + 1) - np.arange(_PHASES)[:, None] / _PHASES
_DELAY_FILTERS = np.sinc(_OFFSETS) * np.cos(np.pi * _OFFSETS / (2 * HALF_TAPS + 2)) ** 2


def early_response(walls: Walls, source_m: Floats, microphones_m: Floats) -> Floats:
    """Microphones x `EARLY_TAPS`. Positions are x, y, z from the robot."""
    images_m, gains = _images(walls, source_m)
    distances_m = np.maximum(np.linalg.norm(images_m - microphones_m[:, None], axis=2), 0.02)
    whole, phase = np.divmod(np.rint(distances_m * (RATE_HZ / SOUND_M_S * _PHASES)).astype(int), _PHASES)
    values = _DELAY_FILTERS[phase] * (gains / distances_m * (whole <= EARLY_SAMPLES))[..., None]
    first = np.minimum(whole, EARLY_SAMPLES) + np.arange(len(microphones_m))[:, None] * EARLY_TAPS
    taps = first[..., None] + np.arange(2 * HALF_TAPS + 1)
    summed = np.bincount(taps.ravel(), values.ravel(), len(microphones_m) * EARLY_TAPS)
    return np.asarray(summed, np.float32).reshape(-1, EARLY_TAPS)


def _images(walls: Walls, source_m: Floats) -> tuple[Floats, Floats]:
    if not walls.rt60_s:
        return source_m[None], np.ones(1)
    reach_m = EARLY_SAMPLES / RATE_HZ * SOUND_M_S
    places, bounces = [], []
    for side, robot, source in zip(walls.size_m, walls.robot_m, source_m, strict=True):
        cells = np.arange(-math.ceil(reach_m / side), math.ceil(reach_m / side) + 1)
        places.append(cells * side + np.where(cells % 2, side - robot - source, robot + source) - robot)
        bounces.append(np.abs(cells))
    images_m = np.stack(np.meshgrid(*places, indexing="ij"), axis=-1).reshape(-1, 3)
    order = np.add.outer(np.add.outer(bounces[0], bounces[1]), bounces[2]).ravel()
    near = np.square(images_m).sum(axis=1) < reach_m**2
    # Eyring: one bounce per mean free path, which is four times the volume over the surface.
    free_path_m = 2 / sum(1 / side for side in walls.size_m)
    reflection = math.exp(-DECAY / 2 * free_path_m / SOUND_M_S / walls.rt60_s)
    return images_m[near], np.where(order[near], reflection ** order[near] / math.sqrt(walls.directivity), 1)


def reverberant_energy(walls: Walls) -> float:
    """Of all reflections together, by diffuse-field theory."""
    return 4 * math.pi * SOUND_M_S / math.prod(walls.size_m) * walls.rt60_s / DECAY / walls.directivity


def tail_response(walls: Walls, microphones_m: Floats, rng: np.random.Generator) -> Floats:
    """Microphones x taps. It comes from all sides alike, so it holds wherever the head points."""
    count = max(round(walls.rt60_s * RATE_HZ), EARLY_SAMPLES)
    if count == EARLY_SAMPLES:
        return np.zeros((len(microphones_m), 1), np.float32)
    time_s = np.arange(count) / RATE_HZ
    spectrum = np.fft.rfft(diffuse_noise(microphones_m, count, 0.0, rng))
    high = np.fft.rfftfreq(count, 1 / RATE_HZ) > 4000  # air and furniture take the highest octave sooner
    tail = sum(
        np.fft.irfft(spectrum * band, count) * np.exp(-DECAY / 2 * time_s / rt60_s)
        for band, rt60_s in [(~high, walls.rt60_s), (high, 0.75 * walls.rt60_s)]
    )
    scale = math.sqrt(reverberant_energy(walls) * DECAY / walls.rt60_s / RATE_HZ)
    return np.asarray(tail * scale * (np.arange(count) >= EARLY_SAMPLES), np.float32)


def diffuse_noise(microphones_m: Floats, count: int, slope: float, rng: np.random.Generator) -> Floats:
    """A seamless loop of unit power, with the coherence between microphones of sound from all sides."""
    hz = np.fft.rfftfreq(count, 1 / RATE_HZ)
    apart_m = np.linalg.norm(microphones_m - microphones_m[:, None], axis=2)
    step_hz = 10
    coherence = np.sinc(2 * np.arange(0, RATE_HZ / 2 + step_hz, step_hz)[:, None, None] * apart_m / SOUND_M_S)
    mixing = np.linalg.cholesky(coherence + 1e-3 * np.eye(len(apart_m)))  # with each microphone's own hiss
    white = np.fft.rfft(rng.standard_normal((len(apart_m), count)))
    mixed = np.einsum("fmn,nf->mf", mixing[np.rint(hz / step_hz).astype(int)], white)
    noise = np.fft.irfft(mixed * np.maximum(hz, 100) ** (-slope / 2), count)
    return np.asarray(noise / noise.std(), np.float32)
