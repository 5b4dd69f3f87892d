"""`lookwho score`."""

import argparse
import math
from collections.abc import Mapping
from itertools import chain

import msgspec

from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import user_path
from lookwho.core.gallery.names import name_key
from lookwho.outputs.tables import aligned
from lookwho.outputs.terminal import printable
from lookwho.scoring.pairing import Scored, differences, ranking, read_labels, score
from lookwho.scoring.turns import Score, total

Figures = Mapping[str, float]
HEADINGS = {
    "speech_s": "speech s",
    "diarization_error": "DER",
    "false_alarm": "false",
    "confusion": "confused",
    "identification_error": "IER",
    "step_accuracy": "per step",
    "ava_map": "mAP",
    "roc_area": "ROC area",
    "low": "95% from",
    "high": "to",
}
COUNTS = ("speech_s", "steps", "boxes")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "results",
        type=user_path,
        metavar="RESULTS",
        help="a folder of results, an RTTM file or AVA predictions",
    )
    add(
        "labels",
        type=user_path,
        nargs="+",
        metavar="LABELS",
        help="RTTM, UEM and AVA files, or folders of them",
    )
    add(
        "--collar",
        type=float,
        default=0.0,
        metavar="S",
        help="skip this much each side of a true turn's ends",
    )
    add(
        "--strangers", nargs="+", default=[], metavar="NAME", help="true speakers for whom any guest is right"
    )
    add("--causal", action="store_true", help="score the events as they came, not the turns with hindsight")
    add(
        "--against",
        type=user_path,
        metavar="RESULTS",
        help="compare with another run, with bootstrap intervals",
    )
    add("--plots", type=user_path, metavar="DIR", help="draw timelines, ROC curve, confusion and descriptors")
    add("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> None:
    if not 0 <= args.collar <= 60:
        raise BadInput("--collar is in seconds, from 0 to 60")
    labels = read_labels(args.labels)
    speakers = {name_key(t.person) for _, file in labels.turns for t in chain(*file.values())}
    if unheard := [name for name in args.strangers if name_key(name) not in speakers]:
        raise BadInput(f"--strangers names {unheard[0]!r}, who is not in the labels")
    options = {"collar_s": args.collar, "strangers": args.strangers, "causal": args.causal}
    scored = score(args.results, labels, **options)
    report = _report(scored)
    if args.against:
        compared = differences(scored, score(args.against, labels, **options))
        report["against"] = {
            figure: {
                "this": d.first,
                "other": d.second,
                "difference": d.first - d.second,
                "low": d.low,
                "high": d.high,
            }
            for figure, d in compared.items()
        }
    if args.json:
        print(msgspec.json.encode(report).decode())
    else:
        print("\n\n".join(_table(title, rows) for title, rows in report.items()))
    if args.plots:
        from lookwho.outputs.plots import draw_all

        draw_all(scored, args.plots)


def _report(scored: Scored) -> dict[str, dict[str, Figures]]:
    """The pooled row is called `/all`, which no recording can be."""
    report: dict[str, dict[str, Figures]] = {}
    if scores := {name: alignment.score() for name, alignment in scored.turns.items()}:
        scores["/all"] = total(scores.values())
        report["turns"] = {printable(name): _turn_figures(each) for name, each in scores.items()}
    if scored.faces:
        report["faces"] = {}
        for name, faces in (scored.faces | {"/all": [*chain(*scored.faces.values())]}).items():
            ranked = ranking(faces)
            figures = {"ava_map": ranked.average_precision(), "roc_area": ranked.area_under_roc()}
            report["faces"][printable(name)] = {"boxes": len(faces), **figures}
    return report


def _turn_figures(each: Score) -> Figures:
    return {
        "speech_s": round(each.speech_s, 6),
        "diarization_error": each.diarization_error,
        "missed": each.share(each.missed_s),
        "false_alarm": each.share(each.false_s),
        "confusion": each.share(each.confused_s),
        "identification_error": each.identification_error,
        "steps": round(each.steps),
        "step_accuracy": each.step_accuracy,
    }


def _table(title: str, rows: Mapping[str, Figures]) -> str:
    def cell(column: str, value: float) -> str:
        return "-" if math.isnan(value) else f"{value:.0f}" if column in COUNTS else f"{value:.3f}"

    lines = [[title, *(HEADINGS.get(column, column) for column in next(iter(rows.values())))]]
    lines += [
        [name.lstrip("/"), *(cell(*item) for item in figures.items())] for name, figures in rows.items()
    ]
    return aligned(lines)
