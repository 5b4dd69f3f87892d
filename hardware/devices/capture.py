"""Keeps a device open on a thread of its own, takes it back after unplugging, and cuts what it gives."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING, Generic, TypeVar

from lookwho.configs.rig import Microphones
from lookwho.core.errors import BadInput
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.base import Message
from lookwho.core.pipeline.blocks import FrameCutter, SoundCutter
from lookwho.hardware.devices.source import DeviceContext

if TYPE_CHECKING:
    from lookwho.core.sight.picture import Picture  # it loads OpenCV, which sound has no use for

log = logging.getLogger(__name__)

RETRY_S = 1.0
POLL_S = 0.05

# With `time.monotonic()` at their capture.
Heard = tuple[Floats, float, float]  # channels x samples, their rate, their time
Seen = tuple["Picture", float]
T = TypeVar("T")


class Unplugged(Exception):
    """The device is not there, or has stopped. The text says why, and holds no password."""


class Capture(Generic[T]):
    backlog: int  # how many parts wait for a slow reader; then the oldest go

    def __init__(self, name: str, connect: Callable[[], Iterator[T]], *, required: bool) -> None:
        """Waits for the first part, or the first failure: `BadInput` if the device is `required`."""
        self._name, self._connect, self._required = name, connect, required
        self._parts: deque[T] = deque(maxlen=self.backlog)
        self._changed = threading.Condition()
        self._overflow = 0
        self._up: bool | None = None
        self._error: Exception | None = None
        self._closed = threading.Event()
        threading.Thread(target=self._keep_open, daemon=True).start()
        with self._changed:
            self._changed.wait_for(lambda: self._up is not None or self._error)
        if self._error:
            raise self._error
        self.present = bool(self._up)

    def _takes(self) -> Iterator[tuple[list[T], int]]:
        """For ever: the parts that have come, perhaps none, and how many did not fit."""
        self._overflow = 0  # what came before the run began is no loss
        try:
            while not self._error:
                with self._changed:
                    self._changed.wait_for(lambda: self._parts, POLL_S)
                    parts, overflow, self._overflow = list(self._parts), self._overflow, 0
                    self._parts.clear()
                yield parts, overflow
            raise self._error
        finally:
            self._closed.set()

    def _keep_open(self) -> None:
        try:
            while not self._closed.is_set():
                self._read()
                self._closed.wait(RETRY_S)
        except Exception as error:
            with self._changed:
                self._error = error
                self._changed.notify_all()

    def _read(self) -> None:
        try:
            for part in self._connect():
                if self._closed.is_set():
                    return
                if self._up is False:
                    log.warning("%s is back", self._name)
                with self._changed:
                    self._overflow += len(self._parts) == self.backlog
                    self._parts.append(part)
                    self._up = True
                    self._changed.notify_all()
            raise Unplugged("it has stopped sending")
        except Unplugged as cause:
            if self._up is None and self._required:
                raise BadInput(f"cannot open {self._name}: {cause}") from None
            if self._up is not False:
                log.warning("going on without %s until it is there: %s", self._name, cause)
            with self._changed:
                self._up = False
                self._changed.notify_all()


class SoundCapture(Capture[Heard]):
    backlog = 1000  # twenty seconds
    patience_s = 1.0  # sound is worth waiting for

    def __init__(
        self, name: str, connect: Callable[[], Iterator[Heard]], microphones: Microphones, *, required: bool
    ) -> None:
        self._microphones = microphones
        super().__init__(name, connect, required=required)

    def blocks(self, context: DeviceContext) -> Generator[Message, None, None]:
        cutter = SoundCutter(self._microphones, context.first_tick)
        for parts, _ in self._takes():  # what did not fit shows as a gap in time
            for samples, rate_hz, time_s in parts:
                yield from cutter.push(samples, rate_hz, time_s - context.origin_s)
            if not parts:
                patience_s = self.patience_s + max(self._microphones.delay_s, 0) if self._up else 0
                yield from cutter.advance(context.now_s() - patience_s)


class PictureCapture(Capture[Seen]):
    backlog = 16
    patience_s = 0.1

    def blocks(self, context: DeviceContext) -> Generator[Message, None, None]:
        cutter = FrameCutter(context.first_tick)
        for parts, overflow in self._takes():
            now_s = time.monotonic()
            cutter.dropped += overflow
            for picture, time_s in parts:
                yield from cutter.push(picture, time_s - context.origin_s)
            if not self._parts:
                yield from cutter.advance(now_s - context.origin_s - self.patience_s)
