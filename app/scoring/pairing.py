"""Pairs results with their labels and scores them."""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from lookwho.core.errors import BadInput
from lookwho.core.formats.ava import AvaFace, by_video, read_ava
from lookwho.core.formats.labels import Span, read_rttm, read_uem
from lookwho.core.formats.results import EVENTS
from lookwho.core.gallery.names import name_key
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.fusion import Event, Face, Speaker
from lookwho.core.timeline.turns import Turn, resolve
from lookwho.hardware.media.folders import media_in
from lookwho.scoring.bootstrap import Difference, Figure, compare
from lookwho.scoring.ranking import Ranking
from lookwho.scoring.runs import Run, runs_in
from lookwho.scoring.turns import Alignment, Score

log = logging.getLogger(__name__)

TURN_FIGURES = ("diarization_error", "identification_error", "step_accuracy")
# With fewer recordings than this the bootstrap resamples stretches of them.
ENOUGH_RECORDINGS = 10
STRETCH_S = 10

T = TypeVar("T")
P = TypeVar("P", Face, Speaker)
Found = list[tuple[Path, Mapping[str, T]]]  # label files, each with what it says of its recordings


class Labels(NamedTuple):
    turns: Found[list[Turn]]
    spans: Found[list[Span]]
    faces: Found[list[AvaFace]]


class Scored(NamedTuple):
    """By recording."""

    turns: dict[str, Alignment]
    faces: dict[str, list[AvaFace]]  # each with its label and its score
    runs: dict[str, Run]  # empty for another system's file

    def judged(self, pick: Callable[[Event], Sequence[P]]) -> list[tuple[P, bool]]:
        """The events' speakers or faces in scored time, each with whether its person truly spoke then."""
        judged = []
        for name in (name for name in self.turns if name in self.runs):
            run = self.runs[name]
            picked = [(item, event.t) for event in run.events() for item in pick(event) if item.person]
            people = [resolve(item.person or "", run.facts.aliases) for item, _ in picked]
            verdicts = self.turns[name].speaks(people, [end_s - TICK_S / 2 for _, end_s in picked])
            judged += [(item, v) for (item, _), v in zip(picked, verdicts, strict=True) if v is not None]
        return judged


def read_labels(paths: Sequence[Path]) -> Labels:
    """From RTTM, UEM and AVA files, and from folders of them."""
    labels = Labels([], [], [])
    for path in dict.fromkeys(file.resolve() for given in paths for file in label_files(given)):
        if path.suffix.lower() == ".uem":
            labels.spans.append((path, read_uem(path)))
        elif path.suffix.lower() in (".csv", ".tsv"):
            labels.faces.append((path, by_video(read_ava(path))))
        else:
            labels.turns.append((path, read_rttm(path) or {path.stem: []}))
    if not labels.turns and not labels.faces:
        raise BadInput(f"there are no RTTM or AVA labels in {', '.join(map(str, paths))}")
    return labels


def score(
    results: Path,
    labels: Labels,
    *,
    collar_s: float = 0,
    strangers: Collection[str] = (),
    causal: bool = False,
) -> Scored:
    """`results` is lookwho's folder, or any system's RTTM file or AVA predictions."""
    runs = runs_in(results) if not results.is_file() or results.suffix.startswith(".json") else {}
    is_ava = not runs and results.suffix.lower() in (".csv", ".tsv")
    predicted = by_video(read_ava(results)) if is_ava else {}
    said = {} if runs or is_ava else read_rttm(results) or {results.stem: []}
    spans = paired(labels.spans, [*runs, *predicted, *said])
    scored = Scored({}, {}, runs)
    for name, truth in paired(labels.turns, runs or said, results).items():
        turns = runs[name].turns(causal=causal) if runs else said[name]
        scored.turns[name] = Alignment(truth, turns, spans.get(name), collar_s, strangers)
    for name, boxes in paired(labels.faces, runs or predicted, results).items():
        inside = [
            box for box in boxes if name not in spans or any(a <= box.time_s <= b for a, b in spans[name])
        ]
        scored.faces[name] = (
            runs[name].scored(inside) if runs else _predicted(inside, predicted[name], results)
        )
    if not scored.turns and not scored.faces:
        raise BadInput(f"the labels are of none of the recordings in {results}")
    if labels.spans and (whole := sorted({*scored.turns, *scored.faces} - spans.keys())):
        if not spans:
            raise BadInput(f"{labels.spans[0][0]} names none of the recordings, such as {whole[0]!r}")
        log.warning("no UEM names %s: scored whole", _some(whole))
    return scored


