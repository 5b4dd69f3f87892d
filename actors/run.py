"""A run of the graph on Ray, as the API, the command line, the dashboard and the benchmarks use it."""

import contextlib
import itertools
import logging
import math
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from lookwho.actors.cluster import RayLost, RaySession
from lookwho.actors.protocol import ActorReport, Health
from lookwho.actors.supervised import LOSSLESS_PATIENCE_S
from lookwho.actors.supervisor import Supervisor
from lookwho.core.errors import BadInput, Failure
from lookwho.core.geometry import Bearing
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import BLOCK_FRAMES, TICK_S, block_at, tick_end_s
from lookwho.core.messages.fusion import LastPass, Verdict
from lookwho.core.messages.inputs import Poses
from lookwho.core.messages.orders import Finish, Steering, Talking
from lookwho.core.messages.setup import Setup
from lookwho.core.parts import Inputs
from lookwho.core.timeline.timeline import Timeline
from lookwho.hardware.devices.source import Sources

log = logging.getLogger(__name__)

UNREAD_TICKS = 3000  # ten minutes of events wait for a slow reader; then the oldest go
FLUSH_S, LAST_PASS_S = 1.0, 5.0  # how long a run that has ended waits for the voice stage, and for fusion


class Figures(NamedTuple):
    latency_p95_s: float | None  # from the sound at an event's `t` to the event; None in a lossless run
    dropped_frames: int
    dropped_audio_s: float


