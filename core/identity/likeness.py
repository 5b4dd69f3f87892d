"""The log odds that two sets of tracks and segments are one person, by voice, face and place."""

import math

import msgspec
import numpy as np

from lookwho.core.identity.units import (
    LOOK,
    LOOK_WEIGHT,
    PLACE,
    PLACE_WEIGHT,
    PLACES,
    TALK_S,
    VOICE,
    VOICE_S,
)
from lookwho.core.messages.arrays import Floats, unit

# Voices are compared as a share of how alike one voice is to itself in this recording.
SAME_VOICE = 0.7
VOICE_GAP = 0.55  # between one voice and two
VOICE_VARIANCE, VOICE_VARIANCE_S = 0.02, 0.01  # however long they talk, and what a second of speech adds
USUAL_CLARITY, USUAL_CLARITY_WEIGHT = 0.75, 4.0
CLARITY_KEPT = 0.995
SAME_FACE = 0.42  # a cosine
FACE_SLOPE = 40.0
MOVED = 0.3  # how often someone speaks from a new place
MET_BEFORE = 1.5  # the log odds that two stretches of speech are of one person, where few speak
SCRAP_S, TALKATIVE_S = 3.0, 10.0


class Likeness(msgspec.Struct):
    """It learns the recording's own spread, since a telephone or a room changes how alike all voices are."""

    products: float = 0.0
    weight: float = 0.0
    speakers: int = 1

    @property
    def clarity(self) -> float:
        usual = USUAL_CLARITY * USUAL_CLARITY_WEIGHT
        return max((usual + self.products) / (USUAL_CLARITY_WEIGHT + self.weight), 0.1)

    def learn(self, a: Floats, b: Floats) -> None:
        """From two stretches of speech that follow each other with no sign of a change."""
        self.products = CLARITY_KEPT * self.products + float(a[VOICE] @ b[VOICE])
        self.weight = CLARITY_KEPT * self.weight + float(a[VOICE_S] * b[VOICE_S])

    def __call__(self, a: Floats, b: Floats) -> Floats:
        """Rows of sums x rows of sums."""
        trust = np.outer(_trust(a[:, LOOK_WEIGHT]), _trust(b[:, LOOK_WEIGHT]))
        faces = FACE_SLOPE * trust * (unit(a[:, LOOK]) @ unit(b[:, LOOK]).T - SAME_FACE)
        weights = np.outer(a[:, PLACE_WEIGHT], b[:, PLACE_WEIGHT])
        places = np.log(MOVED + (1 - MOVED) * PLACES * (a[:, PLACE] @ b[:, PLACE].T) / (weights + 1e-9))
        return np.asarray(
            self._prior(a[:, TALK_S, None], b[:, TALK_S]) + self.voices(a, b) + faces + places * (weights > 0)
        )

    def _prior(self, a_s: Floats, b_s: Floats) -> Floats:
        """A scrap of speech is likelier theirs who talk much than someone new's, and less so in a crowd."""
        less_s, more_s = np.minimum(a_s, b_s), np.maximum(a_s, b_s)
        scrap = 2 * np.log1p(more_s / TALKATIVE_S) / (1 + less_s / SCRAP_S)
        return np.where(less_s > 0, MET_BEFORE + scrap - math.log(self.speakers) / 2, -1)

    def voices(self, a: Floats, b: Floats) -> Floats:
        a_s, b_s, clarity = a[:, VOICE_S, None] + 1e-6, b[:, VOICE_S] + 1e-6, self.clarity
        alike = np.minimum(a[:, VOICE] @ b[:, VOICE].T / (a_s * b_s * clarity), 1.2)
        variance = VOICE_VARIANCE + VOICE_VARIANCE_S * (1 / a_s + 1 / b_s) / clarity**2
        return np.asarray(VOICE_GAP * (alike - SAME_VOICE) / variance)


def _trust(look_weight: Floats) -> Floats:
    """A small, turned or blurred face looks a little like everyone."""
    return np.sqrt(look_weight / (look_weight + 0.5))
