"""What an actor has to tell the driver, gathered from its threads until the driver next asks."""

import contextlib
import logging
import os
import threading
import time
import traceback
from collections import deque
from collections.abc import Iterator
from typing import Any

from lookwho.actors.protocol import ActorReport, Batch, Fault, Health
from lookwho.core.errors import Failure

REPORT_PERIOD_S = 0.5
MAX_MESSAGES = 2000  # kept for a driver that has stopped asking
MAX_WARNINGS = 20


class ReportBuffer(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.ready = False
        self.dropped = self.shed = self.faces = 0
        self._changed = threading.Condition()
        self._report = ActorReport()
        self._urgent = False
        self._steps: deque[tuple[float, float]] = deque(maxlen=50)  # when each ended, and its latency
        self._busy_since: dict[int, float] = {}  # by thread

    def post(self, messages: Batch | None = None, **fields: Any) -> None:
        """Sets fields of the next `ActorReport`, and has it go at once."""
        with self._changed:
            for name, value in fields.items():
                setattr(self._report, name, value)
            self._report.messages = (self._report.messages + (messages or []))[-MAX_MESSAGES:]
            self._urgent = True
            self._changed.notify_all()

    def keep(self, memory: bytes) -> None:
        with self._changed:
            self._report.memory = memory

    def lose(self, frames: int = 0, sound_s: float = 0) -> None:
        with self._changed:
            self._report.lost_frames += frames
            self._report.lost_sound_s += sound_s

    def stepped(self, came_s: float) -> None:
        with self._changed:
            self._steps.append((time.monotonic(), time.monotonic() - came_s))

    def emit(self, record: logging.LogRecord) -> None:
        with self._changed:
            if len(self._report.warnings) < MAX_WARNINGS:
                self._report.warnings.append(record.getMessage())

    @contextlib.contextmanager
    def busy(self) -> Iterator[None]:
        """Around work that should end soon, so that the driver can tell a hang."""
        self._busy_since[threading.get_ident()] = time.monotonic()
        try:
            yield
        finally:
            del self._busy_since[threading.get_ident()]

    @contextlib.contextmanager
    def reporting_faults(self) -> Iterator[None]:
        try:
            yield
        except Failure as error:
            self.post(fault=Fault(str(error), error.exit_status))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            self.post(fault=Fault(f"failed with {error!r} at {place.filename}:{place.lineno}", None))

    def take(self) -> ActorReport:
        """Waits for something urgent, or for one period."""
        with self._changed:
            self._changed.wait_for(lambda: self._urgent, REPORT_PERIOD_S)
            report, self._report, self._urgent = self._report, ActorReport(), False
            steps = list(self._steps)
        now = time.monotonic()
        report.busy_s = now - min(self._busy_since.copy().values(), default=now)
        report.health = Health(
            pid=os.getpid(),
            ready=self.ready,
            rate_hz=(len(steps) - 0.5) / (now - steps[0][0]) if len(steps) > 1 else 0.0,
            latency_p95_s=sorted(latency for _, latency in steps)[len(steps) * 95 // 100] if steps else 0.0,
            dropped=self.dropped,
            shed=self.shed,
            faces=self.faces,
        )
        return report
