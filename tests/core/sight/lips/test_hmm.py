import msgspec
import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM

from lookwho.configs.lips import Lips
from lookwho.configs.settings import Settings
from lookwho.core.errors import BadInput
from lookwho.core.models.trained import fit_of
from lookwho.papers.stefanov import hmm_experiments as experiments
from lookwho.papers.stefanov import hmm_training as training
from lookwho.papers.stefanov.hmm import CLASSES, Classifier, observations
from lookwho.papers.stefanov.hmm_training import Design, UnitClip, labels_from_speech

SMALL = Design(2, 2)


def person(name, clips=5, *, contrary=False):
    """Made-up clips: the jaw swings while speaking, or for a contrary person while silent."""
    random = np.random.default_rng(list(name.encode()))
    speaking = np.arange(60) >= 35
    result = []
    for index in range(clips):
        units = random.normal(0.2, 0.01, (60, 17))
        units[:, 0] += 0.3 * np.sin(np.arange(60) + index) * (speaking != contrary)
        result.append(UnitClip(name, f"{name}{index}", units, speaking))
    return result


def test_observations_are_units_and_two_differences():
    values = observations(np.arange(4.0)[:, None].repeat(17, axis=1) ** 2)
    assert values.shape == (4, 51)
    assert values[3, ::17].tolist() == [9, 5, 2]
    assert np.isnan(values[:2]).any(axis=1).all()


def test_a_pause_under_200_ms_is_speech():
    labels = labels_from_speech([(0.8, 0.88), (0.08, 0.2), (0.36, 0.6)], 25)
    assert np.flatnonzero(labels).tolist() == [*range(2, 15), 20, 21]


def test_runs_stop_at_a_change_of_class_and_at_a_lost_face():
    (clip,) = person("a", 1)
    clip.units[45] = np.nan
    assert [len(run) for run in training.stretches([clip], True)] == [10, 12]


def test_the_shipped_models_are_the_papers_and_score_as_hmmlearn_does(setup):
    fit, windows = fit_of("hmm", setup), observations(person("a", 1)[0].units)[30:].reshape(-1, 5, 51)
    scores = []
    for name in CLASSES:
        covariances = fit[f"{name}_covariances"].astype(float)
        assert covariances.shape == (8, 51, 51)
        assert (fit[f"{name}_moves"] > 0).all()
        model = GaussianHMM(8, "full")
        model.startprob_, model.transmat_, model.means_ = (
            fit[f"{name}_{key}"] for key in ("start", "moves", "means")
        )
        model.covars_ = covariances
        scores.append([model.score(window) for window in windows])
    np.testing.assert_allclose(
        Classifier(fit)(windows), np.subtract(scores[1], scores[0]), rtol=1e-4, atol=1e-3
    )


def test_the_quick_fit_is_hmmlearns_and_repeats(monkeypatch):
    quick = training.fit(person("a"), SMALL)
    monkeypatch.setattr(training, "FullHmm", GaussianHMM)
    for name, array in training.fit(person("a"), SMALL).items():
        np.testing.assert_allclose(quick[name], array, rtol=1e-3, atol=1e-8)


def test_diagonal_covariances_and_a_size_for_each_class():
    fit = training.fit(person("a"), Design(3, 2, "diag"))
    assert (len(fit["silent_means"]), len(fit["speaking_means"])) == (3, 2)
    assert np.count_nonzero(fit["silent_covariances"]) == 3 * 51


def test_too_little_data_is_counted():
    with pytest.raises(BadInput, match="there are 33 and 25"):
        training.fit(person("a", 1))


def test_per_person_tests_each_source_once_and_never_trains_on_it(monkeypatch):
    clips, trained = person("a", 12), []
    clips[1] = clips[1]._replace(source=clips[0].source)

    def fit(train, design, seed):
        trained.append(
            {index for index, clip in enumerate(clips) if any(t.units.base is clip.units for t in train)}
        )
        return training.fit(train, design, seed)

    monkeypatch.setattr(experiments, "fit", fit)
    rows = experiments.per_person(clips + person("few", 4), Design(1, 1))
    assert len(trained) == 10
    assert all(sum(index not in train for train in trained) == 1 for index in range(12))
    assert all((0 in train) == (1 in train) for train in trained)
    # There are too few windows of 1 s, and too few clips of the other person.
    assert [row[1:5] for row in rows] == [("a", 0.2, 72, 60), ("a", 0.5, 24, 24)]
    assert rows[0].balanced_accuracy > 0.95


@pytest.mark.parametrize("experiment", [experiments.by_vote, experiments.pooled])
def test_across_people_leaves_the_person_out(experiment):
    clips = [*person("a"), *person("b"), *person("c"), *person("d"), *person("odd", contrary=True)]
    scores = {
        row.person: row.balanced_accuracy for row in experiment(clips, Design(1, 1)) if row.window_s == 0.2
    }
    assert scores.pop("odd") < 0.25
    assert min(scores.values()) > 0.75


def test_one_sure_voter_does_not_outweigh_two():
    voters = [lambda windows, score=score: np.array([score]) for score in (0.1, 0.2, -90)]
    assert experiments.majority_of(voters)(None) > 0


def test_folds_gives_every_experiment_with_class_counts(monkeypatch):
    monkeypatch.setattr(training, "ROUNDS", 1)
    rows = {row.experiment: row for row in experiments.means(experiments.folds(person("a") + person("b", 4)))}
    assert len(rows) == 7
    majority = rows["majority class"]
    assert (majority.silent, majority.speaking, majority.balanced_accuracy) == (54, 45, 0.5)
    assert majority.accuracy == pytest.approx(54 / 99)


@pytest.mark.parametrize("window_s", [0.2, 1.0])
def test_the_reader_serves_video_without_sound(setup, sentence, scores, window_s):
    chosen = msgspec.structs.replace(setup, settings=Settings(lips=Lips("hmm", window_s)))
    frames, boxes, _, speaking = sentence("s1", 0)
    log_odds = scores(chosen, frames, boxes, reads=lambda block: block >= 7)
    assert np.nanmean(log_odds[speaking]) > 0
    assert np.nanmax(scores(chosen, frames[:1] * 10, boxes)) < 0
    assert np.isnan(scores(chosen, [np.zeros_like(frames[0])] * 10, boxes)).all()
