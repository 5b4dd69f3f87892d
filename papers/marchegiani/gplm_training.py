"""Fits the GPLM on simulated trials, and tests it as the paper does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookwho.core.messages.arrays import Floats
from lookwho.core.models.trained import Fit
from lookwho.papers.marchegiani.estimator import GPLM
from lookwho.papers.marchegiani.simulation import Simulator, Trial, TrialClip

TRAINING_TRIALS, TESTING_TRIALS = 427, 498  # as in the paper
EVERYONE = "(all)"


class Errors(NamedTuple):
    """One line of the table, for the trials in which this person spoke."""

    person: str
    trials: int
    rows: int
    row_error: float  # rows on the wrong side of the decision threshold
    trial_error: float  # trials whose likeliest row is not the speaker's


class TrialResults(NamedTuple):
    fit: Fit  # the part `gplm`, from the training trials alone
    errors: list[Errors]  # per person, then for EVERYONE
    # For figures 5 and 6, each held-out row: X1 to X4, its probability, and whether it is the speaker's.
    table: Floats
    probabilities: Floats
    right: Floats


def run_trials(clips: Sequence[TrialClip], seed: int = 0, trained: Fit | None = None) -> TrialResults:
    """The paper's protocol. No clip serves two of enrolment, training and testing."""
    simulator = Simulator(clips, seed, trained)
    table, right = _stacked(simulator.trials(simulator.training, TRAINING_TRIALS))
    model = GPLM().fit(table, right)
    threshold = _threshold(model.predict_proba(table)[:, 1], right)
    model.set_params(threshold=threshold)
    arrays = {
        **model.regression_._asdict(),
        "threshold": [threshold],
        "own_distances": simulator.own_distances(simulator.training),
    }
    held_out = simulator.trials(simulator.testing, TESTING_TRIALS)
    speakers = sorted({trial.speaker for trial in held_out})
    errors = [_errors(model, name, [t for t in held_out if t.speaker == name]) for name in speakers]
    errors.append(_errors(model, EVERYONE, held_out))
    table, right = _stacked(held_out)
    fit = {name: np.asarray(array, np.float32) for name, array in arrays.items()}
    return TrialResults(fit, errors, table, model.predict_proba(table)[:, 1], right)


def _stacked(trials: Sequence[Trial]) -> tuple[Floats, Floats]:
    right = [float(row == trial.right) for trial in trials for row in range(len(trial.table))]
    return np.concatenate([trial.table for trial in trials]), np.array(right)


def _threshold(probabilities: Floats, right: Floats) -> float:
    """The cut with the fewest wrong rows; the middle one of several."""
    cuts = np.arange(0.05, 0.96, 0.01)
    wrong = ((probabilities >= cuts[:, None]) != right).sum(axis=1)
    return float(np.median(cuts[wrong == wrong.min()]))


def _errors(model: GPLM, person: str, trials: Sequence[Trial]) -> Errors:
    table, right = _stacked(trials)
    missed = [model.regression_.log_odds(trial.table).argmax() != trial.right for trial in trials]
    return Errors(person, len(trials), len(table), 1 - model.score(table, right), float(np.mean(missed)))
