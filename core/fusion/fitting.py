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

from lookwho.core.arrays import Floats
from lookwho.core.clock import TICK_S
from lookwho.core.fusion import filter
from lookwho.core.fusion.evidence import CUES
from lookwho.core.fusion.stage import Fusion, Weighing
from lookwho.core.geometry import Box
from lookwho.core.messages.base import Message
from lookwho.core.messages.hearing import Hearing, Voice
from lookwho.core.messages.sight import FaceReport, View
from lookwho.core.parts import Inputs
from lookwho.core.setup import Enrolled, Setup
from lookwho.core.trained import Fit

HIDDEN_UNITS = 12
PENALTY = {"linear": 1.0, "hidden": 6.0, "hidden_bias": 1.0, "output": 6.0}


@dataclass(frozen=True)
class Lesson:
    """A recording's cues, with the truth."""

    setup: Setup
    ticks: Sequence[Inputs]  # what fusion received
    speaking: Callable[[float], set[str]]  # who speaks at a time
    face_of: Callable[[float, Box], str | None] = lambda t_s, box: None  # whose face a box is, where labelled


@dataclass(frozen=True)
class Example:
    rows: Floats
    any_speech: Floats
    anyone: bool
    speakers: list[int]  # empty where it is not clear which candidates speak


def fit(lessons: Sequence[Lesson], start: Fit, rounds: int = 3) -> Fit:
    embeddings = [
        v.embedding for one in lessons for tick in one.ticks for v in tick.all(Voice) if v.span_s >= 1
    ]
    weights = dict(start)
    if len(embeddings) > 2000:  # fewer would be the mean of these people, not of all
        weights["voice_centre"] = np.mean([e for e in embeddings if e is not None], axis=0)
    for _ in range(rounds):
        met = [e for lesson in lessons for variant in handicaps(lesson) for e in examples(variant, weights)]
        weights |= fit_examples(met, weights)
    return weights


def handicaps(lesson: Lesson) -> Iterator[Lesson]:
    """The lesson whole, and as users with fewer devices or no gallery would have it."""
    strangers = replace(lesson, setup=msgspec.structs.replace(lesson.setup, enrolled=Enrolled()))
    yield lesson
    yield without(lesson, "direction")
    yield without(strangers, "direction")
    yield without(lesson, "picture", "direction")
    yield without(strangers, "picture")
    yield without(strangers, "sound")


def without(lesson: Lesson, *cues: str) -> Lesson:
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

    ticks = [Inputs(t.tick, [m for m in map(reduce, t.messages) if m is not None]) for t in lesson.ticks]
    return replace(lesson, ticks=ticks)


def with_weights(setup: Setup, weights: Fit) -> Setup:
    trained = setup.trained | {f"fusion.{name}": array for name, array in weights.items()}
    return msgspec.structs.replace(setup, trained=trained)


def examples(lesson: Lesson, weights: Fit) -> Iterator[Example]:
    """Runs fusion, then works out with hindsight which true person each of its persons was."""
    weighings: list[Weighing] = []
    fusion = Fusion(with_weights(lesson.setup, weights), weighings.append)
    votes: defaultdict[int, Counter[str]] = defaultdict(Counter)
    certain: list[list[str | None]] = []
    for inputs in lesson.ticks:
        fusion.step(inputs)
        t_s = (inputs.tick - 0.5) * TICK_S
        certain.append([])
        for candidate in weighings[-1].candidates:
            person, box = candidate.person, candidate.track.box if candidate.track else None
            named = (lesson.face_of(t_s, box) if box else None) or (
                None if person.named_by_voice else person.name
            )
            certain[-1].append(named)
            if named:
                votes[person.key][named] += 5
            elif person.speaking > 0.5:
                votes[person.key].update(lesson.speaking(t_s))
    for weighing, names in zip(weighings, certain, strict=True):
        truth = lesson.speaking((weighing.tick - 0.5) * TICK_S)
        *met, _newcomer = (
            name or next((voted for voted, _ in votes[c.person.key].most_common(1)), None)
            for name, c in zip(names, weighing.candidates, strict=True)
        )
        speakers = {_best_of(name, met, weighing) for name in truth}
        clear = len(speakers) == len(truth) <= 2
        if weighing.any_speech[0] == 0:  # without sound only faces can speak
            speakers = {index for index in speakers if weighing.candidates[index].track}
            truth = truth if speakers else set()
        yield Example(weighing.rows, weighing.any_speech, bool(truth), sorted(speakers) if clear else [])


def _best_of(name: str, met: list[str | None], weighing: Weighing) -> int:
    """The candidate who is that person: their face, else the first label they got, else the newcomer."""
    own = [index for index, other in enumerate(met) if other == name]
    candidates = weighing.candidates
    return min(own, key=lambda n: (candidates[n].track is None, candidates[n].person.key), default=len(met))


def fit_examples(met: Sequence[Example], start: Fit) -> Fit:
    fitted = _fit_who([example for example in met if example.speakers], start)
    anyone = LogisticRegression(fit_intercept=False, max_iter=500)
    anyone.fit([example.any_speech for example in met], [example.anyone for example in met])
    return fitted | {"any_speech": anyone.coef_[0]}


def _fit_who(met: Sequence[Example], start: Fit) -> Fit:
    """The weights under which the true speakers are likeliest."""
    by_size: defaultdict[int, list[Example]] = defaultdict(list)
    for example in met:
        by_size[len(example.rows)].append(example)
    batches = [
        (
            np.array([e.rows for e in group], np.float32),
            *np.array([(e.speakers[0], e.speakers[-1]) for e in group]).T,
        )
        for group in by_size.values()
    ]
    random = np.random.default_rng(0)
    shapes = {"linear": (len(CUES), 2), "hidden": (len(CUES), HIDDEN_UNITS)}
    shapes |= {"hidden_bias": (1, HIDDEN_UNITS), "output": (HIDDEN_UNITS, 2)}
    ends = np.cumsum([rows * columns for rows, columns in shapes.values()])

    def unpack(flat: Floats) -> Fit:
        parts = np.split(flat.astype(np.float32), ends[:-1])
        return {name: part.reshape(shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        weights = unpack(flat)
        loss = sum(PENALTY[name] * float(np.square(array).sum()) / 2 for name, array in weights.items())
        gradient = {name: PENALTY[name] * array for name, array in weights.items()}
        for rows, first, second in batches:
            joint = filter.states(filter.scores(rows, weights))
            truth = np.arange(len(rows)), first, second
            loss -= float(np.log(joint[truth] + 1e-12).sum())
            joint[truth] -= 1
            alone = np.diagonal(joint, axis1=1, axis2=2)
            error = np.stack([alone, filter.marginals(joint) - alone], axis=-1).reshape(-1, 2)
            flat_rows = rows.reshape(-1, len(CUES))
            hidden = np.tanh(flat_rows @ weights["hidden"] + weights["hidden_bias"])
            inner = (error @ weights["output"].T) * (1 - hidden**2)
            gradient["linear"] += flat_rows.T @ error
            gradient["output"] += hidden.T @ error
            gradient["hidden"] += flat_rows.T @ inner
            gradient["hidden_bias"] += inner.sum(axis=0)
        return loss, np.concatenate([array.ravel() for array in gradient.values()]).astype(float)

    flat = np.concatenate([start[name].ravel() for name in shapes]) + 0.01 * random.standard_normal(ends[-1])
    return unpack(minimize(loss_and_gradient, flat, jac=True, method="L-BFGS-B", options={"maxiter": 150}).x)
