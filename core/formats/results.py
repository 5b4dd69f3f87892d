"""The folder of results that `replay` and `live` write: events as they come, and the rest at the end."""

import contextlib
import errno
import fcntl
import json
import logging
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import msgspec

from lookwho.core.errors import BadInput, Failure
from lookwho.core.formats.labels import read_rttm
from lookwho.core.formats.rttm import rttm_line
from lookwho.core.formats.text import replacing, writing
from lookwho.core.formats.timeline_file import read_timeline, write_timeline
from lookwho.core.messages.fusion import Event, Verdict
from lookwho.core.messages.setup import Setup
from lookwho.core.models.pretrained import model_hashes
from lookwho.core.timeline.timeline import Timeline
from lookwho.core.timeline.turns import Turn

log = logging.getLogger(__name__)

FORMAT = 2
EVENTS, TURNS, SUMMARY, VIDEO = "events.jsonl", "turns.rttm", "summary.json", "annotated.mp4"
TIMELINE, TRANSCRIPT, REPORT = "timeline.json", "transcript.json", "report.html"
UNCORRECTED = "uncorrected.json"  # the timeline as it was found, once `timeline.json` differs from that
RERUN = "rerun.partial"  # where a run writes while earlier results stand in its folder

Summary = dict[str, Any]

_ENCODER = msgspec.json.Encoder(enc_hook=lambda number: number.item())


def event_line(event: Event) -> bytes:
    return _ENCODER.encode(event) + b"\n"


def read_events(path: Path) -> Iterator[Event]:
    """A last line that a crash cut short is left out."""
    decoder = msgspec.json.Decoder(Event)
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield decoder.decode(line.removeprefix(b"\xef\xbb\xbf"))
            except ValueError as error:
                if line.endswith(b"\n"):
                    raise BadInput(f"{path}, line {number}: not an event: {error}") from error


class Results:
    """A context manager. A run that is interrupted or fails keeps what it has, marked as not complete.

    Earlier results give way only to a complete run. Write further files into `working`, before leaving.
    """

    def __init__(self, folder: Path, setup: Setup, source: str, timeline: Timeline | None = None) -> None:
        """`timeline` is that of a run which keeps its own. It is stored as it stands on leaving."""
        self.timeline = timeline or Timeline(setup.settings.fusion.bridge_s)
        self.folder = self.working = folder
        self.extra: Summary = {}  # more fields for the summary, or other values for its own
        self.summary: Summary = {}  # once left
        self._rig_delay_s = setup.rig.microphones.delay_s
        self._end_s = 0.0
        self._about = {"source": source, **_provenance(setup)}

    def __enter__(self) -> Self:
        self._lock = _claim(self.folder)
        if (self.folder / EVENTS).exists():
            self.working = self.folder / RERUN
            self.working.mkdir()
        (self.working / EVENTS).touch(0o600)
        self._events = (self.working / EVENTS).open("wb", buffering=0)
        return self

    def add(self, verdict: Verdict) -> None:
        line = event_line(verdict.event)
        with writing(self.working / EVENTS):
            if (written := self._events.write(line)) < len(line):
                self._events.truncate(self._events.tell() - written)
                raise OSError(errno.ENOSPC, "")
        self.timeline.apply(verdict)
        self._end_s = verdict.event.t

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            self._events.close()
            if kind is None:
                self._conclude(complete=True)
            elif not self._end_s:
                self._discard()
            else:
                self._conclude(complete=False)
        except Failure:
            if kind is None or not issubclass(kind, Failure):  # or the first is the one to report
                raise
        finally:
            os.close(self._lock)

    def _discard(self) -> None:
        (self.working / EVENTS).unlink()
        if not any(self.working.iterdir()):
            self.working.rmdir()

    def _conclude(self, *, complete: bool) -> None:
        timeline, found_s = self.timeline, self.timeline.sound_delay_s
        write_timeline(self.working / TIMELINE, timeline)
        write_turns(self.working, self.folder.name, timeline)
        facts = {
            "complete": complete,
            "duration_s": self._end_s,
            "talk_time_s": timeline.talk_time_s(),
            "aliases": timeline.aliases(),
            "sound_delay_s": None if found_s is None else round(self._rig_delay_s + found_s, 3),
        }
        self.summary = facts | self._about | self.extra
        write_summary(self.working, self.summary)
        self._publish()

    def _publish(self) -> None:
        if self.working == self.folder:
            return
        if not self.summary["complete"]:
            log.warning(
                "the earlier results stay in %s; this unfinished run is in %s", self.folder, self.working
            )
            return
        _take_over(self.folder)
        self.working = self.folder


