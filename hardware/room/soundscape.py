"""What the microphones hear. A block depends only on its tick and poses, so blocks may come in any order."""

import functools
import math

import numpy as np
from scipy.signal import butter, sosfilt

from lookwho.core.geometry import SOUND_M_S
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import (
    BLOCK_FRAMES,
    BLOCK_SAMPLES,
    FRAME_S,
    FRAME_SAMPLES,
    RATE_HZ,
    block_start_s,
    frame_times_s,
)
from lookwho.core.messages.inputs import Poses, Sound
from lookwho.hardware.room import acoustics
from lookwho.hardware.room.scenario import Scenario, SoundSource, Spot
from lookwho.hardware.room.talkers import Phrase, read_samples

SPEECH_RMS = 0.025  # of the direct sound at 1 m
FADE_S = 0.06  # either side of a take
BLEND_SAMPLES = 96  # from one frame's response to the next
EARLY_FFT = 1536  # holds a frame, a blend and an early response
LOOP_SAMPLES = 2**17
MOTOR_M = (-0.03, 0.01, -0.08)


class Soundscape:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._microphones_m = np.array([(x, y, 0.0) for x, y in scenario.microphones_m])
        self._on_head = scenario.rig.microphones.mount == "head"
        self._tail_fft = 2 ** math.ceil(
            math.log2(scenario.walls.rt60_s * RATE_HZ + EARLY_FFT + BLOCK_SAMPLES)
        )
        self._early = functools.lru_cache(maxsize=32)(self._early_spectrum)
        self._tail = functools.lru_cache(maxsize=16)(self._tail_spectrum)
        rng = np.random.default_rng([scenario.seed, 0])
        level = _speech_level(scenario)
        steady = acoustics.diffuse_noise(self._microphones_m, LOOP_SAMPLES, scenario.noise_slope, rng)
        self._steady = steady * level * _gain(-scenario.snr_db)
        motor_db = scenario.motor_db - (0 if self._on_head else 10)
        self._motor = _motor_noise(self._microphones_m, rng) * level * _gain(motor_db)

    def render(self, poses: Poses) -> Sound:
        first = round(block_start_s(poses.tick) * RATE_HZ)
        span = np.arange(first, first + BLOCK_SAMPLES)
        angles_deg = np.unwrap(np.array(poses.poses, float), period=360, axis=0)
        steps_deg = np.gradient(angles_deg, axis=0)
        mix = self._steady.take(span, axis=1, mode="wrap")
        if steps_deg.any():
            effort = np.sqrt(np.linalg.norm(steps_deg, axis=1) / FRAME_S / 100)
            mix += self._motor.take(span, axis=1, mode="wrap") * effort.repeat(FRAME_SAMPLES)
        pans_deg = (angles_deg + steps_deg / 2)[:, 0] * self._on_head  # in the middle of each frame
        end = first + BLOCK_SAMPLES + acoustics.HALF_TAPS
        for index, source in enumerate(self.scenario.people + self.scenario.noises):
            dry = _dry(source, end - self._tail_fft, self._tail_fft, self.scenario.band_hz)
            if dry.any():
                mix += np.fft.irfft(np.fft.rfft(dry) * self._tail(index))[:, -BLOCK_SAMPLES:]
                spots = [source.spot(time_s + FRAME_S / 2) for time_s in frame_times_s(poses.tick)]
                mix += self._early_sound(dry, spots, pans_deg)
        mix[:, : max(-first, 0)] = 0  # before the input starts
        return Sound(poses.tick, np.clip(mix, -1, 1).astype(np.float32))

    def _early_sound(self, dry: Floats, spots: list[Spot], pans_deg: Floats) -> Floats:
        ends = len(dry) - BLOCK_SAMPLES + FRAME_SAMPLES * np.arange(1, BLOCK_FRAMES + 1)
        spectra = np.fft.rfft([dry[end - EARLY_FFT : end] for end in ends])[:, None]
        responses = [self._early(spot, round(pan, 1)) for spot, pan in zip(spots, pans_deg, strict=True)]
        heard = np.fft.irfft(spectra * responses)[..., -FRAME_SAMPLES - BLEND_SAMPLES :]
        frames, lead_ins = heard[..., BLEND_SAMPLES:], heard[1:, :, :BLEND_SAMPLES]
        ending = frames[:-1, :, -BLEND_SAMPLES:]
        ending += (lead_ins - ending) * np.linspace(0, 1, BLEND_SAMPLES)
        return np.concatenate(list(frames), axis=1)

    def _early_spectrum(self, spot: Spot, pan_deg: float) -> np.ndarray:
        cos, sin = math.cos(math.radians(pan_deg)), math.sin(math.radians(pan_deg))
        turned_m = self._microphones_m @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        response = acoustics.early_response(self.scenario.walls, np.array(spot.position_m), turned_m)
        return np.fft.rfft(response, EARLY_FFT)

    def _tail_spectrum(self, source_index: int) -> np.ndarray:
        rng = np.random.default_rng([self.scenario.seed, 1, source_index])
        return np.fft.rfft(
            acoustics.tail_response(self.scenario.walls, self._microphones_m, rng), self._tail_fft
        )


