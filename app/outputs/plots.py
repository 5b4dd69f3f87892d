"""The pictures of `lookwho score` (timelines, a ROC curve, confusion, descriptors) and of `lookwho stats`."""

import warnings
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from lookwho.core.formats.text import replacing
from lookwho.core.messages.arrays import Floats
from lookwho.outputs.statistics import Conversation
from lookwho.outputs.terminal import printable
from lookwho.scoring.pairing import Scored
from lookwho.scoring.ranking import Ranking
from lookwho.scoring.turns import Alignment

GREY, BLUE, ORANGE = "#b8b8b8", "#0072b2", "#d55e00"
MOST_PEOPLE = 30  # in one picture


def draw_all(scored: Scored, folder: Path) -> None:
    for name, alignment in scored.turns.items():
        # Another system's file may call a recording anything.
        own = folder.joinpath(*(part if part.strip(".") else "_" for part in printable(name).split("/")))
        timeline(own / "timeline.png", alignment, name)
        confusion(
            own / "confusion.png", *_people_confusion(alignment), "Seconds with at most one true speaker"
        )
    scores, speaking = _faces(scored)
    reports, right = _reports(scored)
    curves = {
        "a face speaks": Ranking(scores, speaking),
        "a report is right": Ranking(reports["confidence"], right),
    }
    roc(folder / "roc.png", curves)
    if len(scores):
        counts = np.histogram2d(speaking, scores >= 0.5, [[0, 0.5, 1]] * 2)[0]
        classes = ["silent", "speaking"]
        confusion(folder / "faces.png", counts, classes, classes, "Faces, at a threshold of 0.5")
    if len(right):
        descriptors(folder / "descriptors.png", reports, right)


def timeline(path: Path, alignment: Alignment, title: str) -> None:
    """A lane for each true speaker with whoever is mapped to them, then one for each other reported."""
    partner = {true: said for said, true in alignment.mapping.items()}
    lanes: list[tuple[str | None, str | None]] = [(name, partner.get(name)) for name in alignment.true_names]
    lanes = [*lanes, *((None, n) for n in alignment.said_names if n not in alignment.mapping)][:MOST_PEOPLE]
    figure = Figure((12, 1.6 + 0.5 * len(lanes)), layout="constrained")
    axes = figure.subplots()
    for row, (true, said) in enumerate(lanes):
        for turns, person, offset, colour, label in (
            (alignment.truth, true, -0.36, GREY, "truth"),
            (alignment.said, said, 0.0, BLUE, "estimate"),
        ):
            bars = [(turn.start_s, turn.duration_s) for turn in turns if turn.person == person]
            axes.broken_barh(bars, (row + offset, 0.36), facecolor=colour, label=None if row else label)
    for start_s, end_s in alignment.spans or ():
        axes.axvspan(start_s, end_s, color="#fdf3d0", zorder=0)
    names = ["\n".join(map(_plain, dict.fromkeys(name or "-" for name in lane))) for lane in lanes]
    axes.set_yticks(range(len(lanes)), names)
    axes.set(xlabel="seconds" + (" (shaded: scored)" if alignment.spans else ""), xlim=(0, None))
    axes.set_title(f"{_plain(title)}: diarization error {alignment.score().diarization_error:.3f}")
    axes.invert_yaxis()
    if lanes:
        figure.legend(loc="outside upper right", ncols=2, frameon=False)
    _save(figure, path)


def roc(path: Path, curves: Mapping[str, Ranking]) -> None:
    """Draws those that have both classes; with none, nothing."""
    usable = {name: ranking for name, ranking in curves.items() if not np.isnan(ranking.area_under_roc())}
    if not usable:
        return
    figure = Figure((5, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    for name, ranking in usable.items():
        axes.plot(*ranking.roc(), label=f"{name}: area {ranking.area_under_roc():.3f}")
    axes.set(xlabel="false positive rate", ylabel="true positive rate", title="ROC", aspect=1)
    axes.legend(loc="lower right")
    _save(figure, path)


def confusion(path: Path, counts: Floats, true: Sequence[str], said: Sequence[str], title: str) -> None:
    """Cells show the counts, and are shaded by their share of the row."""
    figure = Figure((3.5 + 0.55 * len(said), 2.5 + 0.55 * len(true)), layout="constrained")
    axes = figure.subplots()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts >= 0.05):
        colour = "white" if shares[row, column] > 0.55 else "black"
        text = f"{counts[row, column]:.1f}".removesuffix(".0")
        axes.text(column, row, text, color=colour, ha="center", va="center", fontsize=9)
    axes.set_xticks(range(len(said)), map(_plain, said), rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(true)), map(_plain, true))
    axes.set(xlabel="estimate", ylabel="truth", title=title)
    _save(figure, path)


