"""Where a voice comes from: a steered response in which a small network weighs each bin."""

import itertools

import numpy as np

from lookwho.core.arrays import Floats
from lookwho.core.geometry import AZIMUTHS_DEG
from lookwho.core.hearing.channels import usable_pairs
from lookwho.core.hearing.direction_cues import SOUND_M_S, Pair, Spectra, steering
from lookwho.core.setup import Setup

MAX_PAIRS = 6
STRAY = 0.03  # the share of blocks whose evidence is about something else


class SteeredResponse:
    def __init__(self, setup: Setup) -> None:
        self._positions = np.array(setup.rig.microphones.positions_m)
        self._spectra = Spectra(len(self._positions))
        angles = np.radians(AZIMUTHS_DEG)
        towards = np.stack([np.cos(angles), np.sin(angles)])
        self._pairs = {}
        for a, b in list(itertools.combinations(range(len(self._positions)), 2))[:MAX_PAIRS]:
            line = self._positions[a] - self._positions[b]
            self._pairs[a, b] = Pair(float(np.hypot(*line))), steering(line @ towards / SOUND_M_S)

    def __call__(self, samples: Floats, speech: Floats) -> Floats:
        spectra, usable = self._spectra(samples), usable_pairs(samples)
        score = np.zeros_like(AZIMUTHS_DEG)
        for (a, b), (pair, steer) in self._pairs.items():
            pair.follow(spectra[a], spectra[b])
            if usable[a, b]:
                f, p = pair.cues(spectra[a], spectra[b])
                w = (f[3] - 0.4).clip(0, 1.5) * (f[5] + 0.3).clip(0, 1)
                score += 0.08 * (w * p[1]).sum(axis=0).view(np.float32) @ steer
        ratio = np.exp(score - score.max())
        return np.asarray(speech.max() * np.log(STRAY + (1 - STRAY) * ratio / ratio.mean()), np.float32)
