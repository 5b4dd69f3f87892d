"""Fits the SVM that tells speech from noise, and the mixture that stands for strangers' voices."""

from collections.abc import Iterable, Sequence

import numpy as np

from lookwho.core.errors import BadInput
from lookwho.core.hearing.channels import Leveller
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import BLOCK_SAMPLES, RATE_HZ
from lookwho.core.models.trained import Fit
from lookwho.papers.marchegiani.cepstra import cepstra
from lookwho.papers.marchegiani.mixtures import fit_mixture
from lookwho.papers.marchegiani.speech import SpeechFeatures

Spans = Sequence[tuple[float, float]]
MIN_BLOCKS = 10


def spoken_shares(samples: int, speech: Spans) -> Floats:
    """How much of each whole block the spans of speech cover."""
    spoken = np.zeros(samples // BLOCK_SAMPLES * BLOCK_SAMPLES, bool)
    for start_s, end_s in speech:
        spoken[max(round(start_s * RATE_HZ), 0) : max(round(end_s * RATE_HZ), 0)] = True
    shares: Floats = spoken.reshape(-1, BLOCK_SAMPLES).mean(axis=1)
    return shares


def fit_svm(recordings: Iterable[tuple[Floats, Spans]]) -> Fit:
    """The part `svm`, from mono sound at RATE_HZ, each recording with its spans of speech in seconds."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    rows, labels = [], []
    for sound, speech in recordings:
        features, leveller, spoke = SpeechFeatures(), Leveller(), False
        for index, share in enumerate(spoken_shares(len(sound), speech)):
            block = sound[index * BLOCK_SAMPLES : (index + 1) * BLOCK_SAMPLES]
            rows.append(features(leveller(block, after_speech=spoke)))  # as the localiser hands it over
            labels.append(spoke := bool(share >= 0.5))
    if min(sum(labels), len(labels) - sum(labels)) < MIN_BLOCKS:
        raise BadInput("the speech detector needs at least 2 s of speech and 2 s without any to train on")
    # The paper trains on as many frames of noise as of speech.
    svm = LinearSVC(C=10, class_weight="balanced", dual=False).fit(rows, labels)
    margins = svm.decision_function(rows)[:, None]
    # Platt's scaling without an offset makes the margin log odds and leaves the SVM's boundary in place.
    platt = LogisticRegression(fit_intercept=False, class_weight="balanced").fit(margins, labels)
    scale = platt.coef_[0, 0]
    return {"weights": (scale * svm.coef_[0]).astype("f4"), "bias": (scale * svm.intercept_).astype("f4")}


def fit_background(recordings: Iterable[tuple[Floats, Spans]]) -> Fit:
    """The part `background`, from the same input as `fit_svm`. It needs many voices, in several rooms."""
    frames = [
        cepstra(sound[index * BLOCK_SAMPLES : (index + 1) * BLOCK_SAMPLES])
        for sound, speech in recordings
        for index in np.flatnonzero(spoken_shares(len(sound), speech) == 1)[::3]
    ]
    if len(frames) < MIN_BLOCKS:
        raise BadInput("the model of voices at large needs at least 6 s of speech to train on")
    return {"mixture": fit_mixture(np.concatenate(frames))}
