"""The words of a folder of results."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from lookwho.core.errors import BadInput
from lookwho.core.formats.results import TRANSCRIPT, Results, same_sound, spans_of
from lookwho.core.timeline.timeline import Timeline
from lookwho.scoring.runs import Run
from lookwho.words.speakers import with_speakers
from lookwho.words.transcript import Transcript, Wording, read_transcript, write_transcript


def stored_wording(folder: Path) -> Wording | None:
    return read_transcript(folder / TRANSCRIPT).wording() if (folder / TRANSCRIPT).exists() else None


def relabel_words(folder: Path, timeline: Timeline) -> None:
    """Brings `transcript.json`, if there is one, in line with a timeline that has changed."""
    if wording := stored_wording(folder):
        write_transcript(folder / TRANSCRIPT, with_speakers(wording, timeline.segments()))


def transcript_of(run: Run, wording: Wording | None = None) -> Transcript | None:
    """The stored words, or those given, with the speakers that the results have now."""
    if not (wording := wording or stored_wording(run.folder)):
        return None
    timeline, turns = run.timeline(), run.turns()
    edited = spans_of(turns) != spans_of(timeline.turns())
    return with_speakers(wording, turns if edited else timeline.segments())


def earlier_wording(results: Results) -> Wording | None:
    """The words that an earlier run found in the same sound, which a rerun need not lose."""
    if not same_sound(results.folder, results.extra):
        return None
    try:
        return stored_wording(results.folder)
    except BadInput:  # a damaged file must not stand in the way of new results
        return None


@contextlib.contextmanager
def keeping_words(results: Results, wording: Callable[[], Wording | None]) -> Iterator[None]:
    """Within `results`. On leaving, even early, it stores the words so far with the timeline's speakers."""
    try:
        yield
    finally:
        if results.timeline.end_s and (found := wording()):
            write_transcript(results.working / TRANSCRIPT, with_speakers(found, results.timeline.segments()))
