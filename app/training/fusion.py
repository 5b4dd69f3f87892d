"""Fits the filter's weights to labelled recordings.

The filter's evidence includes its own earlier beliefs and the voices that it learned from them. So each round
runs fusion with the last round's weights, and fits new ones to the evidence that it met on the way.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from lookwho.core.fusion import filter
from lookwho.core.fusion.evidence import CUES, Candidate
from lookwho.core.fusion.speech import is_heard
from lookwho.core.fusion.stage import FusionStage, Weighing
from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.hearing import Hearing, Voice
from lookwho.core.messages.setup import Enrolled, Setup
from lookwho.core.messages.sight import FaceReport, View
from lookwho.core.models.trained import Fit
from lookwho.core.parts import Inputs

REAL_LIPS_LOG_ODDS = -1.0  # people in conversation move their lips less clearly than those who recite
REAL_IN_STEP = 0.5  # and turn their heads
ENOUGH_EXAMPLES = 10_000
WHO = ("who", "hidden", "hidden_who")  # the arrays of `filter.scores`
PENALTY = 30.0  # per round
OVERLAP_WEIGHT = 2.0  # people talk over each other twice as much in meetings as in composed scenes
WRONG_NAME_COST = 1.5  # of giving a newcomer's speech to a face or a name, against any other error


@dataclass(frozen=True)
class LabelledCues:
    """A recording's cues, with the truth."""

    setup: Setup
    ticks: Sequence[Inputs]  # what fusion received
    speaking: Callable[[float], set[str]]  # who speaks at a time
    face_of: Callable[[float, Box], str | None] = lambda t_s, box: None  # whose face a box is, where labelled


@dataclass(frozen=True)
class LabelledTick:
    rows: Floats
    any_speech: Floats
    anyone: bool
    speakers: list[int]  # empty where it is not clear which candidates speak
    weight: float


def fit(recordings: Sequence[LabelledCues], start: Fit, rounds: int = 3) -> Fit:
    embeddings = [
        v.embedding for one in recordings for tick in one.ticks for v in tick.all(Voice) if v.span_s >= 1
    ]
    weights = dict(start)
    if len(embeddings) > 2000:  # fewer would be the mean of these people, not of all
        weights["voice_centre"] = np.mean([e for e in embeddings if e is not None], axis=0)
    met: list[LabelledTick] = []
    for done in range(rounds):
        # Earlier rounds stay in: weights fitted to the last alone swing from one bad habit to its opposite.
        met += [
            e
            for recording in recordings
            for variant in handicaps(recording)
            for e in examples(variant, weights)
        ]
        weights |= _fit_examples(met, start, PENALTY * (done + 1))
    return weights


def handicaps(recording: LabelledCues) -> Iterator[LabelledCues]:
    """The recording whole, and as users with fewer devices or no gallery would have it."""
    strangers = replace(recording, setup=msgspec.structs.replace(recording.setup, enrolled=Enrolled()))
    yield recording
    yield _with_lips_moved(without(strangers, "direction"), REAL_LIPS_LOG_ODDS)
    yield without(recording, "direction")


def _with_lips_moved(recording: LabelledCues, log_odds: float) -> LabelledCues:
    def move(message: Message) -> Message:
        if isinstance(message, FaceReport) and message.lips is not None:
            return msgspec.structs.replace(
                message, lips=message.lips + log_odds, in_step=message.in_step * REAL_IN_STEP
            )
        return message

    return replace(
        recording, ticks=[Inputs(tick.tick, list(map(move, tick.messages))) for tick in recording.ticks]
    )


def without(recording: LabelledCues, *cues: str) -> LabelledCues:
    """`cues` are among picture, lips, sound, direction and voice."""

    def reduce(message: Message) -> Message | None:
        match message:
            case View() | FaceReport() if "picture" in cues:
                return None
            case FaceReport() if "lips" in cues:
                return msgspec.structs.replace(message, lips=None, motion=None)
            case FaceReport() if "sound" in cues:
                return msgspec.structs.replace(message, lips=None)
            case Hearing() | Voice() if "sound" in cues:
                return None
            case Hearing() if "direction" in cues:
                return msgspec.structs.replace(message, direction=None)
            case Voice() if "voice" in cues:
                return None
        return message

    ticks = [Inputs(t.tick, [m for m in map(reduce, t.messages) if m is not None]) for t in recording.ticks]
    return replace(recording, ticks=ticks)


def with_weights(setup: Setup, weights: Fit) -> Setup:
    trained = setup.trained | {f"fusion.{name}": array for name, array in weights.items()}
    return msgspec.structs.replace(setup, trained=trained)


