"""Both papers' experiments on the user's data, as tables and pictures."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from lookwho.core.messages.arrays import Floats
from lookwho.outputs import plots
from lookwho.outputs.tables import table
from lookwho.papers.stefanov import hmm_experiments
from lookwho.papers.stefanov.hmm_experiments import Result
from lookwho.scoring.ranking import Ranking
from lookwho.training.material import Material
from lookwho.training.parts import TooLittle, trials

DESCRIPTORS = ("X1: lips", "X2: appearance", "X3: colour", "X4: voice")
CLASSES = ("not speaking", "speaking")
DRAWN = {"per person": "hmm-per-person", "across people, vote": "hmm-across-people"}


def gplm(material: Material, pictures: Path | None) -> str:
    outcome = trials(material)
    if pictures:
        right = outcome.right > 0
        plots.roc(pictures / "gplm-roc.png", {"held-out rows": Ranking(outcome.probabilities, outcome.right)})
        values = dict(zip(DESCRIPTORS, outcome.table.T, strict=True))
        plots.descriptors(pictures / "gplm-descriptors.png", values, right)
        chosen = outcome.probabilities >= outcome.fit["threshold"]
        counts, kinds = np.histogram2d(right, chosen, [[0, 0.5, 1]] * 2)[0], ("another", "the speaker")
        plots.confusion(pictures / "gplm-confusion.png", counts, kinds, kinds, "Held-out rows")
    rows = {
        row.person: {
            "trials": row.trials,
            "rows": row.rows,
            "wrong rows": row.row_error,
            "wrong trials": row.trial_error,
        }
        for row in outcome.errors
    }
    return table("GPLM, held-out trials", rows)


def hmm(material: Material, pictures: Path | None) -> str:
    results = hmm_experiments.folds(material.unit_clips, material.seed)
    if all(row.experiment == "majority class" for row in results):
        raise TooLittle(
            f"the experiments need one person with {hmm_experiments.MIN_SOURCES} clips, or two people, "
            "seen speaking and not speaking for some seconds each"
        )
    tables = []
    for mean in hmm_experiments.means(results):
        own = [row for row in results if (row.experiment, row.window_s) == (mean.experiment, mean.window_s)]
        title = f"HMM, {mean.experiment}, {mean.window_s:g} s"
        tables.append(table(title, {row.person: _figures(row) for row in [*own, mean]}))
        if pictures and mean.experiment in DRAWN:
            path = pictures / f"{DRAWN[mean.experiment]}-{mean.window_s:g}s.png"
            plots.confusion(path, _counts(own), CLASSES, CLASSES, title)
    return "\n\n".join(tables)


PROTOCOLS: dict[str, Callable[[Material, Path | None], str]] = {"gplm": gplm, "hmm": hmm}


def _counts(results: Sequence[Result]) -> Floats:
    windows = np.array([(row.silent, row.speaking) for row in results])
    right = (windows * [(row.silent_right, row.speaking_right) for row in results]).sum(axis=0)
    wrong = windows.sum(axis=0) - right
    return np.array([[right[0], wrong[0]], [wrong[1], right[1]]]).round()


def _figures(row: Result) -> dict[str, float]:
    return {
        "silent": row.silent,
        "speaking": row.speaking,
        "silent right": row.silent_right,
        "speaking right": row.speaking_right,
        "accuracy": row.accuracy,
        "SD": row.accuracy_sd,
        "balanced": row.balanced_accuracy,
    }
