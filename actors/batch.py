"""Spreads recordings over Ray's workers. A thread of the driver attends to each worker."""

import contextlib
import functools
import logging
import os
import queue
import threading
import time
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from lookwho.actors.batch_worker import CHUNK_BYTES, JobResult, Worker, as_text, from_text
from lookwho.actors.cluster import RayLost, RaySession
from lookwho.actors.model_transfer import ModelTransfer
from lookwho.core.errors import BadInput, Failure
from lookwho.core.formats.results import receiving
from lookwho.core.messages.codec import encode
from lookwho.core.messages.setup import Setup
from lookwho.core.pipeline.job import Job, failure_of, stamp

log = logging.getLogger(__name__)

TRIES = 3  # of a recording, of a worker's start, and of the private node
POLL_S = 0.1
NO_CORES_S = 120.0  # how long to wait for a node to return to a cluster that has lost all its cores

_RemoteWorker: Any = ray.remote(num_cpus=1)(Worker)


def spread(
    jobs: Sequence[Job], setup: Setup, out: Path, work: str, *, workers: int | None, address: str | None
) -> Generator[tuple[Job, str | None], None, None]:
    """Each job as it ends, with why it failed, if it did. `work` is as `Worker.load` takes it."""
    left = {job.name: job for job in jobs}
    with RaySession(address) as session:
        for tries in range(1, TRIES + 1):
            if not (cores := _cores()):
                raise BadInput(f"the Ray cluster at {address} offers no cores: start a node with --num-cpus")
            pool = _WorkerPool(session, list(left.values()), setup, out, work, far=address is not None)
            try:
                with pool.attended(min(workers or cores, cores, len(left))) as threads:
                    while left:
                        job, failure = pool.next_ended(threads)
                        yield left.pop(job.name), failure
                return
            except RayLost as error:
                if not session.private or tries == TRIES:
                    raise Failure(f"{error}: the same command goes on from here") from error
                log.warning("%s: starting another", str(error))
            del pool  # and with it the old node's objects
            session.restart()


def _cores() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


class _Over(BaseException):
    """Ends a thread, past the handlers that catch a job's errors."""


class _Lost(BaseException):
    """A worker or its node has died, which is no error of the job's."""


class _WorkerPool:
    def __init__(
        self, session: RaySession, jobs: Sequence[Job], setup: Setup, out: Path, work: str, *, far: bool
    ) -> None:
        """`far` workers may share no folder with the driver."""
        self._over = threading.Event()
        self._session = session
        self._out, self._far = out.absolute(), far
        self._briefing = work, ray.put(encode(setup)), ModelTransfer.pack(setup) if far else None
        self._waiting: queue.SimpleQueue[Job] = queue.SimpleQueue()
        self._ended: queue.SimpleQueue[tuple[Job, str | None]] = queue.SimpleQueue()
        self._tries: Counter[str] = Counter()
        self._start_failure = ""
        for job in jobs:
            self._waiting.put(job)

    @contextlib.contextmanager
    def attended(self, workers: int) -> Iterator[list[threading.Thread]]:
        threads = [threading.Thread(target=self._attend, daemon=True) for _ in range(workers)]
        try:
            for thread in threads:
                thread.start()
            yield threads
        finally:
            self._over.set()
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()

    def next_ended(self, threads: Sequence[threading.Thread]) -> tuple[Job, str | None]:
        had_cores_s = time.monotonic()
        while any(thread.is_alive() for thread in threads) or not self._ended.empty():
            with contextlib.suppress(queue.Empty):
                return self._ended.get(timeout=1)
            self._session.check(probe=True)
            if not self._far or _cores():
                had_cores_s = time.monotonic()
            elif time.monotonic() - had_cores_s > NO_CORES_S:
                raise Failure("the Ray cluster has lost all its cores: the same command goes on from here")
        self._session.check()
        raise Failure(f"no worker could start: {self._start_failure}")

    def _attend(self) -> None:
        """A worker takes a job only once it is up, so one that waits for a core holds nothing back."""
        failed_starts = 0
        while failed_starts < TRIES and self._goes_on() and self._session.probe():
            worker = _RemoteWorker.remote()
            try:
                version = self._get(worker.load.remote(*self._briefing))
                if version != metadata.version("lookwho"):
                    raise Failure(f"a node has lookwho {version}: install the same version on every node")
                failed_starts = 0
                self._serve(worker)
            except (Failure, _Lost) as error:
                failed_starts += 1
                self._start_failure = str(error)
            except _Over:
                pass
            finally:
                if self._session.probe():
                    ray.kill(worker)
        if failed_starts == TRIES:
            log.warning("a worker could not start: %s", self._start_failure)

    def _serve(self, worker: Any) -> None:
        """Until the worker is lost or the run is over."""
        while self._goes_on():
            try:
                job = self._waiting.get(timeout=POLL_S)
            except queue.Empty:
                continue
            try:
                self._ended.put((job, failure_of(job, functools.partial(self._run, worker, job))))
            except _Lost:
                if not self._session.probe():
                    return
                self._tries[job.name] += 1
                if self._tries[job.name] < TRIES:
                    log.warning("a worker died while on %s: trying again", job.source)
                    self._waiting.put(job)
                else:
                    self._ended.put((job, f"{job.source}: {TRIES} workers died on it"))
                return

    def _run(self, worker: Any, job: Job) -> None:
        try:
            stamps = [stamp(Path(file)) or "unreadable" for file in job.files]
            for index in self._get(worker.accept.remote(as_text(job), stamps)):
                with Path(job.files[index]).open("rb") as file:
                    while chunk := file.read(CHUNK_BYTES):
                        self._get(worker.append.remote(index, chunk))
            out = None if self._far else os.fsencode(self._out)
            outcome = from_text(self._get(worker.run.remote(out)), JobResult)
            for warning in outcome.warnings:
                log.warning("%s", warning)
            if outcome.failure:
                raise Failure(outcome.failure)
            if self._far:
                self._fetch(worker, job, outcome.files)
        finally:
            worker.clear.remote()

    def _fetch(self, worker: Any, job: Job, names: Sequence[str]) -> None:
        with receiving(self._out / job.name) as folder:
            for name in names:
                path = folder / Path(name).name
                path.touch(0o600)
                with path.open("wb") as file:
                    while chunk := self._get(worker.read.remote(name, file.tell())):
                        file.write(chunk)

    def _goes_on(self) -> bool:
        return not (self._over.is_set() or self._session.lost)

    def _get(self, answer: Any) -> Any:
        while self._goes_on():
            try:
                return ray.get(answer, timeout=POLL_S * 5)
            except ray.exceptions.GetTimeoutError:
                continue
            except ray.exceptions.OutOfMemoryError as error:
                raise _Lost("its node ran out of memory") from error
            except RayTaskError as error:
                raise Failure(f"on the worker: {error.cause!r}") from error
            except RayError as error:
                raise _Lost(str(error).strip().rpartition("\n")[2]) from error
        raise _Over
