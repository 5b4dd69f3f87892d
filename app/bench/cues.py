"""Engines and single cues side by side, on labelled recordings."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from lookwho.bench.inputs import Bench
from lookwho.core.errors import BadInput
from lookwho.core.gallery.prints import load_enrolled
from lookwho.core.geometry import Box
from lookwho.core.messages.fusion import Verdict
from lookwho.core.messages.setup import Setup
from lookwho.core.models.pretrained import ensure_models
from lookwho.core.pipeline.fusion import FusionStage
from lookwho.loading import load_setup
from lookwho.outputs.tables import Figures, Rows
from lookwho.outputs.terminal import printable, with_progress
from lookwho.scoring.faces import SAME_FACE_OVERLAP
from lookwho.scoring.ranking import Ranking
from lookwho.scoring.turns import Score, total
from lookwho.training.cues import without
from lookwho.training.labelled import Labelled, read_labelled, speakers_by_tick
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


def cues(bench: Bench) -> Rows:
    """With an engine chosen, only that engine's first run is made."""
    if bench.data is None:
        raise BadInput("cues needs --data DIR: recordings with RTTM or AVA labels beside them")
    recordings = read_labelled(bench.data)
    base = load_setup(gallery=False, settings=bench.settings, models=bench.models, fetch_models=False)
    setups = {run: _setup(run, base, bench.gallery) for run in ROWS if bench.engine in (run, None)}
    return {system: row for run in setups for system, row in compare(recordings, run, setups[run]).items()}


def compare(recordings: Sequence[Labelled], run: str, setup: Setup) -> Rows:
    """The rows of one run. Its stages see each recording once; only fusion runs again."""
    scores: dict[str, defaultdict[str, Score]] = {system: defaultdict(Score) for system in ROWS[run]}
    faces: dict[str, list[tuple[float, bool]]] = {system: [] for system in ROWS[run]}
    for labelled in with_progress(recordings, run):
        tapped = tap(labelled, setup)
        for system, lacking in ROWS[run].items():
            verdicts = fused(tapped, lacking) if lacking else tapped.verdicts
            own = scores[system]
            own[labelled.name] = total([own[labelled.name], tapped.aligned(verdicts).score()])
            faces[system] += _faces(tapped.labelled, verdicts) if "picture" not in lacking else ()
    return {system: _figures(scores[system], faces[system]) for system in ROWS[run]}


def _figures(scores: Mapping[str, Score], faces: Sequence[tuple[float, bool]]) -> Figures:
    pooled = total(scores.values())
    figures: Figures = {
        "DER": pooled.diarization_error,
        "IER": pooled.identification_error,
        "right_per_step": pooled.step_accuracy,
        "face_AP": Ranking(*np.array(faces, float).T).average_precision() if faces else None,
    }
    each = scores if 1 < len(scores) <= MOST_COLUMNS else {}
    return figures | {f"IER {printable(name)}": score.identification_error for name, score in each.items()}


def _setup(run: str, base: Setup, gallery: Path | None) -> Setup:
    lips = replace(base.settings.lips, reader="hmm" if run == "hmm" else None)
    engine = "classic" if run == "classic" else "neural"
    setup = replace(base, settings=replace(base.settings, engine=engine, lips=lips))
    ensure_models(setup)
    return replace(setup, enrolled=load_enrolled(gallery, setup)) if gallery else setup


def fused(tapped: Tapped, lacking: Sequence[str]) -> list[Verdict]:
    fusion = FusionStage(tapped.setup)
    sent = [message for inputs in without(tapped.cues(), *lacking).ticks for message in fusion.step(inputs)]
    return [message for message in sent if isinstance(message, Verdict) and message.tick > 0]


def _faces(labelled: Labelled, verdicts: Sequence[Verdict]) -> Iterator[tuple[float, bool]]:
    """For each labelled face and tick: its score, which is 0 if it was not found, and whether it speaks."""
    speakers = speakers_by_tick(labelled.turns)
    for verdict in verdicts:
        for person, box in labelled.faces.get(verdict.tick, ()):
            found = [f.speaking for f in verdict.event.faces if box.overlap(Box(*f.box)) >= SAME_FACE_OVERLAP]
            yield max(found, default=0.0), person in speakers[verdict.tick]
