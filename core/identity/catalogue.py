"""Looks a face or a voice up in the gallery."""

import math
from typing import NamedTuple

import numpy as np

from lookwho.configs.fusion import Fusion
from lookwho.core.identity.units import LOOK, LOOK_WEIGHT, VOICE, VOICE_S
from lookwho.core.messages.arrays import Floats, unit
from lookwho.core.messages.setup import Enrolled, Prints

USUAL_PEOPLE = 30
CLEAR_VOICE_COSINE = 0.15  # a long, clear voice is this much nearer to its own print, so more is asked of it
STRANGER_SPREAD = 0.09  # the deviation of the cosine between two different people, for faces and voices alike


class Match(NamedTuple):
    name: str
    margin: float  # how far the cosine lies above the least that earns a name
    by_face: bool = False

    @property
    def rank(self) -> tuple[bool, bool, float]:
        return self.margin >= 0, self.by_face, self.margin


class Catalogue:
    def __init__(self, prints: Prints, least_cosine: float, centre: Floats | None = None) -> None:
        """`centre` is what all prints have in common, taken off before they are compared."""
        starts = [n for n, owner in enumerate(prints.owners) if n == 0 or owner != prints.owners[n - 1]]
        self._names = [prints.owners[start] for start in starts]
        self._index = {name: index for index, name in enumerate(self._names)}
        self._rows = unit(np.add.reduceat(prints.rows, starts)) if starts else prints.rows
        self._centre: Floats | float = 0.0 if centre is None else centre
        if starts and centre is not None:
            # The prints of a large gallery also share a language and a microphone.
            self._centre = (USUAL_PEOPLE * centre + self._rows.sum(axis=0)) / (USUAL_PEOPLE + len(starts))
            self._rows = self.centred(self._rows)
        # The best of many wrong matches is better than the best of few.
        luck = _best_of(max(len(starts), USUAL_PEOPLE)) - _best_of(USUAL_PEOPLE)
        self._least = least_cosine + STRANGER_SPREAD * luck

    def centred(self, embedding: Floats) -> Floats:
        return unit(embedding - self._centre)

    def print_of(self, name: str | None) -> Floats | None:
        return self._rows[self._index[name]] if name in self._index else None

    def nearest(self, query: Floats) -> Match | None:
        """Where the runner-up would earn a name too, the margin is at most the lead over it."""
        if not self._names:
            return None
        margins = self._rows @ unit(query) - self._least
        best = int(np.argmax(margins))
        margin, margins[best] = float(margins[best]), -1
        return Match(self._names[best], min(margin, 2 * (margin - float(margins.max())) - 0.08))


class Catalogues:
    def __init__(self, enrolled: Enrolled, settings: Fusion, voice_centre: Floats) -> None:
        self.faces = Catalogue(enrolled.faces, settings.face_cosine)
        self.voices = Catalogue(enrolled.voices, settings.voice_cosine, voice_centre)

    def match(self, sums: Floats, clarity: float) -> Match | None:
        """For a person's sums. A voice does not overrule a face that is not the enrolled one."""
        seen, heard_s = sums[LOOK_WEIGHT] > 0, float(sums[VOICE_S])
        face = self.faces.nearest(sums[LOOK]) if seen else None
        voice = self.voices.nearest(sums[VOICE]) if heard_s > 0 else None
        matches = [face._replace(by_face=True)] if face else []
        if voice and not (seen and self.faces.print_of(voice.name) is not None):
            clearness = min(clarity, 1) ** 2 * heard_s / (heard_s + 2)
            matches.append(voice._replace(margin=voice.margin - CLEAR_VOICE_COSINE * clearness))
        return max(matches, key=lambda match: match.rank, default=None)


def _best_of(people: int) -> float:
    return math.sqrt(2 * math.log(people))
