"""Turns against labelled turns: diarization error, identification error and accuracy per step."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array, hstack

from lookwho.core.formats.labels import Span
from lookwho.core.gallery.names import is_guest, name_key
from lookwho.core.messages.arrays import Floats
from lookwho.core.timeline.turns import Turn

Sparse = Any  # SciPy's arrays have no types
_STRANGER = ""  # no name has this key


class Score(NamedTuple):
    """Seconds count each speaker, so two at once count twice. Scores add up with `total`."""

    speech_s: float = 0.0
    missed_s: float = 0.0
    false_s: float = 0.0
    confused_s: float = 0.0  # under the best mapping of reported to true speakers
    misnamed_s: float = 0.0  # by name
    steps: float = 0.0  # of 1 s in which one person alone speaks, for half of it or more
    right_steps: float = 0.0  # in which that person was reported longest

    @property
    def diarization_error(self) -> float:
        return self.share(self.missed_s + self.false_s + self.confused_s)

    @property
    def identification_error(self) -> float:
        return self.share(self.missed_s + self.false_s + self.misnamed_s)

    @property
    def step_accuracy(self) -> float:
        return self.right_steps / self.steps if self.steps else math.nan

    def share(self, seconds: float) -> float:
        """Of the true speech. Where there is none, any error is 1."""
        return seconds / self.speech_s if self.speech_s else float(seconds > 0)


def total(scores: Iterable[Score]) -> Score:
    return Score(*map(math.fsum, zip(*scores, strict=True)))


class Alignment:
    """One recording's labels and results, cut into pieces of time in which nothing changes.

    Only `spans` are scored, less `collar_s` on each side of every true turn's start and end. `strangers` are
    the true speakers who are not enrolled: by name, any guest is right for them.
    """

    def __init__(
        self,
        truth: Sequence[Turn],
        said: Sequence[Turn],
        spans: Sequence[Span] | None = None,
        collar_s: float = 0.0,
        strangers: Collection[str] = (),
    ) -> None:
        self.truth, self.said, self.spans = truth, said, spans
        self._strangers = {name_key(name) for name in strangers}
        times = [(turn.start_s, turn.end_s) for turn in (*truth, *said)]
        steps = math.ceil(max((end for _, end in times), default=0)) + 1
        collars = [(at - collar_s, at + collar_s) for a, b in times[: len(truth)] if a < b for at in (a, b)]
        edges = np.concatenate([np.ravel([*times, *collars, *(spans or ())]), np.arange(steps + 1)])
        self._edges = np.unique(edges.clip(0, steps))
        self._step = self._edges[:-1].astype(int)
        self._inside_s = np.diff(self._edges) * (True if spans is None else self._covered(spans))
        self._scored_s = self._inside_s * ~self._covered(collars)
        self.true_names, self._true = self._activity(truth)
        self.said_names, self._said = self._activity(said)
        together = self._together_s(self._true, self._said)
        pairs = zip(*linear_sum_assignment(together, maximize=True), strict=True)
        self.mapping = {self.said_names[s]: self.true_names[t] for t, s in pairs if together[t, s]}

    def score(self) -> Score:
        return Score(*self.by_second().sum(axis=0).tolist())

    def by_second(self) -> Floats:
        """Seconds x the fields of `Score`."""
        true, said = self._true.sum(axis=1), self._said.sum(axis=1)
        mapped = _merged(self._said, [self.mapping.get(name) for name in self.said_names], self.true_names)
        true_keys, said_keys = [*map(self._key, self.true_names)], [*map(self._key, self.said_names)]
        keys = sorted({*true_keys, *said_keys})
        named = _merged(self._true, true_keys, keys), _merged(self._said, said_keys, keys)
        both = np.minimum(true, said)
        counts = [
            true,
            true - both,
            said - both,
            both - self._true.minimum(mapped).sum(axis=1),
            both - named[0].minimum(named[1]).sum(axis=1),
        ]
        seconds = [np.bincount(self._step, count * self._scored_s) for count in counts]
        return np.column_stack([*seconds, *self._steps(*named)])

    def confusion_s(self) -> Floats:
        """`true_names` and then nobody x `said_names` and then nobody, where at most one person speaks."""
        single = self._true.sum(axis=1) <= 1
        return self._together_s(_with_nobody(self._true).multiply(single[:, None]), _with_nobody(self._said))

    def speaks(self, people: Sequence[str], times_s: Sequence[float]) -> list[bool | None]:
        """Whether each reported person, as mapped, truly speaks at their time; None if it is not scored."""
        pieces = (np.searchsorted(self._edges, times_s, side="right").clip(1, len(self._step)) - 1).tolist()
        speaking = {(piece, self.true_names[who]) for piece, who in zip(*self._true.nonzero(), strict=True)}
        # Someone who is never reported to speak has no mapping, but may have a name.
        return [
            (piece, self.mapping.get(person, person)) in speaking if self._scored_s[piece] else None
            for person, piece in zip(people, pieces, strict=True)
        ]

    def _steps(self, true: Sparse, said: Sparse) -> tuple[Floats, Floats]:
        to_steps = csr_array((self._inside_s, (self._step, np.arange(len(self._step)))))
        true_s, said_s = to_steps @ true, to_steps @ said
        single = ((true_s > 1e-6).sum(axis=1) == 1) & (true_s.sum(axis=1) > 0.5 - 1e-6)
        own_s = said_s.multiply(true_s > 1e-6)
        rival_s = np.zeros(len(single))
        others = (said_s - own_s).tocoo()
        np.maximum.at(rival_s, others.row, others.data)
        return single, single & (own_s.sum(axis=1) > rival_s + 1e-6)

    def _key(self, name: str) -> str:
        key = name_key(name)
        return _STRANGER if self._strangers and (key in self._strangers or is_guest(name)) else key

    def _pieces(self, start_s: float, end_s: float) -> range:
        return range(*np.searchsorted(self._edges, [start_s, end_s]).clip(max=len(self._step)))

    def _covered(self, spans: Sequence[Span]) -> Any:
        covered = np.zeros(len(self._step), bool)
        for pieces in (self._pieces(*span) for span in spans):
            covered[pieces.start : pieces.stop] = True
        return covered

    def _activity(self, turns: Sequence[Turn]) -> tuple[list[str], Sparse]:
        """The speakers, and pieces x speakers. A speaker's turns may overlap; they still speak only once."""
        index = {name: at for at, name in enumerate(dict.fromkeys(turn.person for turn in turns))}
        cells = {(piece, index[t.person]) for t in turns for piece in self._pieces(t.start_s, t.end_s)}
        return list(index), _ones(cells, (len(self._step), len(index)))

    def _together_s(self, true: Sparse, said: Sparse) -> Floats:
        return np.asarray((true.T @ said.multiply(self._scored_s[:, None])).toarray())


def score_turns(
    truth: Sequence[Turn],
    said: Sequence[Turn],
    spans: Sequence[Span] | None = None,
    collar_s: float = 0.0,
    strangers: Collection[str] = (),
) -> Score:
    return Alignment(truth, said, spans, collar_s, strangers).score()


def _ones(cells: Collection[tuple[int, int]], shape: tuple[int, int]) -> Sparse:
    return csr_array((np.ones(len(cells)), tuple(np.array(list(cells), int).reshape(-1, 2).T)), shape)


def _merged(activity: Sparse, targets: Sequence[str | None], columns: Sequence[str]) -> Sparse:
    """Each speaker's column added to the column of its target."""
    index = {name: at for at, name in enumerate(columns)}
    cells = [(at, index[target]) for at, target in enumerate(targets) if target is not None]
    return activity @ _ones(cells, (len(targets), len(columns)))


def _with_nobody(activity: Sparse) -> Sparse:
    return hstack([activity, csr_array((activity.sum(axis=1) == 0)[:, None])])
