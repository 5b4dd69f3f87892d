import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from lookwho.core.messages.arrays import logistic
from lookwho.core.messages.setup import Setup
from lookwho.core.models.trained import fit_of
from lookwho.papers.marchegiani.estimator import GPLM, GRID, Smoother, epanechnikov
from lookwho.papers.marchegiani.gplm import Regression
from lookwho.papers.marchegiani.trial import trial_table, union

BETA = np.array([-3.0, 1.5])
TABLE_1 = np.array([
    [0.6909, 0.0013, 0.4419, 0.505],
    [0.3090, 0.0922, 0.4652, 0.505],
    [0.6909, 0.1529, 0.9516, 0.334],
    [0.3090, 0.1237, 0.3638, 0.334],
    [0.6909, 0.0014, 0.3954, 0.161],
    [0.3090, 0.1897, 0.5641, 0.161],
])  # fmt: skip


def true_g(lips, voice):
    return np.sin(2 * np.pi * lips) + 4 * (voice - 0.5) ** 2


def drawn(count):
    random = np.random.default_rng(0)
    rows = random.random((count, 4))
    rows[:, 1] = (rows[:, 1] + rows[:, 0]) / 2  # U depends on T, so β cannot be had without g
    return rows, random.random(count) < logistic(rows[:, 1:3] @ BETA + true_g(rows[:, 0], rows[:, 3]))


def test_recovers_a_known_beta_and_g():
    fitted = GPLM(bandwidth=0.1).fit(*drawn(60_000)).regression_
    axis = np.linspace(0, 1, GRID)
    assert fitted.beta == pytest.approx(BETA, abs=0.2)
    assert np.abs(fitted.g - true_g(axis[:, None], axis))[5:-5, 5:-5].mean() < 0.12


def test_the_shipped_fit_picks_the_first_row_of_table_1():
    fit = fit_of("gplm", Setup())
    probabilities = logistic(Regression(fit["beta"], fit["g"]).log_odds(TABLE_1))
    assert probabilities.argmax() == 0
    assert probabilities[0] > fit["threshold"][0]


def test_a_trial_is_laid_out_as_table_1():
    distances = TABLE_1[:, 1:3].reshape(3, 2, 2).swapaxes(0, 1)
    table = trial_table(np.log([0.6909, 0.3090]), distances, np.log([0.505, 0.334, 0.161]))
    assert table.swapaxes(0, 1).reshape(6, 4) == pytest.approx(TABLE_1, abs=1e-3)
    assert union({"B": 0.6, "A": 0.4}, ["C"], ["A"]) == ["A", "B", "C"]


def test_the_kernel_is_a_density_on_its_bandwidth():
    offsets = np.linspace(-1, 1, 2001)
    assert np.trapezoid(epanechnikov(offsets, 0.4), offsets) == pytest.approx(1, abs=1e-4)
    assert not epanechnikov(offsets, 0.4)[np.abs(offsets) > 0.4].any()


def test_the_binned_smoother_equals_the_matrix_of_equation_9():
    random = np.random.default_rng(1)
    points, (values, weights) = random.random((400, 2)), random.random((2, 400))
    matrix = epanechnikov(points[:, None] - points, 0.4).prod(axis=2) * weights
    smooth = Smoother(points, 0.4)
    assert smooth(values, weights)[smooth.cells] == pytest.approx(matrix @ values / matrix.sum(1), abs=0.01)


def test_works_with_scikit_learn_and_honours_its_threshold():
    rows, truth = drawn(1500)
    labels = np.where(truth, "yes", "no")
    assert cross_val_score(GPLM(threshold=0.5), rows, labels, cv=3).mean() > 0.6
    model = clone(GPLM(threshold=0.6)).fit(rows, labels)
    assert np.array_equal(model.predict(rows) == "yes", model.predict_proba(rows)[:, 1] >= 0.6)
    with pytest.raises(ValueError, match="two classes"):
        GPLM().fit(rows, np.zeros(len(rows)))


def test_separable_rows_give_finite_estimates():
    rows, _ = drawn(500)
    model = GPLM().fit(rows, rows[:, 1] < 0.3)
    assert np.isfinite(model.regression_.g).all()
    assert model.score(rows, rows[:, 1] < 0.3) > 0.97