def descriptors(path: Path, values: Mapping[str, ArrayLike], right: ArrayLike) -> None:
    """How each descriptor is spread over the right candidates and over the wrong ones."""
    columns = min(len(values), 3)
    rows = -(-len(values) // columns)
    figure = Figure((max(4 * columns, 5), 0.4 + 2.8 * rows), layout="constrained")
    for index, (name, column) in enumerate(values.items(), 1):
        axes = figure.add_subplot(rows, columns, index)
        _spread(axes, np.asarray(column, float), np.asarray(right, bool))
        axes.set(xlabel=_plain(name), ylabel="share of the class")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False
    )
    _save(figure, path)


def conversation_figure(path: Path, conversation: Conversation, title: str) -> None:
    """For those who talk most: their share of the talk, the lengths of their turns, and whom they follow."""
    people = list(conversation)[:MOST_PEOPLE]
    talks, rows, names = [conversation[one] for one in people], range(len(people)), list(map(_plain, people))
    figure = Figure((11 + 0.2 * len(people), 2.8 + 0.35 * len(people)), layout="constrained")
    figure.suptitle(_plain(title))
    if people:
        share, lengths, follows = figure.subplots(1, 3, sharey=True)
        all_talk_s = sum(talk.talk_s for talk in conversation.values())
        share.bar_label(
            share.barh(rows, [100 * talk.talk_s / all_talk_s for talk in talks], color=BLUE), fmt=" %.0f%%"
        )
        share.set(title="Share of the talk", xlabel="per cent", xlim=(0, 1.12 * share.get_xlim()[1]))
        for row, talk in enumerate(talks):
            lengths.plot(
                talk.turns_s, [row] * len(talk.turns_s), "o", color=BLUE, alpha=0.35, markeredgewidth=0
            )
            lengths.plot(np.median(talk.turns_s), row, "|", color=ORANGE, markersize=18, markeredgewidth=2)
        lengths.set(title="Turns, and their median", xlabel="seconds", xlim=(0, None))
        counts = np.array([[talk.follows[other] for other in people] for talk in talks])
        follows.imshow(counts, cmap="Blues", aspect="auto", vmin=0, vmax=2 * max(counts.max(), 1))
        for row, column in np.argwhere(counts):
            follows.text(column, row, counts[row, column], ha="center", va="center", fontsize=9)
        follows.set_xticks(rows, names, rotation=40, ha="right", rotation_mode="anchor")
        follows.set(title="Takes the floor from")
        share.set_yticks(rows, names)
    _save(figure, path)


def _spread(axes: Axes, values: Floats, right: ArrayLike) -> None:
    edges = np.histogram_bin_edges(values[np.isfinite(values)], 20)
    for chosen, colour, label in ((right, BLUE, "right"), (np.logical_not(right), ORANGE, "wrong")):
        counts = np.histogram(values[np.isfinite(values) & np.asarray(chosen)], edges)[0]
        shares = counts / max(counts.sum(), 1)
        axes.stairs(shares, edges, fill=True, alpha=0.55, color=colour, label=f"{label} ({np.sum(chosen)})")


def _people_confusion(alignment: Alignment) -> tuple[Floats, list[str], list[str]]:
    """Columns in the order of the rows that they are mapped to, so that agreement is the diagonal."""
    true, said = alignment.true_names, alignment.said_names
    place = {name: true.index(partner) for name, partner in alignment.mapping.items()}
    columns = sorted(range(len(said)), key=lambda at: place.get(said[at], len(true)))[:MOST_PEOPLE]
    rows = range(len(true))[:MOST_PEOPLE]
    counts = alignment.confusion_s()[np.ix_([*rows, -1], [*columns, -1])]
    return counts, [*true[:MOST_PEOPLE], "(nobody)"], [*(said[at] for at in columns), "(nobody)"]


def _faces(scored: Scored) -> tuple[Floats, Floats]:
    """Scores and truth: of the labelled boxes or, without any, of the faces by whose they are said to be."""
    if scored.faces:
        pairs = [(face.score or 0.0, face.speaking) for face in chain(*scored.faces.values())]
    else:
        pairs = [(face.speaking, speaks) for face, speaks in scored.judged(lambda event: event.faces)]
    scores, speaking = np.array(pairs, float).reshape(-1, 2).T
    return scores, speaking


def _reports(scored: Scored) -> tuple[dict[str, list[float]], list[bool]]:
    """Each reported speaker's confidence and cues, and whether they truly spoke."""
    judged = scored.judged(lambda event: event.speakers)
    cues = dict.fromkeys(cue for speaker, _ in judged for cue in speaker.cues)
    values = {cue: [speaker.cues.get(cue, np.nan) for speaker, _ in judged] for cue in cues}
    confidences = [speaker.confidence for speaker, _ in judged]
    return {"confidence": confidences} | values, [right for _, right in judged]


def _plain(text: str) -> str:
    """Matplotlib reads what stands between dollar signs as mathematics."""
    return printable(text if len(text) <= 30 else text[:29] + "…").replace("$", r"\$")


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as partial, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(partial, dpi=110)
