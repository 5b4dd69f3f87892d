"""Trains the direction network in simulated rooms."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from lookwho.core.geometry import SOUND_M_S
from lookwho.core.hearing.direction_cues import Pair, Spectra, steering
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import BLOCK_SAMPLES, RATE_HZ
from lookwho.core.models.trained import Fit
from lookwho.hardware.room.random_rooms import RandomRoom, at_level, coloured, excerpt, heard
from lookwho.outputs.terminal import with_progress
from lookwho.training.direction_net import Example, fit

ROOMS = 1000
EPOCHS = 6
BLOCKS = 15
SETTLING_BLOCKS = 5
SAMPLES = BLOCKS * BLOCK_SAMPLES
SPACINGS_M = 0.045, 0.058, 0.065, 0.08, 0.1, 0.12, 0.15, 0.18, 0.2, 0.22, 0.25, 0.3
SINES = np.sin(np.radians(np.arange(-90, 91, 2)))
SINE_SPREAD = 0.02  # about a degree: a real rig is known no better


def train(speech: Sequence[Floats], seed: int = 0) -> Fit:
    """The part `direction`, from each talker's clean speech."""
    blocks = ROOMS * (BLOCKS - SETTLING_BLOCKS)
    simulated = with_progress(examples(speech, ROOMS, seed), "Simulating rooms", blocks)
    return fit(list(simulated), EPOCHS, seed)


def examples(speech: Sequence[Floats], rooms: int, seed: int = 0) -> Iterator[Example]:
    """Blocks in which nobody, one person or two people speak."""
    random = np.random.default_rng(seed)
    for _ in range(rooms):
        spacing_m = float(random.choice(SPACINGS_M))
        positions_m = np.array([[0, 0.5], [0, -0.5]]) * spacing_m
        room = RandomRoom.draw(random, positions_m, random.uniform(0.15, 0.9), 2 ** random.uniform(-0.7, 1.2))
        sound, targets = _conversation(room, speech)
        sound = _as_recorded(sound + _noise(room, speech), random)
        spectra, pair = Spectra(2), Pair(spacing_m)
        for index, block in enumerate(np.split(sound, BLOCKS, axis=1)):
            first, second = spectra(block)
            pair.follow(first, second)
            if index >= SETTLING_BLOCKS:
                yield Example.of(pair.cues(first, second), _steer(spacing_m), targets[index])


@functools.cache
def _steer(spacing_m: float) -> Floats:
    return steering(SINES * spacing_m / SOUND_M_S)


def _conversation(room: RandomRoom, speech: Sequence[Floats]) -> tuple[Floats, Floats]:
    """One talker takes over from another, after a pause or by interrupting."""
    random = room.random
    change = int(random.uniform(0.3, 0.9) * SAMPLES)
    spans = (
        (random.integers(SAMPLES // 4), change),
        (change + int(random.uniform(-0.3, 0.1) * SAMPLES), SAMPLES),
    )
    sound, targets = np.zeros((2, SAMPLES)), np.full((BLOCKS, len(SINES)), 0.02 / len(SINES))
    for start, end in spans:
        dry: Floats = np.zeros(SAMPLES)
        dry[start:end] = excerpt(speech, SAMPLES, random)[start:end]
        dry = coloured(dry, random.normal(0, 3, 6))
        point = room.place((0.6, 3.2), rise_m=0.5)
        wet = heard(dry, room.quick_response(point))
        sine = point[1] / np.linalg.norm(point)
        if random.random() < 0.25:  # a head between the microphones shades the far one
            shade_db = np.array([0, 0, 0, 1, 2, 4, 6, 8]) * sine * random.uniform(0.2, 1)
            wet = np.array([coloured(wet[0], shade_db), coloured(wet[1], -shade_db)])
        sound += at_level(wet, random.normal(0, 2.5) + 10 * np.log10((end - start + 1) / SAMPLES))
        loudness = np.roll(dry, 250).reshape(BLOCKS, -1).std(axis=1)  # as late as it is heard and judged
        peak = np.exp(-0.5 * ((SINES - sine) / SINE_SPREAD) ** 2)
        targets += np.outer((3 * loudness / (loudness.max() + 1e-9) - 0.1).clip(0, 1), peak / peak.sum())
    return sound, (targets / targets.sum(axis=1, keepdims=True)).astype(np.float32)


def _noise(room: RandomRoom, speech: Sequence[Floats]) -> Floats:
    """Noise from all sides, a machine that stands somewhere, distant chatter, and sudden sounds."""
    random = room.random
    level_db = -random.triangular(0, 6, 35)
    response = room.quick_response(room.place((0.6, 3.5), rise_m=1))

    def colour() -> Floats:
        return np.asarray(random.normal(0, 3, 12) - np.linspace(0, random.uniform(0, 40), 12))

    swell = np.interp(np.arange(SAMPLES), np.linspace(0, SAMPLES, 30), random.normal(0, 1, 30))
    machine = coloured(random.standard_normal(SAMPLES), colour()) * np.exp(swell * random.exponential(0.12))
    chatter = sum(
        heard(excerpt(speech, SAMPLES, random), room.diffuse(4000) * np.linspace(1, 0, 4000)) for _ in "ab"
    )
    kinds = coloured(room.diffuse(SAMPLES), colour()), heard(machine, response), np.asarray(chatter)
    levels_db = level_db + 10 * np.log10(random.dirichlet((0.5, 0.7, 0.15)) + 1e-6)
    noise = np.sum([at_level(kind, level) for kind, level in zip(kinds, levels_db, strict=True)], axis=0)
    if random.random() < 0.3:
        bursts = coloured(_burst(random) + _burst(random), colour())
        noise += at_level(heard(bursts, response), random.uniform(-15, 0))
    return np.asarray(
        noise + at_level(random.standard_normal((2, SAMPLES)), level_db - random.uniform(10, 40))
    )


def _burst(random: np.random.Generator) -> Floats:
    """A knock, a hiss or a yelp."""
    seconds = (np.arange(SAMPLES) - random.integers(SAMPLES)).clip(0) / RATE_HZ
    pitch_hz = random.uniform(400, 1200)
    tone = np.tanh(3 * np.sin(2 * np.pi * pitch_hz * seconds * (1 - 0.3 * seconds)) + 1)
    length_s = random.uniform(0.003, 0.08)
    carrier = tone - tone.mean() if random.random() < 0.4 else random.standard_normal(SAMPLES)
    return np.asarray(carrier * np.sqrt(seconds / length_s) * np.exp(-seconds / length_s))


def _as_recorded(sound: Floats, random: np.random.Generator) -> Floats:
    """Through unequal microphones, and now and then a narrow channel or an overdriven one."""
    band_db = np.zeros(29)
    if random.random() < 0.1:
        band_db[random.integers(24, 28) :] = -80
    sound = np.array(
        [coloured(each, band_db + random.normal(0, 0.5, 29) + random.normal()) for each in sound]
    )
    limit = sound.std() * (random.uniform(1, 4) if random.random() < 0.05 else 100)
    return np.asarray(sound.clip(-limit, limit) / 100, np.float32)