@contextlib.contextmanager
def receiving(folder: Path) -> Iterator[Path]:
    """A place to copy results made elsewhere. They become the folder's only once they are all there."""
    lock = _claim(folder)
    try:
        (folder / RERUN).mkdir()
        yield folder / RERUN
        words, new_words = folder / TRANSCRIPT, folder / RERUN / TRANSCRIPT
        if words.exists() and not new_words.exists() and same_sound(folder, read_summary(folder / RERUN)):
            shutil.copy(words, new_words)  # the node that made the results knew nothing of them
        _take_over(folder)
    finally:
        shutil.rmtree(folder / RERUN, ignore_errors=True)
        os.close(lock)


def write_turns(folder: Path, recording: str, timeline: Timeline) -> None:
    with replacing(folder / TURNS) as path, path.open("w", encoding="utf-8") as file:
        file.writelines(rttm_line(recording, turn) for turn in timeline.turns())


def turns_are_edited(folder: Path) -> bool:
    """Whether `turns.rttm` says something else than lookwho wrote in it."""
    if not (folder / TURNS).exists():
        return False
    try:
        turns = [turn for own in read_rttm(folder / TURNS).values() for turn in own]
    except BadInput:
        return True
    if not (folder / TIMELINE).exists():  # format 1 kept only the sums
        left_s = dict(read_summary(folder).get("talk_time_s", {}))
        for turn in turns:
            left_s[turn.person] = left_s.get(turn.person, 0) - turn.duration_s
        return any(abs(seconds) > 0.01 for seconds in left_s.values())
    try:
        return spans_of(turns) != spans_of(read_timeline(folder / TIMELINE).turns())
    except BadInput:  # damaged results must not stand in the way of new ones
        return False


def spans_of(turns: Iterable[Turn]) -> list[tuple[str, float, float]]:
    return sorted((turn.person, round(turn.start_s, 3), round(turn.end_s, 3)) for turn in turns)


def write_summary(folder: Path, summary: Summary) -> None:
    text = json.dumps(summary, indent=2, ensure_ascii=False, default=_ENCODER.enc_hook)
    with replacing(folder / SUMMARY) as path:
        path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")


def read_summary(folder: Path) -> Summary:
    """Empty where there is none that can be read."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
    except (OSError, ValueError):
        return {}
    return summary if isinstance(summary, dict) else {}


def same_sound(folder: Path, summary: Summary) -> bool:
    """Whether the results in a folder are of the sound that a new summary describes."""
    earlier = read_summary(folder)
    return all(earlier.get(key) == summary.get(key) for key in ("source_sample", "audio"))


def refuse_newer(folder: Path) -> None:
    written = read_summary(folder).get("format", FORMAT)
    if isinstance(written, int) and written > FORMAT:
        raise BadInput(f"{folder} was written by a newer lookwho (format {written}): upgrade to use it")


def _claim(folder: Path) -> int:
    lock = lock_folder(folder)
    shutil.rmtree(folder / RERUN, ignore_errors=True)
    return lock


def lock_folder(folder: Path) -> int:
    """A descriptor that keeps other runs out until it is closed."""
    refuse_newer(folder)
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        os.close(lock)
        raise Failure(f"another run is writing {folder}") from error
    except OSError:
        pass  # some network drives have no locks
    return lock


def _take_over(folder: Path) -> None:
    if turns_are_edited(folder):  # since the run began, so they were not taken in as corrections
        kept = (folder / TURNS).rename(folder / time.strftime(f"edited-%Y-%m-%d_%H-%M-%S.{TURNS}"))
        log.warning("%s was edited during the run, and is kept as %s", folder / TURNS, kept.name)
    # The summary goes first and comes last: a folder that has one is never a mix of two runs.
    for name in (SUMMARY, UNCORRECTED, TIMELINE, TRANSCRIPT, TURNS, VIDEO, REPORT):
        (folder / name).unlink(missing_ok=True)
    for path in sorted((folder / RERUN).iterdir(), key=lambda path: path.name == SUMMARY):
        path.replace(folder / path.name)
    (folder / RERUN).rmdir()


def _provenance(setup: Setup) -> Summary:
    rig = msgspec.to_builtins(setup.rig)
    for device in (rig["camera"], rig["microphones"]):
        del device["device"]  # an address may hold a password
    return {
        "format": FORMAT,
        "version": metadata.version("lookwho"),
        "models": model_hashes(setup),
        "settings": msgspec.to_builtins(setup.settings),
        "rig": rig,
    }
