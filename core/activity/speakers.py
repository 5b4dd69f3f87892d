"""Who speaks in this tick: each candidate's evidence, and the decision that fitted weights draw from it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookwho.core.activity import choice
from lookwho.core.activity.evidence import DIRECTION, MOUTH, direction_columns, mouth_columns
from lookwho.core.activity.history import CueHistory
from lookwho.core.activity.senses import Senses
from lookwho.core.messages.arrays import Floats, logistic
from lookwho.core.messages.clock import BLOCK_FRAMES
from lookwho.core.models.trained import Fit

LOOK_BACK_TICKS = 12
PAUSE = 0.3  # a probability of speech
ANYONE = 0.4  # under half, since the detector doubts far and quiet voices
# The beliefs at which someone is reported, given that anyone speaks.
LEAST_FIRST = 0.35
LEAST_SECOND = 0.25  # the quieter of two voices seldom makes itself sure
LEAST_SECOND_UNSEEN = 0.6  # with no lips to go by, it is often an echo or a mirror image
SPANS = ("now", "before", "phrase", "lately")
# Bias, lips and motion. Not fitted: without sound, labels cannot tell speech from mouthing.
WITHOUT_SOUND = {"face": -1.0, "now_motion": 3.0, "lately_motion": 2.0, "now_lips": 1.0}


class Background(NamedTuple):
    """What is known of a candidate beside the cues of the last ticks. Each field is a column."""

    face: float = 0.0
    unseen: float = 0.0
    stranger: float = 0.0  # stands for everybody not yet heard
    unseen_with_faces: float = 0.0
    unseen_in_turn: float = 0.0
    crowd: float = 0.0
    unlabelled: float = 0.0
    talk: float = 0.0
    gone: float = 0.0
    hidden: float = 0.0  # last seen where the camera now looks
    holds_floor: float = 0.0  # the latest window of speech is theirs
    voice: float = 0.0
    voice_print: float = 0.0
    has_print: float = 0.0


_OF_PHRASE = ("holds_floor", "voice", "voice_print", "has_print", "unlabelled")
COLUMNS = (
    *Background._fields,
    *(f"fresh_{name}" for name in _OF_PHRASE),
    *("fresh_voice_lead", "speech", "dip", "phrase"),
    *(f"{span}_{name}" for span in SPANS for name in (*MOUTH, *DIRECTION, "lips_and_heard")),
)
_AT = {name: index for index, name in enumerate(COLUMNS)}
_CUES = {
    "lips": MOUTH,
    "direction": DIRECTION,
    "voice": ("voice", "voice_lead", "print"),
    "memory": ("holds_floor", "talk", "gone"),
}
_SHOWN = np.array([[name.endswith(ends) for name in COLUMNS] for ends in _CUES.values()])
_OF_ANY_FACE = [index for name, index in _AT.items() if name.endswith(("lips", "motion", "in_step", "heard"))]


def weigh(
    backgrounds: Sequence[Background],
    faces: Sequence[int],
    places: Floats,
    senses: Senses,
    window_tick: int,
) -> Floats:
    """Candidates x COLUMNS. Those in view come first. `places` is where each may be, over AZIMUTHS_DEG."""
    history, delay = senses.history, senses.delay
    now, speech = history.tick, history.speech(LOOK_BACK_TICKS)
    # The phrase began in the last tick that has a pause, but for one that is only now beginning.
    pauses = np.flatnonzero(speech[: 1 - BLOCK_FRAMES] < PAUSE)
    phrase = LOOK_BACK_TICKS - int(pauses.max(initial=-1) + 1) // BLOCK_FRAMES
    known = np.array(backgrounds)
    fresh = known[:, [_AT[name] for name in _OF_PHRASE]] * (now - window_tick < phrase)
    shared = speech[-7:-2].mean(), 1 - speech[-8:].min(), math.log(phrase) / 2
    parts = [known, fresh, np.tanh(fresh[:, 1:2] - fresh[:, 1].max()), np.tile(shared, (len(known), 1))]
    for first, last in (
        (now, now),
        (now - 1, now - 1),
        (now + 1 - phrase, now),
        (now + 1 - LOOK_BACK_TICKS, now),
    ):
        mouths = np.zeros((len(known), len(MOUTH)))
        if faces:  # a picture that is late has yet to show this sound's lips
            mouths[: len(faces)] = mouth_columns(history.span(first, last, faces), delay, max(delay.ticks, 0))
        heard = direction_columns(history.directions(first, last), places)
        parts += [
            mouths,
            heard,
            np.maximum(mouths[:, [MOUTH.index("lips")]], 0) * np.maximum(heard[:, :1], 0),
        ]
    return np.hstack(parts).astype(np.float32)


def speech_columns(rows: Floats, history: CueHistory) -> Floats:
    """The evidence that anyone speaks at all."""
    speech = history.speech(4)
    # The detector ranks well even where it is unsure, as in noise and from afar: its low range counts too.
    log_odds = np.log((speech + 1e-3) / (1.001 - speech)) / 5
    steps = [
        np.append(v[:10].reshape(2, 5).mean(axis=1), v[10:].reshape(5, 2).mean(axis=1))
        for v in (speech, log_odds)
    ]
    return np.concatenate([[1], *steps, rows[:, _OF_ANY_FACE].max(axis=0)])


def believe(rows: Floats, speech: Floats | None, fit: Fit) -> tuple[Floats, list[int]]:
    """Each candidate's probability of speaking, and which to report. `speech` is None without sound."""
    if speech is None:
        each = logistic(rows[:, [_AT[name] for name in WITHOUT_SOUND]] @ [*WITHOUT_SOUND.values()])
        each = each * rows[:, _AT["face"]]
        return each, [int(each.argmax())] if each.max() > 0.5 else []
    anyone, joint = float(logistic(speech @ fit["any_speech"])), choice.states(choice.scores(rows, fit))
    each = choice.marginals(joint)
    first = int(each.argmax())
    # A second must talk at the same time, and not merely be the next best guess.
    together = joint[first] + joint[:, first]
    together[first] = 0
    together /= np.where(rows[:, _AT["face"]], LEAST_SECOND, LEAST_SECOND_UNSEEN)
    chosen = [first, int(together.argmax())][: 1 + (together.max() > 1)]
    return anyone * each, chosen if anyone > ANYONE and each[first] > LEAST_FIRST else []


def cue_shares(rows: Floats, index: int, fit: Fit) -> dict[str, float]:
    """How much of a candidate's lead over the others is lost without each cue."""
    alone = choice.scores(np.concatenate([rows[None], rows[None] * ~_SHOWN[:, None]]), fit)[..., 0]
    lead = alone[:, index] - np.logaddexp.reduce(np.delete(alone, index, axis=1), axis=1)
    lost = np.maximum(lead[0] - lead[1:], 0)
    return dict(zip(_CUES, (lost / max(lost.sum(), 1e-9)).tolist(), strict=True))
