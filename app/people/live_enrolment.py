"""Guides a person through a short take of face and voice, and enrols them from it."""

import contextlib
import itertools
import sys
import tempfile
from pathlib import Path

from lookwho.core.gallery.store import Gallery, default_gallery_path
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.setup import Setup
from lookwho.hardware.devices.source import Sources
from lookwho.hardware.devices.take import take
from lookwho.hardware.media.run_writer import RunWriter
from lookwho.outputs.terminal import printable
from lookwho.people.enrolment import Outcome, enrol

READY_S = 3  # also lets the camera's exposure settle
TAKE_S = 10
SCRIPT = (
    "When the weather is fine I like to walk along the river, watch the boats go by, and think about\n"
    "what to cook for dinner. On other days I would just as soon stay at home with a good book."
)
CUES = {  # by second
    0: "3...",
    1: "2...",
    2: "1...",
    3: "Now: face the camera and speak.",
    7: "Keep talking, and turn your head a little to the left.",
    10: "Keep talking, and turn it a little to the right.",
}


def enrol_live(name: str, sources: Sources, gallery_path: Path | None, setup: Setup) -> list[Outcome]:
    """The take passes the same checks as a file does, and is then deleted."""
    with Gallery(gallery_path or default_gallery_path(), create=True):
        pass  # nobody should speak for ten seconds to learn that the gallery is unusable
    with tempfile.TemporaryDirectory(prefix="lookwho-take-") as folder:
        with (
            contextlib.closing(take(sources, setup)) as blocks,
            RunWriter(Path(folder) / "take.mkv", setup.rig) as writer,
        ):
            _say(f"{printable(name)}: be alone in the picture, and talk for {TAKE_S} seconds. You may read:")
            _say(f"\n{SCRIPT}\n")
            cues = {round(second / TICK_S): cue for second, cue in CUES.items()}
            for sound, frames in itertools.islice(blocks, round((READY_S + TAKE_S) / TICK_S)):
                if sound.tick in cues:
                    _say(cues[sound.tick])
                if sound.tick >= round(READY_S / TICK_S):
                    writer.add(sound, frames)
        _say("Thank you, that is all.")
        outcomes = enrol({name: [Path(folder)]}, gallery_path, setup)
    return [
        outcome._replace(refusal=outcome.refusal and outcome.refusal.replace(str(outcome.path), "the take"))
        for outcome in outcomes
    ]


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
