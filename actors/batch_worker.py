"""The Ray actor that replays one recording after another, and so loads the models once."""

import contextlib
import json
import logging
import os
import pkgutil
import shutil
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from lookwho.actors.model_transfer import ModelTransfer
from lookwho.actors.node import scratch_folder
from lookwho.actors.report_buffer import MAX_WARNINGS
from lookwho.core.messages.base import Record
from lookwho.core.messages.codec import decode
from lookwho.core.messages.setup import Setup
from lookwho.core.pipeline.job import Job, failure_of, stamp
from lookwho.core.pipeline.machine import ONE_THREAD

CHUNK_BYTES = 4 << 20

R = TypeVar("R", bound=Record)


class JobResult(Record, frozen=True):
    failure: str | None = None
    warnings: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # of results, which wait on the worker's node


def as_text(record: Record) -> str:
    """JSON, since a file's name may not be UTF-8, which msgpack requires."""
    return json.dumps(msgspec.to_builtins(record))


def from_text(text: str, kind: type[R]) -> R:
    return msgspec.convert(json.loads(text), kind)


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if len(self.lines) < MAX_WARNINGS:
            self.lines.append(record.getMessage())


class Worker:
    def load(self, work: str, setup: bytes, transfer: ModelTransfer | None) -> str:
        """`work` names, as module:function, what to call with a job, the setup and a folder.

        Gives this node's version of lookwho.
        """
        os.environ.update(ONE_THREAD)
        self._setup = transfer.unpack(decode(setup, Setup)) if transfer else decode(setup, Setup)
        self._work: Callable[[Job, Setup, Path], object] = pkgutil.resolve_name(work)
        self._warnings = _Warnings()
        logging.getLogger("lookwho").addHandler(self._warnings)
        self._held = contextlib.ExitStack()
        self._folder = self._held.enter_context(scratch_folder()) / "job"
        return metadata.version("lookwho")

    def accept(self, job: str, stamps: list[str]) -> list[int]:
        """Says which of the job's files this node lacks, or has in another state."""
        given = from_text(job, Job)
        lacking = [n for n, file in enumerate(given.files) if stamp(Path(file)) != stamps[n]]
        self._folder.mkdir(exist_ok=True)
        copies = {given.files[n]: str(self._folder / f"{n}{Path(given.files[n]).suffix}") for n in lacking}
        if given.parts and min(lacking, default=len(given.parts)) < len(given.parts):
            # A folder travels whole, and its files keep the names by which its index knows them.
            (folder := self._folder / "source").mkdir()
            lacking = sorted({*lacking, *range(len(given.parts))})
            copies |= {given.files[n]: str(folder / part) for n, part in enumerate(given.parts)}
            copies[given.source] = str(folder)
        for copy in copies.values():
            Path(copy).touch()
        self._job = replace(given, copies=copies)
        return lacking

    def append(self, index: int, chunk: bytes) -> None:
        with Path(self._job.copies[self._job.files[index]]).open("ab") as file:
            file.write(chunk)

    def run(self, out: bytes | None) -> str:
        """Without `out` the results stay here, to be read."""
        job, folder = self._job, Path(os.fsdecode(out)) if out else self._folder / "out"
        self._warnings.lines.clear()
        failure = failure_of(job, lambda: self._work(job, self._setup, folder))
        files = [] if out or failure else [path.name for path in (folder / job.name).iterdir()]
        return as_text(JobResult(failure, tuple(map(job.told, self._warnings.lines)), tuple(files)))

    def read(self, name: str, offset: int) -> bytes:
        with (self._folder / "out" / self._job.name / name).open("rb") as file:
            return os.pread(file.fileno(), CHUNK_BYTES, offset)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
