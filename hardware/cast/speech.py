"""Sentences of made-up words, as movements of the mouth. Voice and lips are both made from these."""

from typing import NamedTuple

import numpy as np

from lookwho.core.messages.arrays import Floats

STEP_S = 0.005


class Phone(NamedTuple):
    """Formants are those of a long vocal tract. The others run from 0 to 1, but `spread` from -1 (pursed)."""

    f1_hz: float
    f2_hz: float
    f3_hz: float
    voicing: float
    opening: float
    spread: float = 0.0
    hiss: float = 0.0
    hiss_hz: float = 3000.0


SILENCE = Phone(450, 1400, 2500, 0, 0)
VOWELS = [
    Phone(730, 1100, 2450, 1, 1.0, 0.1),  # ah
    Phone(660, 1700, 2400, 1, 0.9, 0.6),  # a
    Phone(520, 1850, 2500, 1, 0.65, 0.7),  # e
    Phone(280, 2250, 2950, 0.8, 0.35, 1.0),  # ee
    Phone(400, 1950, 2550, 0.9, 0.45, 0.6),  # i
    Phone(540, 860, 2400, 1, 0.7, -0.7),  # aw
    Phone(320, 900, 2250, 0.8, 0.3, -1.0),  # oo
    Phone(600, 1200, 2400, 1, 0.7),  # u
]
CONSONANTS = [
    [Phone(250, 1000, 2200, 0.3, 0)],  # m
    [Phone(250, 1500, 2600, 0.3, 0.2, 0.3)],  # n
    [Phone(340, 1100, 2800, 0.5, 0.35)],  # l
    [Phone(330, 1100, 1500, 0.5, 0.25, -0.5)],  # r
    [Phone(290, 650, 2200, 0.4, 0.1, -1)],  # w
    [Phone(320, 1500, 2600, 0, 0.15, 0.6, 0.5, 6000)],  # s
    [Phone(300, 1800, 2600, 0, 0.25, -0.6, 0.6, 3200)],  # sh
    [Phone(330, 1100, 2100, 0, 0.06, 0.2, 0.15, 5000)],  # f
    [Phone(200, 900, 2100, 0.06, 0), Phone(350, 1000, 2200, 0.5, 0.15, 0, 0.2, 1000)],  # b
    [Phone(200, 1650, 2600, 0.06, 0.15), Phone(330, 1650, 2600, 0.4, 0.25, 0.3, 0.3, 3800)],  # d
    [Phone(300, 1650, 2600, 0, 0.15), Phone(400, 1650, 2600, 0, 0.25, 0.3, 0.6, 4200)],  # t
    [Phone(280, 1900, 2400, 0, 0.3), Phone(350, 1900, 2400, 0, 0.4, 0, 0.5, 2000)],  # k
]


class Sentence(NamedTuple):
    movements: Floats  # one row of a `Phone`'s fields every `STEP_S`
    melody: Floats  # in octaves from the talker's usual pitch
    span_s: tuple[float, float]

    def track(self, field: str) -> Floats:
        return self.movements[:, Phone._fields.index(field)]


def sentence(syllables: int, pace: float, rest_s: float, rng: np.random.Generator) -> Sentence:
    """Starts after `rest_s` of silence."""
    held: list[tuple[Phone, float, float]] = []  # with seconds and stress
    for index in range(syllables):
        stress = float(rng.random() < 0.4)
        consonant = CONSONANTS[rng.integers(len(CONSONANTS))]
        held += [(phone, s, 0) for phone, s in zip(consonant, (0.07, 0.025), strict=False)]
        length_s = rng.uniform(0.07, 0.12) + 0.07 * stress + 0.08 * (index == syllables - 1)
        vowel = VOWELS[rng.integers(len(VOWELS))]
        glide = VOWELS[rng.integers(len(VOWELS))] if stress else vowel
        held += [(vowel, 0.6 * length_s, stress), (glide, 0.4 * length_s, stress)]
        if rng.random() < 0.3:
            held.append((CONSONANTS[rng.integers(len(CONSONANTS))][0], 0.06, 0))
    steps = [round(s / STEP_S) for s in (rest_s, *(s / pace for _, s, _ in held), 0.3)]
    rows = np.repeat(
        [(*SILENCE, 0), *((*phone, stress) for phone, _, stress in held), (*SILENCE, 0)], steps, 0
    )
    glides_s = (0.04, 0.06, 0.06, 0.025, 0.1, 0.14, 0.02, 0.01, 0.25)
    *tracks, stresses = (_smooth(column, s) for column, s in zip(rows.T, glides_s, strict=True))
    span_s = round(steps[0] * STEP_S, 3), round(sum(steps[:-1]) * STEP_S, 3)
    decline = np.interp(
        np.arange(len(rows)) * STEP_S, [span_s[0], span_s[1] - 0.3, span_s[1]], [0.1, -0.1, -0.3]
    )
    wander = _smooth(rng.normal(0, 0.2, len(rows)), 0.15)
    return Sentence(np.stack(tracks, axis=1), decline + 0.3 * stresses + wander, span_s)


def _smooth(values: Floats, seconds: float) -> Floats:
    half = round(seconds / STEP_S / 2)
    window = np.hanning(2 * half + 3)[1:-1]
    return np.convolve(np.pad(values, half, mode="edge"), window / window.sum(), mode="valid")
