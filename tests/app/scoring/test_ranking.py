import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve, roc_auc_score

from lookwho.core.formats.ava import AvaFace
from lookwho.core.messages.fusion import Event, Face
from lookwho.scoring.bootstrap import compare
from lookwho.scoring.faces import scores_at
from lookwho.scoring.ranking import Ranking


def test_precision_is_made_monotonic_as_in_the_official_evaluation():
    # Precision at the three hits is 1, 1/2 and 3/5; the second is raised to the third.
    assert Ranking([5, 4, 3, 2, 1], [1, 0, 0, 1, 1]).average_precision() == pytest.approx((1 + 0.6 + 0.6) / 3)


@pytest.mark.parametrize("digits", [0, 1, 9])
def test_curves_equal_scikit_learns_with_ties_and_weights(digits):
    random = np.random.default_rng(digits)
    speaking, weights = random.random(500) < 0.3, random.integers(0, 3, 500).astype(float)
    scores = (speaking + random.normal(size=500)).round(digits)
    precision, recall, _ = precision_recall_curve(speaking, scores, sample_weight=weights)
    ranking = Ranking(scores, speaking)
    assert ranking.average_precision(weights) == pytest.approx(
        -np.diff(recall) @ np.maximum.accumulate(precision)[:-1]
    )
    assert ranking.area_under_roc() == pytest.approx(roc_auc_score(speaking, scores))


def test_the_interval_is_paired_and_as_wide_as_theory_says():
    random = np.random.default_rng(0)
    hard, gaps = random.normal(0, 10, 200), random.normal(0.5, 1, 200)
    result = compare(lambda n: n @ (hard + gaps) / n.sum(), lambda n: n @ hard / n.sum(), 200)
    half = 1.96 * gaps.std() / np.sqrt(200)
    assert (result.low, result.high) == pytest.approx((gaps.mean() - half, gaps.mean() + half), abs=0.02)


def test_a_drawn_box_takes_the_score_of_the_face_under_it():
    def event(t, speaking):
        return Event(
            t,
            (),
            (Face(1, (20, 20, 30, 40), None, False, speaking), Face(2, (120, 20, 30, 40), None, False, 0)),
        )

    head, wall = (0.08, 0.1, 0.27, 0.65), (0.8, 0.1, 1, 0.6)
    boxes = [
        AvaFace("v", t, at, "e") for t, at in [(0, head), (0.2, head), (0.3, head), (0.3, wall), (9, head)]
    ]
    scores = scores_at(boxes, [event(0.2, 0.2), event(0.4, 0.8)], (200, 100))
    assert scores == [0.2, 0.5, 0.8, None, None]
