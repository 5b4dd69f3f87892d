"""One recording's results, kept in line with its corrections."""

import contextlib
import functools
import logging
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from lookwho.core.errors import BadInput
from lookwho.core.formats.labels import read_rttm
from lookwho.core.formats.results import (
    EVENTS,
    REPORT,
    SUMMARY,
    TIMELINE,
    TURNS,
    UNCORRECTED,
    VIDEO,
    Summary,
    lock_folder,
    read_summary,
    turns_are_edited,
    write_summary,
    write_turns,
)
from lookwho.core.formats.text import replacing
from lookwho.core.formats.timeline_file import read_timeline, write_timeline
from lookwho.core.timeline.timeline import Timeline
from lookwho.core.timeline.turns import Turn
from lookwho.scoring.runs import Run
from lookwho.study.corrections import CORRECTIONS, Correction, read_corrections, write_corrections
from lookwho.study.draft import Draft
from lookwho.study.edits import differences
from lookwho.study.sightings import Sightings
from lookwho.words.stored import relabel_words

log = logging.getLogger(__name__)

SAME_LENGTH_S = 0.5  # a copy in another format is this near to the recording's length


class Corrected:
    """Change it only within `editing`. Each change is stored at once."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.run = folder, Run(folder.resolve().name, folder)
        self.corrections: list[Correction] = []
        self.unfit: list[int] = []  # indices of the corrections
        self._earlier: list[Draft] = []  # before each correction; they share their segments
        self._stamps: list[tuple[int, int] | None] = []

    @contextlib.contextmanager
    def editing(self) -> Iterator["Corrected"]:
        """Keeps runs out, catches up with what other programs have done, and takes in edited turns."""
        lock = lock_folder(self.folder)
        try:
            if self._stamps != self._stamp():
                self._load()
            self._stamps = []
            yield self
            self._stamps = self._stamp()
        finally:
            os.close(lock)

    @functools.cached_property
    def sightings(self) -> Sightings:
        return Sightings(self.run.events())

    def version(self) -> str:
        """Changes whenever the results do."""
        return str(self._stamp())

    def duration_s(self) -> float:
        return float(
            self.summary.get("duration_s") or max((one.end_s for one in self.draft.segments), default=0)
        )

    def add(self, correction: Correction) -> None:
        self._keep(correction)
        self._publish()

    def undo(self) -> None:
        if not self.corrections:
            raise BadInput("there is nothing to undo")
        self.corrections, self.draft = self.corrections[:-1], self._earlier.pop()
        self.unfit = [number for number in self.unfit if number < len(self.corrections)]
        write_corrections(self.folder, self.corrections)
        self._publish()

    def note(self, **fields: object) -> None:
        """More fields for the summary."""
        self.summary |= fields
        write_summary(self.folder, self.summary)

    def join_study(self, study: str, labels: dict[str, str]) -> None:
        """`labels` are those of the study, by those that the recording was given on its own."""
        self.note(same_people={"study": study, "labels": labels})
        self._draft()
        self._publish()

    def warn_of_unfit(self) -> None:
        for number in self.unfit:
            text = self.corrections[number].text
            log.warning("%s: a correction no longer fits, and is kept unused: %s", self.folder, text)

    def _stamp(self) -> list[tuple[int, int] | None]:
        paths = [self.folder / name for name in (EVENTS, SUMMARY, TURNS, CORRECTIONS)]
        return [(path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None for path in paths]

    def _load(self) -> None:
        vars(self).pop("sightings", None)
        self.run, self.summary = Run(self.run.name, self.folder), read_summary(self.folder)
        stored, edited = self.run.timeline(), turns_are_edited(self.folder)
        original = self.folder / UNCORRECTED
        self.found = read_timeline(original) if original.exists() else stored
        self._draft()
        if edited:
            turns = _written_turns(self.folder)
            # The user edited what was on disk, which a rerun may have left without its corrections.
            seen = self.draft if original.exists() else Draft(stored, self.sightings, {})
            try:
                corrections = differences(seen, stored.turns(), turns)
            except BadInput as error:
                raise BadInput(f"{self.folder / TURNS}: {error}") from error
            for correction in corrections:
                self._keep(correction)
            if corrections:
                log.warning("%s was edited: the changes are kept as corrections", self.folder / TURNS)
        self.timeline = self.draft.timeline()
        behind = (
            _content(self.timeline) != _content(stored) or self.summary.get("corrections") != self._tally()
        )
        if edited or behind or (original.exists() and not (self.folder / TURNS).exists()):
            self._publish()

    def _draft(self) -> None:
        self.corrections, self.unfit, self._earlier = read_corrections(self.folder), [], []
        self.draft = Draft(self.found, self.sightings, self.summary.get("same_people", {}).get("labels", {}))
        for number, correction in enumerate(self.corrections):
            self._try(number, correction)

    def _keep(self, correction: Correction) -> None:
        sample, duration_s = self.summary.get("source_sample"), self.summary.get("duration_s", 0.0)
        correction = replace(correction, source_sample=sample, duration_s=duration_s)
        self.corrections = [*self.corrections, correction]
        write_corrections(self.folder, self.corrections)
        self._try(len(self.corrections) - 1, correction)

    def _try(self, number: int, correction: Correction) -> None:
        self._earlier.append(self.draft)
        same_file = correction.source_sample == self.summary.get("source_sample")
        same_length = abs(correction.duration_s - self.summary.get("duration_s", 0.0)) <= SAME_LENGTH_S
        if (same_file or same_length) and (draft := self.draft.fork()).apply(correction):
            self.draft = draft
        else:
            self.unfit.append(number)

    def _tally(self) -> Summary | None:
        unfit = [self.corrections[number].text for number in self.unfit]
        return {"applied": len(self.corrections) - len(unfit), "unfit": unfit} if self.corrections else None

    def _publish(self) -> None:
        """If this is cut short, the next opening finds the files behind the corrections and does it again."""
        folder, stored, self.timeline = self.folder, self.run.timeline(), self.draft.timeline()
        if not (folder / UNCORRECTED).exists():
            write_timeline(folder / UNCORRECTED, self.found)
        if not (folder / TIMELINE).exists() and (folder / TURNS).exists():
            with replacing(folder / f"original.{TURNS}") as path:  # format 1 joined turns by other rules
                shutil.copyfile(folder / TURNS, path)
        outdated = self.summary.get("outdated", [])
        if _content(stored) != _content(self.timeline):
            outdated = [name for name in (VIDEO, REPORT) if (folder / name).exists()]
        (folder / TURNS).unlink(missing_ok=True)  # beside a newer timeline it would pass for an edited one
        relabel_words(folder, self.timeline)
        labels = {old: new for old, new in self.draft.labels.items() if old != new}
        self.note(
            talk_time_s=self.timeline.talk_time_s(),
            labels=labels,
            corrections=self._tally(),
            outdated=outdated,
        )
        write_timeline(folder / TIMELINE, self.timeline)
        write_turns(folder, self.run.name, self.timeline)


def bring_up_to_date(folder: Path, *, warn: bool = False) -> bool:
    """Takes in edited turns and applies the corrections. True if the results have any."""
    has_any = (folder / CORRECTIONS).exists()
    if not (folder / EVENTS).exists() or not (has_any or turns_are_edited(folder)):
        return has_any
    with Corrected(folder).editing() as corrected:
        if warn:
            corrected.warn_of_unfit()
        return bool(corrected.corrections)


def _written_turns(folder: Path) -> list[Turn]:
    recordings = read_rttm(folder / TURNS)
    if len(recordings) > 1:
        raise BadInput(f"{folder / TURNS} names several recordings: {', '.join(recordings)}")
    if not recordings:  # a save that failed, more likely than a recording without speech
        raise BadInput(f"{folder / TURNS} has no turns: delete it, and it is written again")
    return next(iter(recordings.values()))


def _content(timeline: Timeline) -> object:
    return timeline.segments(), timeline.faces()
