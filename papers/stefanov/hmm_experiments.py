"""The experiments of Stefanov et al. 2016, and those that it leaves to future work."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lookwho.core.messages.arrays import Floats
from lookwho.papers.stefanov.hmm import OBSERVED, Classifier, window_frames
from lookwho.papers.stefanov.hmm_training import (
    MIN_FRAMES,
    PAPER,
    Design,
    UnitClip,
    fit,
    frame_counts,
    stretches,
)

WINDOWS_S = (0.2, 0.5, 1.0)
FOLDS = 10
MIN_SOURCES = 5  # of a person, for folds of their own
MIN_WINDOWS = 15  # of each class, for a result to be reported
PIECE_FRAMES = 750  # a long recording counts as one source per 30 s

Judge = Callable[[Floats], Floats]  # above zero for each window that is speaking
Split = tuple[Judge, Sequence[UnitClip]]  # and the clips to test it on, which it has not seen


class Result(NamedTuple):
    """One confusion matrix."""

    experiment: str
    person: str
    window_s: float
    silent: int  # windows of each class
    speaking: int
    silent_right: float  # the share of each that was classified right
    speaking_right: float
    accuracy_sd: float  # over folds; in a mean, over people

    @property
    def accuracy(self) -> float:
        right = self.silent * self.silent_right + self.speaking * self.speaking_right
        return right / (self.silent + self.speaking)

    @property
    def balanced_accuracy(self) -> float:
        return (self.silent_right + self.speaking_right) / 2


def folds(clips: Sequence[UnitClip], seed: int = 0) -> list[Result]:
    """Every experiment, for each person and window with enough data."""
    variants = {
        "diagonal": Design(covariance="diag"),
        "4 silent states": Design(4),
        "16 silent states": Design(16),
    }
    return [
        *per_person(clips, seed=seed),
        *(row for name, design in variants.items() for row in per_person(clips, design, seed, f", {name}")),
        *majority_class(clips),
        *by_vote(clips, seed=seed),
        *pooled(clips, seed=seed),
    ]


def per_person(
    clips: Sequence[UnitClip], design: Design = PAPER, seed: int = 0, note: str = ""
) -> list[Result]:
    """Section 4.1: cross-validation within each person's own clips."""
    results: list[Result] = []
    for person, own in _by_person(_pieces(clips)).items():
        sources = sorted({clip.source for clip in own})
        order = np.random.default_rng(seed).permutation(len(sources))
        tests = [{sources[index] for index in order[k::FOLDS]} for k in range(min(FOLDS, len(sources)))]
        trains = [[clip for clip in own if clip.source not in test] for test in tests]
        if len(sources) >= MIN_SOURCES and all(map(_can_fit, trains)):
            splits = [
                (Classifier(fit(train, design, seed)), [clip for clip in own if clip.source in test])
                for train, test in zip(trains, tests, strict=True)
            ]
            results += _results(f"per person{note}", person, splits)
    return results


def by_vote(clips: Sequence[UnitClip], design: Design = PAPER, seed: int = 0) -> list[Result]:
    """Section 4.2: every other person's pair of models has one vote."""
    people = _by_person(clips)
    voters = {name: Classifier(fit(own, design, seed)) for name, own in people.items() if _can_fit(own)}
    results: list[Result] = []
    for person, own in people.items():
        if others := [voter for name, voter in voters.items() if name != person]:
            results += _results("across people, vote", person, [(majority_of(others), own)])
    return results


def majority_of(voters: Sequence[Judge]) -> Judge:
    """The median has the majority's sign, and in a tie that of the surer of the two middle voters."""
    return lambda windows: np.median([voter(windows) for voter in voters], axis=0)


def pooled(clips: Sequence[UnitClip], design: Design = PAPER, seed: int = 0) -> list[Result]:
    """Section 5: one pair of models from all other people."""
    results: list[Result] = []
    for person, own in _by_person(clips).items():
        if _can_fit(others := [clip for clip in clips if clip.person != person]):
            results += _results(
                "across people, pooled", person, [(Classifier(fit(others, design, seed)), own)]
            )
    return results


def majority_class(clips: Sequence[UnitClip]) -> list[Result]:
    """Always answering with the person's commoner class."""
    return [
        row._replace(
            silent_right=float(row.silent >= row.speaking), speaking_right=float(row.silent < row.speaking)
        )
        for person, own in _by_person(clips).items()
        for row in _results("majority class", person, [(lambda windows: np.zeros(len(windows)), own)])
    ]


def means(results: Sequence[Result]) -> list[Result]:
    """For each experiment and window: the windows of all people, and the mean of their rates."""
    groups: dict[tuple[str, float], list[Result]] = {}
    for row in results:
        groups.setdefault((row.experiment, row.window_s), []).append(row)
    return [
        Result(
            experiment,
            f"mean of {len(rows)}",
            window_s,
            sum(row.silent for row in rows),
            sum(row.speaking for row in rows),
            float(np.mean([row.silent_right for row in rows])),
            float(np.mean([row.speaking_right for row in rows])),
            float(np.std([row.accuracy for row in rows])),
        )
        for (experiment, window_s), rows in groups.items()
    ]


def _results(experiment: str, person: str, splits: Sequence[Split]) -> Iterator[Result]:
    for window_s in WINDOWS_S:
        right = [
            [(judge(_windows(test, speaking, window_s)) > 0) == speaking for speaking in (False, True)]
            for judge, test in splits
        ]
        silent, speaking = (np.concatenate(own) for own in zip(*right, strict=True))
        if min(len(silent), len(speaking)) >= MIN_WINDOWS:
            spread = np.std([fold.mean() for fold in map(np.concatenate, right) if len(fold)])
            rates = float(silent.mean()), float(speaking.mean()), float(spread)
            yield Result(experiment, person, window_s, len(silent), len(speaking), *rates)


def _windows(clips: Sequence[UnitClip], speaking: bool, window_s: float) -> Floats:
    """Windows side by side, each wholly of one class."""
    length = window_frames(window_s)
    whole = [run[: len(run) // length * length] for run in stretches(clips, speaking)]
    return np.vstack([np.zeros((0, OBSERVED)), *whole]).reshape(-1, length, OBSERVED)


def _pieces(clips: Sequence[UnitClip]) -> list[UnitClip]:
    return [
        UnitClip(
            clip.person,
            f"{clip.source} {start}",
            clip.units[start : start + PIECE_FRAMES],
            clip.speaking[start : start + PIECE_FRAMES],
        )
        for clip in clips
        for start in range(0, len(clip.units), PIECE_FRAMES)
    ]


def _by_person(clips: Sequence[UnitClip]) -> dict[str, list[UnitClip]]:
    people: dict[str, list[UnitClip]] = {}
    for clip in clips:
        people.setdefault(clip.person, []).append(clip)
    return people


def _can_fit(clips: Sequence[UnitClip]) -> bool:
    return min(frame_counts(clips)) >= MIN_FRAMES
