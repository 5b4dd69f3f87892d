"""Engines and single cues side by side, on labelled recordings."""

import argparse
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lookwho.commands.options import setup_from
from lookwho.core.fusion.fitting import without
from lookwho.core.fusion.stage import Fusion
from lookwho.core.gallery.prints import load_enrolled
from lookwho.core.geometry import Box
from lookwho.core.messages.fusion import Verdict
from lookwho.core.metrics.faces import SAME_FACE_OVERLAP
from lookwho.core.metrics.ranking import Ranking
from lookwho.core.metrics.turns import Score, total
from lookwho.core.models import ensure_models
from lookwho.core.setup import Setup
from lookwho.display import markdown_table
from lookwho.training.labelled import Labelled, read_labelled, speakers_by_tick
from lookwho.training.material import shown
from lookwho.training.tapping import Tapped, tap

# For each run of the stages: its rows, and the cues that fusion goes without in each.
ROWS: dict[str, dict[str, tuple[str, ...]]] = {
    "neural": {
        "Neural, fused": (),
        "Lips alone": ("direction", "voice"),
        "Direction alone": ("lips", "voice"),
        "Voice alone": ("picture", "direction"),
    },
    "classic": {"Classic": ()},
    "hmm": {"Neural, the HMM as lips": (), "The HMM alone": ("direction", "voice")},
}
MOST_COLUMNS = 8  # recordings that get one of their own


class Row(NamedTuple):
    system: str
    scores: dict[str, Score]  # by recording
    face_ap: float  # NaN without labelled faces


def print_table(folder: Path, args: argparse.Namespace) -> None:
    """`args` has the shared options. With `--engine`, only that engine's first run is made."""
    base = setup_from(args, enrolled=False, fetch_models=False)
    recordings = read_labelled(folder, base.rig if args.rig else None)
    setups = {name: _setup(name, base) for name in ROWS if args.engine in (name, None)}
    for name, setup in setups.items():
        ensure_models(setup)
        setups[name] = replace(setup, enrolled=load_enrolled(args.gallery, setup)) if args.gallery else setup
    print(cue_table([row for name, setup in setups.items() for row in compare(recordings, name, setup)]))


def compare(recordings: Sequence[Labelled], name: str, setup: Setup) -> Iterator[Row]:
    """The rows of one run. Its stages see each recording once; only fusion runs again."""
    scores: dict[str, defaultdict[str, Score]] = {system: defaultdict(Score) for system in ROWS[name]}
    faces: dict[str, list[tuple[float, bool]]] = {system: [] for system in ROWS[name]}
    for labelled in shown(recordings, name):
        tapped = tap(labelled, setup)
        for system, lacking in ROWS[name].items():
            verdicts = fused(tapped, lacking) if lacking else tapped.verdicts
            own = scores[system]
            own[labelled.name] = total([own[labelled.name], tapped.aligned(verdicts).score()])
            faces[system] += _faces(tapped.labelled, verdicts) if "picture" not in lacking else ()
    for system, pairs in faces.items():
        face_ap = Ranking(*np.array(pairs, float).T).average_precision() if pairs else math.nan
        yield Row(system, dict(scores[system]), face_ap)


def cue_table(rows: Sequence[Row]) -> str:
    """The figures of `lookwho score` over all recordings, and then each one's accuracy per step."""
    names = [*rows[0].scores] if 1 < len(rows[0].scores) <= MOST_COLUMNS else []
    lines = []
    for system, scores, face_ap in rows:
        pooled = total(scores.values())
        figures = [pooled.diarization_error, pooled.identification_error, face_ap, pooled.step_accuracy]
        figures += [scores[name].step_accuracy for name in names]
        lines.append([system, *("-" if math.isnan(figure) else f"{figure:.3f}" for figure in figures)])
    return markdown_table(["System", "DER", "IER", "Face AP", "Right per step", *names], lines)


def _setup(name: str, base: Setup) -> Setup:
    lips = replace(base.settings.lips, reader="hmm" if name == "hmm" else None)
    engine = "classic" if name == "classic" else "neural"
    return replace(base, settings=replace(base.settings, engine=engine, lips=lips))


def fused(tapped: Tapped, lacking: Sequence[str]) -> list[Verdict]:
    fusion = Fusion(tapped.setup)
    sent = [message for inputs in without(tapped.lesson(), *lacking).ticks for message in fusion.step(inputs)]
    return [message for message in sent if isinstance(message, Verdict) and message.tick > 0]


def _faces(labelled: Labelled, verdicts: Sequence[Verdict]) -> Iterator[tuple[float, bool]]:
    """For each labelled face and tick: its score, which is 0 if it was not found, and whether it speaks."""
    speakers = speakers_by_tick(labelled.turns)
    for verdict in verdicts:
        for person, box in labelled.faces.get(verdict.tick, ()):
            found = [f.speaking for f in verdict.event.faces if box.overlap(Box(*f.box)) >= SAME_FACE_OVERLAP]
            yield max(found, default=0.0), person in speakers[verdict.tick]
