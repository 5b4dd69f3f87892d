"""Fits the weights that link a segment of speech to a face."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import minimize

from lookwho.core.activity.links import link_columns, observe
from lookwho.core.activity.senses import Senses
from lookwho.core.messages.arrays import Floats, softmax
from lookwho.core.messages.clock import block_end_s
from lookwho.core.messages.hearing import Voice, VoiceSegment
from lookwho.training.cues import LabelledCues

ENOUGH_EXAMPLES = 2000
PENALTY = 3.0
ONE_SPEAKER = 4  # tenths of a segment by which its speaker must lead the next


def fit_links(recordings: Sequence[LabelledCues], start: Floats) -> Floats:
    """The weights under which each segment's own face, or none, is likeliest."""
    met = [example for recording in recordings for example in _examples(recording)]
    if not met:
        return start
    # The last of each example's choices is someone out of view, whose score is zero.
    rows = np.zeros((len(met), max(len(columns) for columns, _ in met) + 1, len(start)))
    absent = np.zeros(rows.shape[:2])
    for index, (columns, _) in enumerate(met):
        rows[index, : len(columns)], absent[index, len(columns) : -1] = columns, -np.inf
    truth = np.arange(len(met)), np.array([speaker for _, speaker in met])
    # Data that is scant, or lacks a cue, only adjusts the weights that it started from.
    anchor = start * (len(met) < ENOUGH_EXAMPLES or not rows.any(axis=(0, 1)).all())

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        belief, away = softmax(rows @ weights + absent), weights - anchor
        loss = PENALTY * away @ away / 2 - np.log(belief[truth] + 1e-12).sum()
        belief[truth] -= 1
        return float(loss), PENALTY * away + np.einsum("efc,ef->c", rows, belief)

    return np.asarray(minimize(loss_and_gradient, anchor, jac=True, method="L-BFGS-B").x)


def _examples(recording: LabelledCues) -> Iterator[tuple[Floats, int]]:
    """For each segment and window with a face in view: the faces' columns, and which speaks, or -1."""
    senses = Senses(recording.setup.rig)
    for inputs in recording.ticks:
        senses.update(inputs)
        voice, now_s = inputs.one(Voice) or Voice(inputs.tick), block_end_s(inputs.tick)
        windows = [VoiceSegment(now_s - voice.span_s, now_s, None, None, 0)] if voice.span_s else []
        for segment in (*voice.segments, *windows):
            shares = recording.shares(segment.start_s, segment.end_s).most_common(2)
            (name, first), (_, second), *_ = *shares, ("", 0), ("", 0)
            observed = observe(segment, senses)
            owners = [recording.owners.get(face) for face in observed.span.faces]
            if any(owners) and first - second >= ONE_SPEAKER:
                yield link_columns(observed, senses.delay), owners.index(name) if name in owners else -1
