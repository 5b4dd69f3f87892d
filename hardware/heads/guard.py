"""Any head, made safe: within its limits and speed, still when nobody commands it, and back after a fault."""

import atexit
import contextlib
import logging
import math
import threading
import time
from typing import Self

from lookwho.configs.head import Head as HeadSettings
from lookwho.core.errors import BadInput, Failure
from lookwho.core.geometry import Bearing
from lookwho.hardware.heads.choice import OwnHead, open_driver, open_link
from lookwho.hardware.heads.head import HeadDriver, HeadError, Span
from lookwho.hardware.heads.link import Link
from lookwho.hardware.heads.motion import PoseHistory
from lookwho.hardware.heads.mount import Mount

CYCLE_S = 0.03
TRIES = 3  # failures in a row before the port is opened anew
RECONNECT_S = 0.5
RESEND_S = 1.0  # a unit that lost power, or a line of text, has lost its target without saying so
ARRIVED_DEG = 0.5
MAX_PACE_S = 2 * CYCLE_S  # after a stall, a paced head does not leap to catch up

log = logging.getLogger(__name__)


class GuardedHead:
    """In the base frame, with times from `time.monotonic`. One thread owns the port, so calls do not wait."""

    def __init__(self, settings: HeadSettings, *, required: bool = True) -> None:
        """Fails if the head does not answer, unless it is not `required`: then it is taken when it does."""
        self.problem: str | None = None  # why the head is out of reach
        self._settings, self._mount = settings, Mount(settings)
        self._link: Link | OwnHead | None = None
        self._head: HeadDriver | None = None
        self._history, self._lock = PoseHistory(), threading.Lock()
        self._wanted: tuple[Bearing, float] | None = None  # a target, and when it was given
        self._sent: Bearing | None = None  # the target that the unit is known to have
        self._started = False  # it has been told to move since it was last stopped
        self._sent_s = 0.0
        self._closing, self._news = False, threading.Event()
        if required:
            self._connect_or_fail()
        self._thread = threading.Thread(target=self._run, name="head", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    @property
    def connected(self) -> bool:
        return self._head is not None

    @property
    def limits(self) -> tuple[Span, Span]:
        return self._mount.limits

    def point(self, target: Bearing) -> Bearing:
        """Returns the target as clipped. It lapses after `command_timeout_s` unless it is given again."""
        if not all(map(math.isfinite, target)):
            raise BadInput(f"a head cannot point at {tuple(target)}")
        self._wanted = target, time.monotonic()
        self._news.set()
        return self._mount.clip(target)

    def stop(self) -> None:
        self._wanted = None
        self._news.set()

    def pose(self) -> Bearing | None:
        """The latest that was measured; None if the head has never answered."""
        return self.pose_at(math.inf)

    def pose_at(self, time_s: float) -> Bearing | None:
        with self._lock:
            return self._history.at(time_s)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._closing = True
        self._news.set()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self) -> None:
        failures = 0
        try:
            while not self._closing:
                self._news.clear()
                started_s = time.monotonic()
                try:
                    head = self._head or self._connect()
                    self._command(head)
                    self._measure(head)
                    failures = 0
                    self._report(None)
                except Failure as error:
                    failures += 1
                    if failures >= TRIES:
                        self._disconnect()
                        self._report(str(error))
                        time.sleep(RECONNECT_S)
                self._news.wait(started_s + CYCLE_S - time.monotonic())
        finally:
            self._disconnect()

    def _command(self, head: HeadDriver) -> None:
        wanted, now_s, pose = self._wanted, time.monotonic(), self.pose() or Bearing()
        if wanted is None or now_s - wanted[1] > self._settings.command_timeout_s:
            if self._started:
                head.stop()
                self._started, self._sent = False, None
            return
        target, speed = self._mount.clip(wanted[0]), self._settings.max_speed_deg_s
        if not head.keeps_speed:
            reach = speed * min(now_s - self._sent_s, MAX_PACE_S)
            steps = zip(self._sent or pose, target, strict=True)
            target = Bearing(*(Span(at - reach, at + reach).clip(goal) for at, goal in steps))
        doubtful = not head.keeps_speed or math.dist(pose, target) > ARRIVED_DEG
        if target != self._sent or (doubtful and now_s - self._sent_s > RESEND_S):
            self._started, self._sent = True, None  # if the answer is lost, the move may have begun or not
            head.move(self._mount.to_unit(target), speed)
            self._sent, self._sent_s = target, now_s

    def _measure(self, head: HeadDriver) -> None:
        asked_s = time.monotonic()
        pose = self._mount.to_base(head.pose())
        with self._lock:
            self._history.add((asked_s + time.monotonic()) / 2, pose)

    def _connect_or_fail(self) -> None:
        for tries_left in reversed(range(TRIES)):
            try:
                self._connect()
                return
            except HeadError as error:
                if not tries_left:
                    raise HeadError(
                        f"the {self._settings.driver} head on {self._settings.port}: {error}"
                    ) from error

    def _connect(self) -> HeadDriver:
        self._link = open_link(self._settings)
        try:
            start = self._mount.to_unit(self._mount.clip(self.pose() or Bearing()))
            head = open_driver(self._link, self._settings, start)
            self._mount.narrow(head.limits)
            if self._settings.max_speed_deg_s < head.slowest_deg_s:
                raise BadInput(f"max_speed_deg_s is below the head's slowest speed, {head.slowest_deg_s:.1f}")
            self._measure(head)
        except BaseException:
            self._disconnect()
            raise
        self._head, self._sent = head, None
        return head

    def _disconnect(self) -> None:
        """Stops the head, if it still listens."""
        head, self._head = self._head, None
        if head:
            for _ in range(TRIES):
                with contextlib.suppress(HeadError):
                    head.stop()
                    break
        if self._link:
            self._link.close()

    def _report(self, problem: str | None) -> None:
        if problem and not self.problem:
            log.warning("lost the head on %s (%s): trying again", self._settings.port, problem)
        elif self.problem and not problem:
            log.warning("the head on %s is back", self._settings.port)
        self.problem = problem
