"""Finds and reads finished results, to score or export them."""

import functools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from lookwho.core.errors import BadInput
from lookwho.core.formats.ava import AvaFace
from lookwho.core.formats.labels import read_rttm
from lookwho.core.formats.results import EVENTS, RERUN, SUMMARY, TIMELINE, TURNS, read_events, refuse_newer
from lookwho.core.formats.text import read_json
from lookwho.core.formats.timeline_file import read_timeline
from lookwho.core.messages.fusion import Event
from lookwho.core.timeline.events import timeline_of
from lookwho.core.timeline.timeline import Timeline
from lookwho.core.timeline.turns import Turn, turns_as_told
from lookwho.scoring.faces import scores_at

log = logging.getLogger(__name__)


class Facts(msgspec.Struct, frozen=True):
    """The part of a summary that is needed here."""

    complete: bool = False
    source: str | None = None
    picture_size: tuple[int, int] | None = None
    aliases: dict[str, str] = {}


class Run:
    """One recording's folder of results. After a crash it may hold nothing but events."""

    def __init__(self, name: str, folder: Path) -> None:
        refuse_newer(folder)
        self.name, self.folder = name, folder

    @functools.cached_property
    def facts(self) -> Facts:
        path = self.folder / SUMMARY
        facts = read_json(path, Facts, "a summary") if path.exists() else Facts()
        if not facts.complete:
            log.warning("%s holds a run that did not finish", self.folder)
        return facts

    def events(self) -> Iterator[Event]:
        return read_events(self.folder / EVENTS)

    def timeline(self) -> Timeline:
        """Made from the events where none was stored: in format 1, or after a crash."""
        path = self.folder / TIMELINE
        return read_timeline(path) if path.exists() else timeline_of(self.events(), self.facts.aliases)

    def turns(self, *, causal: bool = False) -> list[Turn]:
        """The timeline's, as they were written or, if `causal`, exactly as the events told them."""
        _ = self.facts  # warns of a run that did not finish
        if causal:
            return turns_as_told(self.events())
        if not (self.folder / TURNS).exists():
            return self.timeline().turns()
        return [turn for turns in read_rttm(self.folder / TURNS).values() for turn in turns]

    def picture_size(self) -> tuple[int, int]:
        if not self.facts.picture_size or min(self.facts.picture_size) < 1:
            raise BadInput(f"{self.folder / SUMMARY} gives no picture size, so it has no faces to place")
        return self.facts.picture_size

    def scored(self, boxes: Sequence[AvaFace]) -> list[AvaFace]:
        """The boxes with this run's scores; 0 where it saw no face."""
        scores = scores_at(boxes, self.events(), self.picture_size())
        if unseen := scores.count(None):
            log.warning(
                "%s: no face was tracked at %d of %d boxes; they score 0", self.name, unseen, len(boxes)
            )
        return [box._replace(score=score or 0.0) for box, score in zip(boxes, scores, strict=True)]


def runs_in(path: Path) -> dict[str, Run]:
    """By name: the one run that `path` is, or every run under it."""
    folder = path.parent if path.name in (EVENTS, SUMMARY) else path
    if (folder / EVENTS).is_file():
        return {folder.resolve().name: Run(folder.resolve().name, folder)}
    folders = sorted(events.parent for events in folder.rglob(EVENTS) if events.parent.name != RERUN)
    if not folders:
        raise BadInput(
            f"{path} holds no results (no {EVENTS})" if path.exists() else f"{path}: no such folder"
        )
    runs = [Run(each.relative_to(folder).as_posix(), each) for each in folders]
    return {run.name: run for run in runs}
