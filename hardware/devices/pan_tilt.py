"""The rig's head in a live run: it reports where it pointed, and turns to where attention says."""

from collections import defaultdict
from collections.abc import Generator, Iterable
from typing import ClassVar

from lookwho.core.attention.policy import Gaze
from lookwho.core.geometry import Bearing
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import TICK_S, block_end_s, frame_times_s
from lookwho.core.messages.fusion import Verdict
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.inputs import Poses
from lookwho.core.messages.orders import Steering
from lookwho.core.messages.setup import Setup
from lookwho.core.parts import Inputs
from lookwho.hardware.devices.source import Device, DeviceContext, Source
from lookwho.hardware.heads.guard import GuardedHead

POLL_S = 0.01
PATIENCE_TICKS = 10  # for a tick's verdict; after that the head goes by ear


class PanTilt(Source, frozen=True):
    """The rig's `[head]`. It must answer at the start, and may be unplugged later."""

    hears: ClassVar[tuple[type[Message], ...]] = (Verdict, Hearing)
    steerable: ClassVar[bool] = True

    def open(self, setup: Setup, *, again: bool) -> Device:
        assert setup.rig.head is not None
        return PanTiltDevice(GuardedHead(setup.rig.head, required=not again), setup)


class PanTiltDevice:
    present = True

    def __init__(self, head: GuardedHead, setup: Setup) -> None:
        self._head, self._gaze = head, Gaze(setup)
        delay_s = setup.rig.microphones.delay_s
        self._camera_delay_s = max(-delay_s, 0)  # the run's clock is the picture's, however late that is
        self._patience = PATIENCE_TICKS + round(max(delay_s, 0) / TICK_S)
        self._pending: defaultdict[int, list[Message]] = defaultdict(list)
        self._stepped = -1
        self._held = False
        self._target: Bearing | None = None

    def blocks(self, context: DeviceContext) -> Generator[Message, None, None]:
        with self._head:
            tick = context.first_tick
            while True:
                self._attend(context, tick)
                if context.now_s() < block_end_s(tick):
                    context.sleep_until(min(context.now_s() + POLL_S, block_end_s(tick)))
                    continue
                times_s = (context.origin_s + time_s - self._camera_delay_s for time_s in frame_times_s(tick))
                poses = Poses(tick, self._poses_at(times_s))
                self._pending[tick].append(poses)
                self._command()  # again, or the target would lapse
                yield poses
                tick += 1

    def _poses_at(self, times_s: Iterable[float]) -> tuple[Bearing, ...]:
        """None at all from a head that has not answered since a restart."""
        poses = [self._head.pose_at(time_s) for time_s in times_s]
        return () if None in poses else tuple(filter(None, poses))

    def _attend(self, context: DeviceContext, tick: int) -> None:
        before, due = self._target, tick - self._patience
        while context.inbox:
            message = context.inbox.popleft()
            if isinstance(message, Steering):
                self._obey(message)
            elif message.tick > self._stepped:
                self._pending[message.tick].append(message)
                due = max(due, message.tick) if isinstance(message, Verdict) else due
        for ready in sorted(waiting for waiting in self._pending if waiting <= due):
            inputs, self._stepped = Inputs(ready, self._pending.pop(ready)), ready
            target = self._gaze.step(inputs.one(Verdict), inputs.one(Hearing), inputs.one(Poses))
            self._target = self._target if self._held else target
        if self._target != before:
            self._command()

    def _obey(self, order: Steering) -> None:
        if order.manual:
            self._held = True
            self._target = order.bearing or self._head.pose()
            if self._target:
                self._gaze.point(self._target)
        else:
            self._held = False
            self._gaze.release()

    def _command(self) -> None:
        if self._target is not None:
            self._head.point(self._target)
