"""The voice's direction, from the cross-correlation of the microphones over 200 ms (section 3)."""

import itertools

import numpy as np

from lookwho.configs.rig import Microphones
from lookwho.core.geometry import AZIMUTHS_DEG, SOUND_M_S
from lookwho.core.hearing.channels import usable_pairs
from lookwho.core.hearing.direction_cues import FRAMES, Spectra, steering
from lookwho.core.messages.arrays import Floats
from lookwho.papers.marchegiani.speech import is_speech

ONSET_RATIO = 2.0  # a bin counts once its power is this many times that of the frames before it
ECHO_FRAMES = 6
SHARPNESS = 0.5  # log likelihood per standard deviation of the correlation of noise
STRAY = 0.05  # the share of blocks whose peak is an echo or a noise


class CrossCorrelation:
    """Whitened, and over onsets alone: in a room the plain correlation peaks at the echoes."""

    def __init__(self, microphones: Microphones) -> None:
        positions = np.array(microphones.positions_m)
        towards = np.stack([np.cos(np.radians(AZIMUTHS_DEG)), np.sin(np.radians(AZIMUTHS_DEG))])
        self._spectra = Spectra(len(positions))
        self._lags = {
            (a, b): steering((positions[a] - positions[b]) @ towards / SOUND_M_S)
            for a, b in itertools.combinations(range(len(positions)), 2)
        }

    def __call__(self, samples: Floats, speech: Floats) -> Floats:
        spectra, usable = self._spectra(samples), usable_pairs(samples)
        pairs = [pair for pair in self._lags if usable[pair]]
        if not pairs or not is_speech(speech):  # equation 4: the last direction is held, and nothing is added
            return np.zeros_like(AZIMUTHS_DEG)
        power = (np.abs(spectra) ** 2).mean(axis=0) + 1e-20
        before = np.mean([power[FRAMES - age : -age] for age in range(1, ECHO_FRAMES + 1)], axis=0)
        background = np.quantile(power, 0.25, axis=0)
        weights = np.clip(np.log(power[FRAMES:] / (ONSET_RATIO * (before + 3 * background))), 0, 2)
        correlation = np.zeros_like(AZIMUTHS_DEG)
        for a, b in pairs:
            cross = spectra[a, FRAMES:] * spectra[b, FRAMES:].conj()
            whitened = (weights * cross / (np.abs(cross) + 1e-20)).sum(axis=0).astype(np.complex64)
            correlation += whitened.view(np.float32) @ self._lags[a, b] / len(pairs)
        score = SHARPNESS * correlation / np.sqrt((weights**2).sum() / 2 + 1)
        ratio = np.exp(score - score.max())
        return np.asarray(np.log(STRAY + (1 - STRAY) * ratio / ratio.mean()), np.float32)