def examples(recording: LabelledCues, weights: Fit) -> Iterator[LabelledTick]:
    """Runs fusion, and works out for each tick which of its candidates truly speak."""
    weighings: list[Weighing] = []
    fusion = FusionStage(with_weights(recording.setup, weights), weighings.append)
    # A guest is whoever did most of the speaking that they have been credited with so far.
    credited: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for inputs in recording.ticks:
        fusion.step(inputs)
        candidates, rows, any_speech = weighings.pop()
        t_s = (inputs.tick - 0.5) * TICK_S
        truth = recording.speaking(t_s)
        names: list[str | None] = []
        for candidate in candidates[:-1]:
            votes, box = credited[candidate.person.key], candidate.track.box if candidate.track else None
            name = (recording.face_of(t_s, box) if box else None) or candidate.person.name
            votes.update([name] if name else [])
            names.append(name or max(votes, key=votes.__getitem__, default=None))
        for candidate in candidates:
            credited[candidate.person.key].update(sorted(truth) if candidate.person.speaking > 0.5 else [])
        speakers = {_best_of(name, names, candidates) for name in truth}
        clear = len(speakers) == len(truth) <= 2
        if is_heard(any_speech):
            at_stake = speakers == {len(names)} and any(c.track or c.person.name for c in candidates[:-1])
            weight = WRONG_NAME_COST if at_stake else OVERLAP_WEIGHT if len(truth) > 1 else 1.0
            yield LabelledTick(rows, any_speech, bool(truth), sorted(speakers) if clear else [], weight)


def _best_of(name: str, names: list[str | None], candidates: list[Candidate]) -> int:
    """The candidate who is that person: their face, else the likeliest of their labels, else the newcomer."""

    def claim(index: int) -> tuple[bool, float]:
        return candidates[index].track is not None, candidates[index].person.speaking

    return max((index for index, other in enumerate(names) if other == name), key=claim, default=len(names))


def _fit_examples(met: Sequence[LabelledTick], start: Fit, penalty: float) -> Fit:
    evidence = np.array([example.any_speech for example in met])
    anyone = LogisticRegression(fit_intercept=False, max_iter=500).fit(evidence, [e.anyone for e in met])
    return {
        **_fit_who([example for example in met if example.speakers], start, penalty),
        "any_speech": np.where(evidence.any(axis=0), anyone.coef_[0], start["any_speech"]),
    }


def _fit_who(met: Sequence[LabelledTick], start: Fit, penalty: float) -> Fit:
    """The weights under which the true speakers are likeliest."""
    by_size: defaultdict[int, list[LabelledTick]] = defaultdict(list)
    for example in met:
        by_size[len(example.rows)].append(example)
    batches = [
        (
            np.array([e.rows for e in group]),
            np.array([e.weight for e in group]),
            *np.array([(e.speakers[0], e.speakers[-1]) for e in group]).T,
        )
        for group in by_size.values()
    ]
    # Data that is scant, or lacks a cue, only adjusts the weights that it started from.
    scant = len(met) < ENOUGH_EXAMPLES or not np.any([e.rows.any(axis=0) for e in met], axis=0).all()

    begin = np.concatenate([start[name].ravel() for name in WHO])

    def unpacked(flat: Floats) -> Fit:
        parts = np.split(flat, np.cumsum([start[name].size for name in WHO])[:-1])
        return {name: part.reshape(start[name].shape) for name, part in zip(WHO, parts, strict=True)}

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        weights, away = unpacked(flat), flat - begin * scant
        loss, gradient = penalty * float(away @ away) / 2, penalty * away
        for rows, costs, first, second in batches:
            joint = filter.states(filter.scores(rows, weights))
            truth = np.arange(len(rows)), first, second
            loss -= float(costs @ np.log(joint[truth] + 1e-12))
            joint[truth] -= 1
            alone = np.diagonal(joint, axis1=1, axis2=2)
            error = np.stack([alone, filter.marginals(joint) - alone], axis=-1) * costs[:, None, None]
            gradient += _backward(rows.reshape(-1, len(CUES)), error.reshape(-1, 2), weights)
        return loss, gradient

    return unpacked(
        minimize(loss_and_gradient, begin, jac=True, method="L-BFGS-B", options={"maxiter": 200}).x
    )


def _backward(rows: Floats, error: Floats, weights: Fit) -> Floats:
    """The gradient for the arrays of WHO, given that for `filter.scores`."""
    hidden = np.tanh(rows @ weights["hidden"])
    inner = error @ weights["hidden_who"].T * (1 - hidden**2)
    return np.concatenate([rows.T @ error, rows.T @ inner, hidden.T @ error], axis=None)
