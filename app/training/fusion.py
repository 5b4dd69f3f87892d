"""Fits fusion's weights to labelled recordings.

The links come first, since the clustering rests on them. Then fusion runs, and the weights that choose a
tick's speakers are fitted to the candidates that it met.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from lookwho.core.activity import choice
from lookwho.core.identity.candidates import Candidate
from lookwho.core.identity.units import TALK_S, track_id
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.hearing import Voice
from lookwho.core.messages.setup import Setup
from lookwho.core.models.trained import Fit
from lookwho.core.pipeline.fusion import FusionStage, Weighing
from lookwho.training.cues import LabelledCues, handicaps
from lookwho.training.links import fit_links

ENOUGH_EXAMPLES = 10_000
WHO = ("who", "hidden", "hidden_who")  # the arrays of `choice.scores`
PENALTY = 100.0  # with less, the weights learn the composed scenes and do worse on real ones
OVERLAP_WEIGHT = 2.0  # people talk over each other twice as much in meetings as in composed scenes


@dataclass(frozen=True)
class LabelledTick:
    rows: Floats
    speech: Floats
    anyone: bool
    speakers: list[int]  # empty where it is not clear which candidates speak
    weight: float


def fit(recordings: Sequence[LabelledCues], start: Fit, seed: int = 0) -> Fit:
    voices = [voice for one in recordings for tick in one.ticks for voice in tick.all(Voice)]
    embeddings = [voice.embedding for voice in voices if voice.embedding is not None and voice.span_s >= 1]
    weights, random = dict(start), np.random.default_rng(seed)
    if len(embeddings) > 2000:  # fewer would be the mean of these people, not of all
        weights["voice_centre"] = np.mean(embeddings, axis=0)
    variants = [variant for recording in recordings for variant in handicaps(recording, random)]
    weights["link"] = fit_links(variants, start["link"])
    met = [example for variant in variants for example in examples(variant, weights)]
    return weights | _fit_examples(met, start, random)


def with_weights(setup: Setup, weights: Fit) -> Setup:
    trained = setup.trained | {f"fusion.{name}": array for name, array in weights.items()}
    return msgspec.structs.replace(setup, trained=trained)


def examples(recording: LabelledCues, weights: Fit) -> Iterator[LabelledTick]:
    """Runs fusion, and works out for each tick which of its candidates truly speak."""
    weighings: list[Weighing] = []
    fusion = FusionStage(with_weights(recording.setup, weights), weighings.append)
    known: dict[str | None, str] = {}  # by label, for a person of whom nothing is recent
    for inputs in recording.ticks:
        fusion.step(inputs)
        if not weighings or (weighing := weighings.pop()).speech is None:
            continue
        candidates, truth = weighing.candidates, recording.speaking((inputs.tick - 0.5) * TICK_S)
        names = [_true_name(candidate, recording, known) for candidate in candidates]
        speakers = {_best_of(name, names, candidates) for name in truth}
        clear = sorted(speakers) if len(speakers) == len(truth) <= 2 else []
        weight = OVERLAP_WEIGHT if len(truth) > 1 else 1.0
        yield LabelledTick(weighing.rows, weighing.speech, bool(truth), clear, weight)


def _true_name(candidate: Candidate, recording: LabelledCues, known: dict[str | None, str]) -> str | None:
    """Whose face they have, or else who did most of the speaking that is theirs."""
    if (cluster := candidate.cluster) is None:
        return None
    faces = [track_id(unit.id) for unit in cluster.units if unit.is_track]
    names = [recording.owners[face] for face in (candidate.face, *faces) if face in recording.owners]
    votes: Counter[str] = Counter()
    for unit in () if names else cluster.units:
        if unit.observed:
            votes += recording.shares(unit.start_s, unit.end_s)
        elif unit.label in known:
            names.append(known[unit.label])
    name = next(iter(names), max(votes, key=votes.__getitem__, default=cluster.label))
    if name and cluster.label:
        known[cluster.label] = name
    return name


def _best_of(name: str, names: list[str | None], candidates: list[Candidate]) -> int:
    """The candidate who is that person: their face, else their main label, else the stranger."""

    def claim(index: int) -> tuple[bool, bool, float]:
        face, cluster = candidates[index].face, candidates[index].cluster
        return face is not None, bool(cluster and cluster.label), cluster.sums[TALK_S] if cluster else 0

    return max(
        (index for index, other in enumerate(names) if other == name), key=claim, default=len(names) - 1
    )


def _fit_examples(met: Sequence[LabelledTick], start: Fit, random: np.random.Generator) -> Fit:
    evidence = np.array([example.speech for example in met])
    anyone = LogisticRegression(fit_intercept=False, max_iter=500).fit(evidence, [e.anyone for e in met])
    return {
        **_fit_who([example for example in met if example.speakers], start, random),
        "any_speech": np.where(evidence.any(axis=0), anyone.coef_[0], start["any_speech"]),
    }


def _fit_who(met: Sequence[LabelledTick], start: Fit, random: np.random.Generator) -> Fit:
    """The weights under which the true speakers are likeliest."""
    by_size: defaultdict[int, list[LabelledTick]] = defaultdict(list)
    for example in met:
        by_size[len(example.rows)].append(example)
    batches = [
        (
            np.array([e.rows for e in group]),
            np.array([e.weight for e in group], np.float32),
            np.array([e.speakers[0] for e in group]),
            np.array([e.speakers[-1] for e in group]),
        )
        for group in by_size.values()
    ]
    # Data that is scant, or lacks a cue, only adjusts the weights that it started from.
    scant = len(met) < ENOUGH_EXAMPLES or not np.any([e.rows.any(axis=0) for e in met], axis=0).all()
    begin = np.concatenate([start[name].ravel() for name in WHO])
    begin = begin if scant else random.normal(0, 0.1, len(begin))

    def unpacked(flat: Floats) -> Fit:
        parts = np.split(flat, np.cumsum([start[name].size for name in WHO])[:-1])
        return {name: part.reshape(start[name].shape) for name, part in zip(WHO, parts, strict=True)}

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        weights, away = unpacked(flat.astype(np.float32)), flat - begin * scant
        loss, gradient = PENALTY * float(away @ away) / 2, PENALTY * away
        for rows, costs, first, second in batches:
            joint = choice.states(choice.scores(rows, weights))
            truth = np.arange(len(rows)), first, second
            loss -= float(costs @ np.log(joint[truth] + 1e-12))
            joint[truth] -= 1
            alone = np.diagonal(joint, axis1=1, axis2=2)
            error = np.stack([alone, choice.marginals(joint) - alone], axis=-1) * costs[:, None, None]
            gradient += _backward(rows.reshape(-1, rows.shape[-1]), error.reshape(-1, 2), weights)
        return loss, gradient

    return unpacked(
        minimize(loss_and_gradient, begin, jac=True, method="L-BFGS-B", options={"maxiter": 200}).x
    )


def _backward(rows: Floats, error: Floats, weights: Fit) -> Floats:
    """The gradient for the arrays of WHO, given that for `choice.scores`."""
    hidden = np.tanh(rows @ weights["hidden"])
    inner = error @ weights["hidden_who"].T * (1 - hidden**2)
    return np.concatenate([rows.T @ error, rows.T @ inner, hidden.T @ error], axis=None)
