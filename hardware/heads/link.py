"""A serial line on which no call waits for long."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import serial

from lookwho.hardware.heads.head import HeadError, NoAnswer

REPLY_S = 0.3
WAKE_S = 0.02
MAX_REPLY_BYTES = 1024

T = TypeVar("T")


class Link:
    def __init__(self, port: str, baud: int) -> None:
        self.baud = baud
        with as_head_error():
            self._serial = serial.Serial(port, baud, timeout=WAKE_S, write_timeout=REPLY_S, exclusive=True)

    def ask(self, request: bytes, parse: Callable[[bytes], T | None]) -> T:
        """Sends, then reads until `parse` finds the answer among whatever else has come."""
        self.drain()
        self.write(request)
        received, deadline = b"", time.monotonic() + REPLY_S
        while (answer := parse(received)) is None:
            if time.monotonic() > deadline:
                raise NoAnswer("it does not answer")
            received = (received + self.read())[-MAX_REPLY_BYTES:]
        return answer

    def write(self, data: bytes) -> None:
        with as_head_error():
            self._serial.write(data)

    def read(self, count: int | None = None) -> bytes:
        """Up to `count` bytes, or all that have come; nothing if the line stays quiet for a moment."""
        with as_head_error():
            return bytes(self._serial.read(count or self._serial.in_waiting or 1))

    def drain(self) -> None:
        with as_head_error():
            self._serial.read(self._serial.in_waiting)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._serial.close()


@contextlib.contextmanager
def as_head_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # pyserial passes on the errors of each platform's terminal layer as they are
        number = getattr(error, "errno", None)
        if isinstance(error.__context__, BlockingIOError):
            raise HeadError("another program has the port") from error
        raise HeadError(os.strerror(number) if number else str(error)) from error
