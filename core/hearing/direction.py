"""Where a voice comes from: a steered response in which a small network weighs each bin."""

import itertools

import numpy as np

from lookwho.core.geometry import AZIMUTHS_DEG, SOUND_M_S
from lookwho.core.hearing.channels import usable_pairs
from lookwho.core.hearing.direction_cues import Pair, Spectra, steering
from lookwho.core.hearing.direction_net import Pass
from lookwho.core.messages.arrays import Floats, softmax, unit
from lookwho.core.messages.setup import Setup
from lookwho.core.models.trained import fit_of

MAX_PAIRS = 4
SPARE_PAIRS = 4  # for when a microphone dies
WIDEST_M = 0.35  # beyond this a short frame no longer holds the same sound at both microphones
STRAY = 0.03  # the share of blocks whose evidence is about something else
SPEECH_FLOOR = 0.02


class SteeredResponse:
    """Gives the log of how much likelier the block is with a voice at each azimuth than with one anywhere."""

    def __init__(self, setup: Setup) -> None:
        positions = np.array(setup.rig.microphones.positions_m)
        angles = np.radians(AZIMUTHS_DEG)
        towards = np.stack([np.cos(angles), np.sin(angles)])
        self._fit = fit_of("direction", setup)
        self._spectra = Spectra(len(positions))
        self._pairs: dict[tuple[int, int], tuple[Pair, Floats]] = {}
        for a, b in _best_pairs(positions):
            line = positions[a] - positions[b]
            self._pairs[a, b] = Pair(float(np.hypot(*line))), steering(line @ towards / SOUND_M_S)

    def __call__(self, samples: Floats, speech: Floats) -> Floats:
        spectra, usable = self._spectra(samples), usable_pairs(samples)
        voiced = min(1.0, (float(speech.max()) - SPEECH_FLOOR) / (0.8 - SPEECH_FLOOR))
        scores = []
        for a, b in [ends for ends in self._pairs if usable[ends]][:MAX_PAIRS]:
            pair, steer = self._pairs[a, b]
            pair.follow(spectra[a], spectra[b])
            if voiced > 0:
                scores.append(Pass(self._fit, pair.cues(spectra[a], spectra[b]), steer).score)
        if not scores:
            return np.zeros_like(AZIMUTHS_DEG)
        # The pairs hear the same echoes, so they count for less than their number.
        ratio = softmax(np.sum(scores, axis=0) / np.sqrt(len(scores))) * len(AZIMUTHS_DEG)
        return np.asarray(voiced * np.log(STRAY + (1 - STRAY) * ratio), np.float32)


def _best_pairs(positions: Floats) -> list[tuple[int, int]]:
    """Wide pairs that point in different directions and share few microphones, best first."""
    chosen: list[tuple[int, int]] = []

    def worth(pair: tuple[int, int]) -> float:
        line = positions[pair[0]] - positions[pair[1]]
        spacing_m = float(np.hypot(*line))
        parallel = sum(float(unit(line) @ unit(positions[a] - positions[b])) ** 2 for a, b in chosen)
        shared = sum(len(set(pair) & set(other)) for other in chosen)
        return min(spacing_m, WIDEST_M**2 / spacing_m) / (1 + parallel + 0.5 * shared)

    left = list(itertools.combinations(range(len(positions)), 2))
    while left and len(chosen) < MAX_PAIRS + SPARE_PAIRS:
        chosen.append(max(left, key=worth))
        left.remove(chosen[-1])
    return chosen
