"""Fits the 2016 paper's two models to labelled action units."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from hmmlearn.base import BaseHMM
from hmmlearn.hmm import GaussianHMM
from numpy.typing import NDArray

from lookwho.core.errors import BadInput
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import FRAME_S
from lookwho.core.models.trained import Fit
from lookwho.papers.stefanov.hmm import CLASSES, Gaussians, observations

SILENCE_S = 0.2  # a shorter pause is part of the speech around it
MIN_FRAMES = 75  # of each class, to fit
ROUNDS = 6
PRIOR_FRAMES = 30  # each state's covariance starts with this much of a diagonal one
MIN_SPREAD = 0.003  # so that a unit that never moves in training cannot decide everything later


class UnitClip(NamedTuple):
    """One face through one recording, 25 frames a second."""

    person: str
    source: str  # clips with one source are never split between training and test
    units: Floats  # frames x 17; NaN where the face was not seen
    speaking: NDArray[np.bool_]  # per frame


class Design(NamedTuple):
    silent_states: int = 8
    speaking_states: int = 8
    covariance: Literal["full", "diag"] = "full"


PAPER = Design()


def labels_from_speech(spans_s: Iterable[Sequence[float]], frames: int) -> NDArray[np.bool_]:
    """Which frames are speaking, given the start and end of each stretch of voice activity."""
    middles_s = (np.arange(frames) + 0.5) * FRAME_S
    speaking = np.zeros(frames, bool)
    last_end_s = -np.inf
    for start_s, end_s in sorted(map(tuple, spans_s)):
        if round(start_s - last_end_s, 6) < SILENCE_S:
            start_s = min(start_s, last_end_s)
        speaking[slice(*np.searchsorted(middles_s, [start_s, end_s]))] = True
        last_end_s = max(last_end_s, end_s)
    return speaking


def stretches(clips: Iterable[UnitClip], speaking: bool) -> Iterator[Floats]:
    """The observations of each unbroken run of one class."""
    for clip in clips:
        values = observations(clip.units)
        inside = (clip.speaking == speaking) & ~np.isnan(values).any(axis=1)
        for start, end in np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2):
            yield values[start:end]


def frame_counts(clips: Sequence[UnitClip]) -> list[int]:
    """Of not speaking, and of speaking."""
    return [sum(map(len, stretches(clips, speaking))) for speaking in (False, True)]


def fit(clips: Sequence[UnitClip], design: Design = PAPER, seed: int = 0) -> Fit:
    """The arrays of the part `hmm`."""
    if min(counts := frame_counts(clips)) < MIN_FRAMES:
        raise BadInput(
            f"the HMMs need {MIN_FRAMES} frames of a face not speaking and as many of one speaking; "
            f"there are {counts[0]} and {counts[1]}"
        )
    runs = [list(stretches(clips, speaking)) for speaking in (False, True)]
    spread = np.maximum(np.vstack(runs[0] + runs[1]).std(axis=0), MIN_SPREAD)
    arrays: Fit = {}
    for name, own, states in zip(CLASSES, runs, design[:2], strict=True):
        model = _fit_one([run / spread for run in own], states, design.covariance, seed)
        model["means"] = model["means"] * spread
        model["covariances"] = model["covariances"] * np.outer(spread, spread)
        arrays |= {f"{name}_{key}": array.astype(np.float32) for key, array in model.items()}
    return arrays


def _fit_one(runs: Sequence[Floats], states: int, covariance: str, seed: int) -> Fit:
    values, lengths = np.vstack(runs), [len(run) for run in runs]
    size = values.shape[1]
    variances = values.var(axis=0) + 0.01
    full = covariance == "full"
    spread = np.stack([np.diag(variances) if full else variances] * states)
    model = (FullHmm if full else GaussianHMM)(
        states,
        covariance,
        transmat_prior=1.1,  # keeps every move possible
        means_prior=values.mean(axis=0),
        means_weight=0.01,
        covars_prior=PRIOR_FRAMES * spread,
        covars_weight=PRIOR_FRAMES + (size if full else 1),  # hmmlearn takes the second term off again
        n_iter=ROUNDS,
        tol=-np.inf,
        params="tmc",
        init_params="m",
        random_state=seed,
    )
    model.startprob_ = np.full(states, 1 / states)
    model.transmat_ = (np.eye(states) + 1 / states) / 2
    model.covars_ = spread
    # hmmlearn warns of few data and of a falling likelihood. Under a prior neither is a fault.
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    model.fit(values, lengths)
    # A window may begin anywhere in a run, so it starts in each state as often as that state is held.
    start = np.linalg.matrix_power(model.transmat_, 25).mean(axis=0)
    return {"start": start, "moves": model.transmat_, "means": model.means_, "covariances": model.covars_}


class FullHmm(GaussianHMM):  # type: ignore[misc]
    """hmmlearn's full-covariance model with the same results, quicker on many short runs.

    It factors the covariances once a round instead of once a run, and sums by matrix products.
    """

    def _initialize_sufficient_statistics(self) -> Any:
        self._gaussians = Gaussians(self.means_, self.covars_)
        return super()._initialize_sufficient_statistics()

    def _compute_log_likelihood(self, values: Floats) -> Floats:
        return np.ascontiguousarray(self._gaussians.log_density(values))

    def _accumulate_sufficient_statistics(
        self, stats: dict[str, Floats], values: Floats, lattice: Floats, posteriors: Floats, *passes: Any
    ) -> None:
        BaseHMM._accumulate_sufficient_statistics(self, stats, values, lattice, posteriors, *passes)
        stats["post"] += posteriors.sum(axis=0)
        stats["obs"] += posteriors.T @ values
        stats["obs*obs.T"] += (posteriors.T[:, None] * values.T) @ values