def ranking(faces: Iterable[AvaFace]) -> Ranking:
    return Ranking(*np.array([(face.score, face.speaking) for face in faces], float).reshape(-1, 2).T)


def differences(first: Scored, second: Scored) -> dict[str, Difference]:
    """Each figure of two runs on the recordings that both have."""
    found = {}
    if names := [name for name in first.turns if name in second.turns]:
        ours, theirs = _turn_units(names, first, second)
        found = {f: compare(_turn_figure(ours, f), _turn_figure(theirs, f), len(ours)) for f in TURN_FIGURES}
    if names := [name for name in first.faces if first.faces[name] and name in second.faces]:
        stretch_s = STRETCH_S if len(names) < ENOUGH_RECORDINGS else np.inf
        keys = [(n, face.time_s // stretch_s) for n, name in enumerate(names) for face in first.faces[name]]
        units, unit = np.unique(keys, axis=0, return_inverse=True)

        def precision(run: Scored) -> Figure:
            ranked = ranking(face for name in names for face in run.faces[name])
            return lambda counts: ranked.average_precision(counts[unit.ravel()])

        found["ava_map"] = compare(precision(first), precision(second), len(units))
    if not found:
        raise BadInput("the two runs have no labelled recording in common")
    return found


def _turn_units(names: Sequence[str], *runs: Scored) -> list[Floats]:
    """For each run, units x the fields of `Score`. Units in which neither run has anything are left out."""
    blocks = []
    for name in names:
        seconds = [run.turns[name].by_second() for run in runs]
        length = max(map(len, seconds))
        both = np.stack([np.pad(rows, ((0, length - len(rows)), (0, 0))) for rows in seconds], axis=1)
        blocks.append(
            np.add.reduceat(both, range(0, length, STRETCH_S if len(names) < ENOUGH_RECORDINGS else length))
        )
    units = np.concatenate(blocks)
    return list(units[units.any(axis=(1, 2))].swapaxes(0, 1))


def _turn_figure(units: Floats, figure: str) -> Callable[[Floats], float]:
    return lambda counts: float(getattr(Score(*(counts @ units)), figure))


def label_files(path: Path) -> list[Path]:
    """A folder may also hold results, and tables that are not labels."""
    if not path.is_dir():
        return [path]
    found = media_in(path, frozenset({".rttm", ".uem", ".csv", ".tsv"}))
    return [file for file in found if not file.with_name(EVENTS).exists() and _has_labels(file)]


def _has_labels(path: Path) -> bool:
    if path.suffix.lower() in (".rttm", ".uem"):
        return True
    with path.open("rb") as file:
        opening = file.read(10_000).lower().replace(b"\0", b"")
    return b"speaking" in opening and path.name != "ava.csv"


def paired(found: Found[T], names: Collection[str], results: Path | None = None) -> dict[str, T]:
    """What the label files say of each of these recordings. With `results`, those left over are reported."""
    known = {name_key(name): name for name in names}
    pairs: dict[str, tuple[Path, T]] = {}
    lacking = []
    for path, recordings in found:
        # A file of one recording goes by its own path first: `a/talk.rttm` is for the results `a/talk`.
        parts = path.with_suffix("").parts if len(recordings) == 1 else ()
        for recording, content in recordings.items():
            choices = [*("/".join(parts[at:]) for at in range(len(parts))), recording]
            name = next((known[key] for key in map(name_key, choices) if key in known), None)
            if name is None and len(found) == len(recordings) == len(names) == 1:
                (name,) = names
                log.warning("taking the labels of %r in %s to be those of %r", recording, path, name)
            if name is None:
                lacking.append(recording)
            elif name in pairs:
                raise BadInput(f"both {pairs[name][0]} and {path} are labels of {name!r}: name just one")
            else:
                pairs[name] = path, content
    if results and pairs and lacking:
        log.warning("not scored, since %s has no results for them: %s", results, _some(lacking))
    return {name: pairs[name][1] for name in names if name in pairs}


def _predicted(boxes: Sequence[AvaFace], predictions: Sequence[AvaFace], path: Path) -> list[AvaFace]:
    scores = {(face.time_s, face.entity): face.score for face in predictions}
    for box in boxes:
        if scores.get((box.time_s, box.entity)) is None:
            raise BadInput(f"{path} has no score for {box.entity!r} at {box.time_s} s")
    return [box._replace(score=scores[box.time_s, box.entity]) for box in boxes]


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
