"""Whose voice the last second was (section 3)."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from lookwho.core.hearing.echoes import in_a_room
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import RATE_HZ, TICK_S
from lookwho.core.messages.hearing import Hearing, Voice
from lookwho.core.messages.setup import Prints, Setup
from lookwho.core.models.trained import fit_of
from lookwho.core.parts import Inputs
from lookwho.papers.marchegiani.cepstra import COEFFICIENTS, cepstra
from lookwho.papers.marchegiani.mixtures import Mixtures, expectation, fit_mixture
from lookwho.papers.marchegiani.speech import is_speech
from lookwho.papers.marchegiani.updating import Presence

UTTERANCE_BLOCKS = 5
LISTED_SHARE = 0.4  # of the likeliest person's expectation; this is why lists differ in length
ROOMS = 4
MAX_ENROLLED_S = 60
MIN_ENROLLED_S = 0.4
# In nats per frame. The background model was made in rooms and from much more speech than anyone's own.
BACKGROUND_HANDICAP = 1.0


class HoldFilter:
    """Equation 4, over one second: a frame without a voice repeats the one before, and is marked as held."""

    def __init__(self) -> None:
        self.frames: deque[tuple[Floats, bool]] = deque(maxlen=UTTERANCE_BLOCKS)

    def push(self, spoken: Floats | None) -> None:
        if spoken is not None:
            self.frames.append((spoken, False))
        elif self.frames:
            self.frames.append((self.frames[-1][0], True))

    def speech(self) -> list[Floats]:
        """Held frames never count as speech."""
        return [frame for frame, held in self.frames if not held]


class Lister:
    """Equation 3 always has a winner, so a model of voices at large competes too, for strangers."""

    def __init__(self, setup: Setup) -> None:
        self.mixtures = Mixtures(setup.enrolled.voices)
        self._length = setup.settings.classic.candidates
        rows = fit_of("background", setup)["mixture"]
        self._background = Mixtures(Prints(("",) * len(rows), rows))

    def __call__(self, utterance: Floats, names: Sequence[str]) -> dict[str, float]:
        """At most M of the names, likeliest first. What their shares lack of one is a stranger's."""
        if not names:
            return {}
        anyone = self._background.log_likelihoods(utterance, [""]) - BACKGROUND_HANDICAP
        shares = expectation(np.hstack([self.mixtures.log_likelihoods(utterance, names), anyone]))
        best = np.argsort(-shares, kind="stable")[: self._length + 1]
        best = best[shares[best] >= LISTED_SHARE * shares[best[0]]]
        listed = [index for index in best if index < len(names)][: self._length]
        return {names[index]: float(shares[index] / shares[best].sum()) for index in listed}


class MixtureScorer:
    """The stage. Its list is empty when the voice is like nobody's that is enrolled."""

    def __init__(self, setup: Setup) -> None:
        self.lister = Lister(setup)
        self._presence = Presence(self.lister.mixtures.names, setup.settings.classic.burn_in_s)
        self._filter = HoldFilter()

    def step(self, inputs: Inputs) -> list[Voice]:
        hearing = inputs.one(Hearing)
        if hearing is None or hearing.mono is None or hearing.own_voice or not is_speech(hearing.speech):
            self._filter.push(None)
            return [Voice(inputs.tick)]
        features = cepstra(hearing.mono)
        self._filter.push(features)
        blocks = self._filter.speech()
        candidates = self._candidates(inputs.tick, np.concatenate(blocks))
        return [Voice(inputs.tick, len(blocks) * TICK_S, candidates=candidates, features=features)]

    def _candidates(self, tick: int, utterance: Floats) -> dict[str, float]:
        shares = self.lister(utterance, self._presence.to_compare(tick))
        if not shares:
            return {}
        least = min(shares.values()) * LISTED_SHARE
        return {name: shares.get(name, least) for name in self._presence.admit(tick, list(shares))}


class MixtureEmbedder:
    """People enrol close to a microphone and talk from across a room, so a model is made of both."""

    key = "classic-mixture-1"

    def __call__(self, speech: Sequence[Floats]) -> Floats:
        close = np.concatenate([np.zeros(0, np.float32), *speech])[: MAX_ENROLLED_S * RATE_HZ]
        if len(close) < MIN_ENROLLED_S * RATE_HZ or not close.any():
            return np.zeros((0, 1 + 2 * COEFFICIENTS), np.float32)
        random = np.random.default_rng(0)
        takes = [close, *(in_a_room(close, random) for _ in range(ROOMS))]
        return fit_mixture(np.concatenate([cepstra(take) for take in takes]))

    def is_one_voice(self, speech: Floats) -> bool:
        """It cannot tell: over seconds, cepstra differ as much between words as between people."""
        return True