class LiveRun:
    """Entering starts the actors and waits until they are warm; leaving makes the last pass and ends them.

        with LiveRun(setup, sources) as run:
            for verdict in run: ...

    A `lossless` run has no deadlines, goes as fast as its reader and gives exactly the events of `Pipeline`.
    `tap` is called with each message of the kinds in `watch`, on the run's own thread: it must be quick.
    """

    def __init__(
        self,
        setup: Setup,
        sources: Sources,
        *,
        address: str | None = None,
        lossless: bool = False,
        watch: Sequence[type[Message]] = (),
        tap: Callable[[Message], None] = lambda message: None,
        timeline: Timeline | None = None,
    ) -> None:
        self.timeline = timeline or Timeline(setup.settings.fusion.bridge_s)  # it waits for no reader
        self.record: Path | None = None  # set it before entering, to keep sound, picture and poses there
        self.has_head = sources.head is not None and sources.head.steerable
        self.pose: Bearing | None = None  # the latest
        self.manual = False  # from `hold` or `point` until `release`
        self._robot_speaking = False
        self._standing: dict[str, Message] = {}
        self._running = False
        setup = sources.fitted(setup)
        self.picture_size: tuple[int, int] | None = None  # of the first picture
        self._setup, self._sources, self._address, self._lossless = setup, sources, address, lossless
        self._watch, self._tap = tuple(watch), tap
        self._changed = threading.Condition()
        self._unread: deque[Verdict] = deque(maxlen=UNREAD_TICKS)
        self._tick = self._read_tick = 0  # of the last event to come, and the last to be read
        self._stopping = self._hurried = self._over = False
        self._answers: dict[str, Sequence[Message]] = {}  # to `Finish`, by stage
        self._error: Exception | None = None
        self._present: dict[str, bool] = {}
        self._last_tick = sys.maxsize  # until the input has ended
        self._warned: deque[str] = deque(maxlen=1)
        self._latencies_ms: Counter[int] = Counter()
        self._lost_frames, self._lost_sound_s = 0, 0.0

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            self._session = stack.enter_context(RaySession(self._address))
            watch: list[type[Message]] = [Verdict, Poses, *self._watch]
            self._supervisor = Supervisor(
                self._session, self._setup, self._sources, watch, lossless=self._lossless, record=self.record
            )
            self._supervisor.standing = self._standing
            stack.callback(self._supervisor.shut_down)
            self._supervisor.start()
            self._running = True
            stack.callback(setattr, self, "_running", False)
            while not self._supervisor.ready():
                self._poll()
            if not (self._present["microphone"] or self._present["camera"]):
                raise BadInput("there is no camera and no microphone: plug one in, or give --source")
            self._supervisor.begin()
            supervisor = threading.Thread(target=self._supervise, daemon=True)
            supervisor.start()
            stack.callback(supervisor.join)
            stack.callback(setattr, self, "_hurried", True)  # another Ctrl-C ends the wait for the last pass
            stack.callback(self._wait_until_over)
            stack.callback(self.stop)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def __iter__(self) -> Iterator[Verdict]:
        """Until the input ends or `stop` is called. Raises `Failure` if the run cannot go on."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._unread or self._over)
                if not self._unread:
                    break
                verdict = self._unread.popleft()
                self._read_tick = verdict.tick
            yield verdict
        if self._error:
            raise self._error

    def stop(self) -> None:
        """Ends the iteration after the last pass, from any thread."""
        self._stopping = True

    def send(self, actor: str, message: Message, *, standing: bool = False) -> bool:
        """Adds a message to a stage's next inputs, or to a device's inbox. False while that actor is down.

        An actor's latest `standing` message is told to it at its start too, and to each of its successors.
        """
        if standing:
            self._standing[actor] = message
        return self._running and self._supervisor.tell(actor, message)

    def point(self, azimuth_deg: float, elevation_deg: float = 0.0) -> None:
        """Turns the head, within its limits, and keeps it there until `release`."""
        if not (math.isfinite(azimuth_deg) and math.isfinite(elevation_deg)):
            raise BadInput(f"the head cannot point at {azimuth_deg}, {elevation_deg} degrees")
        self._steer(Steering(self._now(), True, Bearing(float(azimuth_deg), float(elevation_deg))))

    def hold(self) -> None:
        self._steer(Steering(self._now(), True))

    def release(self) -> None:
        self._steer(Steering(self._now(), False))

    @property
    def robot_speaking(self) -> bool:
        """While it is set, what is heard makes no guest, no turn of the head and no learned voice."""
        return self._robot_speaking

    @robot_speaking.setter
    def robot_speaking(self, speaking: bool) -> None:
        if bool(speaking) != self._robot_speaking:
            self._robot_speaking = bool(speaking)
            self.send("microphone", Talking(self._now(), self._robot_speaking), standing=True)

    def health(self) -> dict[str, Health]:
        return {name: actor.health for name, actor in sorted(self._supervisor.actors.items())}

    def figures(self) -> Figures:
        with self._changed:
            counts = sorted(self._latencies_ms.items())
        totals = list(itertools.accumulate(count for _, count in counts))
        p95 = next(
            (ms for (ms, _), total in zip(counts, totals, strict=True) if total >= 0.95 * totals[-1]), None
        )
        return Figures(
            None if p95 is None else p95 / 1000,
            self._lost_frames if self._present.get("camera") else 0,
            round(self._lost_sound_s, 3) if self._present.get("microphone") else 0.0,
        )

    def _steer(self, order: Steering) -> None:
        if not self.has_head:
            raise Failure("this run has no head to move: the rig needs a [head] table")
        self.manual = order.manual
        self.send("head", order, standing=True)

    def _now(self) -> int:
        """The block that is being captured."""
        origin_s = self._supervisor.origin_s if self._running else None
        return 0 if origin_s is None else block_at(time.monotonic() - origin_s)

    def _supervise(self) -> None:
        try:
            while not self._stopping and self._tick < self._last_tick:
                self._poll_or_recover()
            if not self._lossless or self._tick >= self._last_tick:
                self._make_last_pass()
        except Exception as error:
            self._error = error
        with self._changed:
            self._over = True
            self._changed.notify_all()

    def _wait_until_over(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._over)

    def _poll_or_recover(self) -> None:
        try:
            self._poll()
            return
        except RayLost as error:
            if self._lossless or not self._session.private:
                raise
            log.warning("%s: starting another", str(error))
        self._supervisor.move_to_new_node()  # once the error has let go of the old node's objects

    def _make_last_pass(self) -> None:
        voice = self._finish("voice", [], FLUSH_S)
        if last_pass := Inputs(0, self._finish("fusion", voice, LAST_PASS_S)).one(LastPass):
            self.timeline.apply(last_pass)
        else:
            log.warning("the last pass was not made in time: the timeline stays as it stood")

    def _finish(self, stage: str, given: Sequence[Message], patience_s: float) -> Sequence[Message]:
        """The stage's answer to `Finish`. Empty if it is down or too slow, which only a live run allows."""
        finish = Finish(max([self._tick + 1, *(message.tick for message in given)]))
        give_up_s = time.monotonic() + (LOSSLESS_PATIENCE_S if self._lossless else patience_s)
        if self._supervisor.tell(stage, *given, finish):
            with contextlib.suppress(RayLost):
                while stage not in self._answers and time.monotonic() < give_up_s and not self._hurried:
                    self._poll()
        if self._lossless and stage not in self._answers:
            self._session.check()
            raise Failure(f"the {stage} actor hung")
        return self._answers.get(stage, [])

    def _poll(self) -> None:
        for name, report in self._supervisor.poll(self._read_tick):
            self._note(name, report)
            for message in report.messages:
                if isinstance(message, Verdict):  # first, so that whoever hears of it finds it there
                    self.timeline.apply(message)
                if isinstance(message, self._watch):
                    self._tap(message)
                if isinstance(message, Poses):
                    self.pose = message.poses[-1]
                if isinstance(message, Verdict):
                    self._publish(message)

    def _note(self, name: str, report: ActorReport) -> None:
        for warning in report.warnings:
            if warning not in self._warned:  # the microphone and the camera may read one file
                self._warned.append(warning)
                log.warning("%s", warning)
        self.picture_size = self.picture_size or report.picture_size
        if report.present is not None:
            self._present[name] = report.present or self._present.get(name, False)
        if report.last_tick is not None and name != "head":
            self._last_tick = min(report.last_tick, self._last_tick)
        if report.finished is not None:
            self._answers[name] = report.finished
        self._lost_frames += report.lost_frames
        self._lost_sound_s += report.lost_sound_s

    def _publish(self, verdict: Verdict) -> None:
        missed = max(min(verdict.tick - 1, self._last_tick) - self._tick, 0)
        self._lost_frames += missed * BLOCK_FRAMES
        self._lost_sound_s += missed * TICK_S
        is_new, self._tick = verdict.tick > self._tick, max(verdict.tick, self._tick)
        if not is_new or verdict.tick > self._last_tick or self._stopping:
            return
        with self._changed:
            if not self._lossless and self._supervisor.origin_s is not None:
                latency_s = time.monotonic() - self._supervisor.origin_s - tick_end_s(verdict.tick)
                self._latencies_ms[min(round(latency_s * 1000), 60_000)] += 1
            self._unread.append(verdict)
            self._changed.notify_all()
