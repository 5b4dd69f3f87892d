"""Makes the report or the annotated video of finished results."""

import logging
from collections.abc import Collection
from pathlib import Path

from lookwho.core.errors import BadInput
from lookwho.core.formats.results import read_summary
from lookwho.outputs.finished import draw
from lookwho.outputs.terminal import progress_bar
from lookwho.study.folder import Corrected
from lookwho.study.media import recording_of

log = logging.getLogger(__name__)


def draw_again(folder: Path, files: Collection[str]) -> None:
    with Corrected(folder).editing() as results, progress_bar(f"Drawing {results.run.name}") as progress:
        recording = recording_of(folder, results.summary)
        draw(files, recording, folder, results.run.name, results.timeline, progress)
        if outdated := results.summary.get("outdated"):
            results.note(outdated=[name for name in outdated if name not in files])


def draw_outdated(folder: Path) -> None:
    """Those that were drawn before the last correction."""
    if files := [name for name in read_summary(folder).get("outdated", []) if (folder / name).exists()]:
        try:
            draw_again(folder, files)
        except BadInput as error:
            log.warning("%s, so the corrections do not show in %s", error, " and ".join(files))