def _gain(decibels: float) -> float:
    return math.pow(10, decibels / 20)


def _speech_level(scenario: Scenario) -> float:
    """The people's mean RMS at the robot; with nobody there, that of one person at 1.5 m."""
    heard = [(p.gain_db, p.spot(scenario.seconds / 2).distance_m) for p in scenario.people] or [(0.0, 1.5)]
    reverberant = acoustics.reverberant_energy(scenario.walls)
    power = np.mean([_gain(gain_db) ** 2 * (distance_m**-2 + reverberant) for gain_db, distance_m in heard])
    return SPEECH_RMS * math.sqrt(power)


def _dry(source: SoundSource, first: int, count: int, band_hz: tuple[float, float] | None) -> Floats:
    """Samples as they leave the source."""
    dry = np.zeros(count, np.float32)
    for take in source.takes_within(first / RATE_HZ - FADE_S, (first + count) / RATE_HZ + FADE_S):
        if take.audible:
            samples = _levelled(take.phrase, band_hz)
            offset = round((take.start_s - FADE_S) * RATE_HZ) - first
            part = samples[max(-offset, 0) : max(count - offset, 0)]
            dry[max(offset, 0) :][: len(part)] += part * _gain(source.gain_db + take.gain_db)
    return dry


@functools.lru_cache(maxsize=32)
def _levelled(phrase: Phrase, band_hz: tuple[float, float] | None) -> Floats:
    fade = round(FADE_S * RATE_HZ)
    padded = np.pad(read_samples(phrase.path), fade)
    samples = padded[round(phrase.start_s * RATE_HZ) : round(phrase.end_s * RATE_HZ) + 2 * fade]
    if band_hz:
        samples = sosfilt(butter(4, band_hz, "bandpass", fs=RATE_HZ, output="sos"), samples)
    from_edge = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1])
    faded = samples * np.minimum(from_edge / fade, 1)
    return np.asarray(faded * SPEECH_RMS / max(float(faded.std()), 1e-4), np.float32)


def _motor_noise(microphones_m: Floats, rng: np.random.Generator) -> Floats:
    """A loop of gear whine and hiss from just under the head, of unit power."""
    hz = np.fft.rfftfreq(RATE_HZ, 1 / RATE_HZ)
    pitch_hz = rng.uniform(180, 420)
    whine = np.exp(-0.5 * (((hz + pitch_hz / 2) % pitch_hz - pitch_hz / 2) / 6) ** 2)
    spectrum = np.fft.rfft(rng.standard_normal(RATE_HZ)) * (1 + 8 * whine) * hz / (hz**2 + 900**2)
    delays_s = np.linalg.norm(microphones_m - MOTOR_M, axis=1)[:, None] / SOUND_M_S
    noise = np.fft.irfft(spectrum * np.exp(-2j * np.pi * hz * delays_s))
    return np.asarray(noise / noise.std(), np.float32)
