"""A source-filter voice: glottal pulses and breath through moving formants, plus the hiss of consonants."""

from typing import NamedTuple

import numpy as np

from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import RATE_HZ
from lookwho.hardware.cast.speech import STEP_S, Sentence

HOP = round(STEP_S * RATE_HZ)
FFT = 1024  # holds two hops and the formants' ringing
HZ = np.fft.rfftfreq(FFT, 1 / RATE_HZ)


class VocalTract(NamedTuple):
    pitch_hz: float
    lilt: float  # scales the melody
    tract: tuple[float, ...]  # scales each of five formants; higher for a shorter throat
    damping: float  # scales their widths
    open_share: float  # of each glottal cycle; higher is softer
    breath: float
    jitter: float  # of the pitch, in octaves
    hiss: tuple[float, float]  # scales the consonants' frequency and loudness
    pace: float


def speak(voice: VocalTract, sentence: Sentence, rng: np.random.Generator) -> Floats:
    steps = len(sentence.melody)

    def per_sample(track: Floats) -> Floats:
        return np.interp(np.arange(steps * HOP), np.arange(steps) * HOP, track)

    jitter = rng.normal(0, voice.jitter, steps)
    cycle = np.cumsum(voice.pitch_hz * 2 ** per_sample(voice.lilt * sentence.melody + jitter) / RATE_HZ) % 1
    opened = np.minimum(cycle / voice.open_share, 1)
    flow = opened**2 * (1 - opened)  # Rosenberg's pulse
    pulses = np.diff(flow, prepend=0)
    breath = voice.breath * rng.standard_normal(len(flow)) * (0.3 + flow / flow.max())
    loudness = sentence.track("voicing") * 2 ** (sentence.melody + rng.normal(0, 0.06, steps))
    voiced = _filter((pulses / pulses.std() + breath) * per_sample(loudness), _tract(voice, sentence))
    centre_hz = sentence.track("hiss_hz")[:, None] * voice.hiss[0]
    band = 1 / (1 + 3j * (HZ - centre_hz) / centre_hz) * HZ / (HZ + centre_hz)
    hiss = _filter(rng.standard_normal(len(flow)) * per_sample(sentence.track("hiss")), band)
    sound = (
        voiced / voiced.std()
        + 0.14 * voice.hiss[1] * hiss / max(hiss.std(), 0.1)
        + rng.normal(0, 0.003, len(flow))
    )
    return np.asarray(0.06 * sound, np.float32)


def _tract(voice: VocalTract, sentence: Sentence) -> np.ndarray:
    """Steps x frequencies: resonators in cascade."""
    moving = [sentence.track(f"f{n + 1}_hz")[:, None] * voice.tract[n] for n in range(3)]
    fixed = [3400 * voice.tract[3], *np.linspace(4300 * voice.tract[4], 8400, 4)[:3]]
    delay = np.exp(-2j * np.pi * HZ / RATE_HZ)
    response = 10 ** ((0.95 - np.mean(voice.tract)) * HZ / 1700)  # or a short throat would sound shrill
    for centre_hz, width_hz in zip([*moving, *fixed], (90, 110, 160, 220, 300, 600, 900), strict=True):
        pole = np.exp((-np.pi * width_hz * voice.damping + 2j * np.pi * centre_hz) / RATE_HZ)
        response = response * abs(1 - pole) ** 2 / ((1 - pole * delay) * (1 - np.conj(pole) * delay))
    return np.asarray(response)


def _filter(source: Floats, responses: np.ndarray) -> Floats:
    """Overlap-add, with one frequency response per hop."""
    lead = 64  # room for a response that starts early
    pieces = np.lib.stride_tricks.sliding_window_view(np.pad(source, HOP), 2 * HOP)[::HOP][: len(responses)]
    windowed = np.pad(pieces * np.hanning(2 * HOP + 1)[:-1], ((0, 0), (lead, 0)))
    out = np.zeros(len(source) + FFT)
    for step, piece in enumerate(np.fft.irfft(np.fft.rfft(windowed, FFT) * responses)):
        out[step * HOP : step * HOP + FFT] += piece
    return out[HOP + lead :][: len(source)]
