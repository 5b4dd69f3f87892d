"""The running mean and covariance of cepstra: how someone sounds in this room."""

import msgspec
import numpy as np

from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import TICK_S
from lookwho.papers.marchegiani.cepstra import COEFFICIENTS

PRIOR_S = 2.0  # a voice starts from the room's, which counts as this much speech
WHOLE_FRAMES_PER_BLOCK = 3  # frames overlap and phonemes last, so few of a block's are independent


class Moments(msgspec.Struct):
    seconds: float = 0.0
    mean: Floats = msgspec.field(default_factory=lambda: np.zeros(COEFFICIENTS))
    squares: Floats = msgspec.field(default_factory=lambda: np.zeros((COEFFICIENTS, COEFFICIENTS)))

    def add(self, block: Floats, memory_s: float = 30.0) -> None:
        self.seconds = min(self.seconds + TICK_S, memory_s)
        share = TICK_S / self.seconds
        self.mean = self.mean + share * (block.mean(axis=0) - self.mean)
        self.squares = self.squares + share * (block.T @ block / len(block) - self.squares)

    def covariance(self) -> Floats:
        return self.squares - np.outer(self.mean, self.mean) + np.eye(COEFFICIENTS)

    def log_ratio(self, speech: "Moments", room: "Moments") -> float:
        """How much better, per frame, this voice explains some speech than all the room's voices do."""
        share = self.seconds / (self.seconds + PRIOR_S)
        mean = share * self.mean + (1 - share) * room.mean
        blend = Moments(0, mean, share * self.squares + (1 - share) * room.squares)
        return blend._log_likelihood(speech) - room._log_likelihood(speech)

    def surprise(self, speech: "Moments") -> float:
        """How far apart two means lie, over what words alone would cause: about 1.5 for one voice."""
        pooled = self.seconds * self.covariance() + speech.seconds * speech.covariance()
        pooled /= self.seconds + speech.seconds
        pooled = (pooled + np.diag(np.diag(pooled))) / 2
        apart = speech.mean - self.mean
        chance = COEFFICIENTS * TICK_S / WHOLE_FRAMES_PER_BLOCK * (1 / self.seconds + 1 / speech.seconds)
        return float(apart @ np.linalg.solve(pooled, apart) / chance)

    def _log_likelihood(self, speech: "Moments") -> float:
        covariance, apart = self.covariance(), speech.mean - self.mean
        scatter = speech.covariance() + np.outer(apart, apart)
        return float(-(np.linalg.slogdet(covariance)[1] + np.trace(np.linalg.solve(covariance, scatter))) / 2)
