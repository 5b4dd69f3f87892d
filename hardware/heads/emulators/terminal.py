"""A unit behind a pseudo-terminal, with the faults of a real line."""

import contextlib
import os
import select
import tempfile
import threading
import time
import tty
from collections import deque
from pathlib import Path
from typing import Literal, Protocol, Self

from msgspec.structs import replace

from lookwho.configs.head import Head as HeadSettings
from lookwho.core.geometry import Bearing
from lookwho.hardware.heads.choice import BAUDS
from lookwho.hardware.heads.link import REPLY_S
from lookwho.hardware.heads.motion import Axis, PoseHistory

Fault = Literal["stray", "late", "partial", "lost"]
STRAY = b"\r\nindependent (default) speed control mode 42\r\n!P\x00\x90\xff\xff"
WAKE_S = 0.01


class EmulatedHead(Protocol):
    """A head's firmware."""

    axes: tuple[Axis, Axis]  # in the signs of the base frame

    def settings(self, port: str) -> HeadSettings:
        """The `[head]` table that suits it."""

    def receive(self, data: bytes) -> bytes:
        """Takes what has come, perhaps nothing or part of a request, and gives what it has to say."""


class Emulator:
    def __init__(self, unit: EmulatedHead, baud: int | None = None) -> None:
        self.unit = unit
        self._folder = tempfile.TemporaryDirectory(prefix="lookwho-head-")
        self._port = Path(self._folder.name) / "port"  # keeps its name when the terminal behind it changes
        self.settings = replace(unit.settings(str(self._port)), baud=baud)
        self._byte_s = 10 / (self.settings.baud or BAUDS[self.settings.driver])
        self._faults: deque[Fault] = deque()
        self._history, self._lock = PoseHistory(), threading.RLock()
        self._time_s = time.monotonic()
        self._ends: tuple[int, int] | None = None
        self._closing = False
        self.plug()
        self._thread = threading.Thread(target=self._run, name="emulated head", daemon=True)
        self._thread.start()

    @property
    def faults_left(self) -> int:
        return len(self._faults)

    def inject(self, *faults: Fault) -> None:
        """Each spoils one of the next replies."""
        self._faults.extend(faults)

    def pose(self) -> Bearing:
        """Where the head truly points."""
        with self._lock:
            before_s, self._time_s = self._time_s, time.monotonic()
            for axis in self.unit.axes:
                axis.advance(self._time_s - before_s)
            pose = Bearing(*(axis.position for axis in self.unit.axes))
            self._history.add(self._time_s, pose)
            return pose

    def pose_at(self, time_s: float) -> Bearing:
        with self._lock:
            now = self.pose()
            return self._history.at(time_s) or now

    def plug(self) -> None:
        with self._lock:
            self.unplug()
            self._ends = ours, theirs = os.openpty()
            tty.setraw(theirs)
            os.set_blocking(ours, False)
            self._port.symlink_to(os.ttyname(theirs))

    def unplug(self) -> None:
        """The port vanishes, as a USB adapter's does. The unit keeps its power and finishes its move."""
        with self._lock:
            self._port.unlink(missing_ok=True)
            for end in self._ends or ():
                os.close(end)
            self._ends = None

    def close(self) -> None:
        self._closing = True
        self._thread.join()
        self.unplug()
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self) -> None:
        while not self._closing:
            with contextlib.suppress(OSError):  # unplugged meanwhile
                select.select((self._ends or ())[:1], [], [], WAKE_S)
            with self._lock:
                self.pose()
                request = b""
                with contextlib.suppress(BlockingIOError):
                    request = os.read(self._ends[0], 4096) if self._ends else b""
                reply = self.unit.receive(request)
            if reply:
                self._send(reply, len(request))

    def _send(self, reply: bytes, request_bytes: int) -> None:
        fault = self._faults.popleft() if self._faults else None
        reply = {"stray": STRAY + reply, "partial": reply[:-3], "lost": b""}.get(fault or "", reply)
        time.sleep((request_bytes + len(reply)) * self._byte_s + (1.2 * REPLY_S if fault == "late" else 0))
        with self._lock, contextlib.suppress(BlockingIOError):  # with nobody reading, bytes are lost
            if self._ends:
                os.write(self._ends[0], reply)
