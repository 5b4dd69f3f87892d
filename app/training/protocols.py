"""Both papers' experiments on the user's data, as tables and pictures."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from lookwho import plots
from lookwho.core.arrays import Floats
from lookwho.core.lips import hmm_experiments
from lookwho.core.lips.hmm_experiments import Result
from lookwho.core.metrics.ranking import Ranking
from lookwho.display import markdown_table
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
        counts, rows = np.histogram2d(right, chosen, [[0, 0.5, 1]] * 2)[0], ("another", "the speaker")
        plots.confusion(pictures / "gplm-confusion.png", counts, rows, rows, "Held-out rows")
    return "Marchegiani et al. 2009: held-out simulated trials\n\n" + markdown_table(
        ["Speaker", "Trials", "Rows", "Wrong rows %", "Wrong trials %"],
        [
            [row.person, str(row.trials), str(row.rows), *_percent(row.row_error, row.trial_error)]
            for row in outcome.errors
        ],
    )


def hmm(material: Material, pictures: Path | None) -> str:
    results = hmm_experiments.folds(material.unit_clips, material.seed)
    if all(row.experiment == "majority class" for row in results):
        raise TooLittle(
            f"the experiments need one person with {hmm_experiments.MIN_SOURCES} clips, or two people, "
            "seen speaking and not speaking for some seconds each"
        )
    rows: list[Result] = []
    for mean in hmm_experiments.means(results):
        own = [row for row in results if (row.experiment, row.window_s) == (mean.experiment, mean.window_s)]
        rows += [*own, mean]
        if pictures and mean.experiment in DRAWN:
            path = pictures / f"{DRAWN[mean.experiment]}-{mean.window_s:g}s.png"
            plots.confusion(path, _counts(own), CLASSES, CLASSES, f"{mean.experiment}, {mean.window_s:g} s")
    headings = [
        "Experiment",
        "Person",
        "Window s",
        "Silent",
        "Speaking",
        "Silent right %",
        "Speaking right %",
    ]
    return "Stefanov et al. 2016: windows of one class\n\n" + markdown_table(
        [*headings, "Accuracy %", "SD", "Balanced %"],
        [
            [
                *(row.experiment, row.person, f"{row.window_s:g}", str(row.silent), str(row.speaking)),
                *_percent(row.silent_right, row.speaking_right, row.accuracy, row.accuracy_sd),
                *_percent(row.balanced_accuracy),
            ]
            for row in rows
        ],
        text_columns=2,
    )


PROTOCOLS: dict[str, Callable[[Material, Path | None], str]] = {"gplm": gplm, "hmm": hmm}


def _counts(results: Sequence[Result]) -> Floats:
    windows = np.array([(row.silent, row.speaking) for row in results])
    right = (windows * [(row.silent_right, row.speaking_right) for row in results]).sum(axis=0)
    wrong = windows.sum(axis=0) - right
    return np.array([[right[0], wrong[0]], [wrong[1], right[1]]]).round()


def _percent(*shares: float) -> list[str]:
    return [f"{100 * share:.1f}" for share in shares]
