"""The loop inside an actor that steps a stage."""

import math
import threading
import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from lookwho.actors.deadline_queue import DeadlineQueue
from lookwho.actors.protocol import Plan, Send
from lookwho.actors.report_buffer import ReportBuffer
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import BLOCK_FRAMES, TICK_S
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.orders import Finish
from lookwho.core.messages.sight import Crops, View
from lookwho.core.parts import Inputs, Remembers, Stage
from lookwho.core.wiring import build_stage
from lookwho.hardware.devices.source import DeviceContext

SNAPSHOT_TICKS = 5
SPEAKING = 0.3  # fusion's belief from which a face counts as a speaker's
# The shares of the deadline after which a tracker leaves out listeners' lips, all lips, and faces.
HURRY, NO_LIPS, GIVE_UP = 0.4, 0.7, 0.9


class StageLoop:
    def __init__(self, plan: Plan, reports: ReportBuffer, send: Send) -> None:
        self.on_taken: Callable[[int], None] = lambda tick: None
        self._plan, self._reports, self._send = plan, reports, send
        self._stage = build_stage(plan.role, plan.setup)
        live = None if plan.lossless else plan.setup.settings.live
        self._queue = DeadlineQueue(plan.role, live, has_head=plan.has_head, slack_s=plan.slack_s)
        self._changed = threading.Condition()
        self._orders: list[Message] = []
        self._ending: Inputs | None = None  # `Finish`, and what came with it
        self._tick = 0  # the last to be stepped
        self._origin_s = 0.0
        self._has_seen = False
        if plan.memory is not None and isinstance(self._stage, Remembers):
            self._stage.restore(plan.memory)

    def begin(self, context: DeviceContext) -> None:
        self._origin_s = context.origin_s
        with self._changed:
            self._queue.begin(context.first_tick)

    def receive(self, messages: Sequence[Message]) -> None:
        with self._changed:
            now_s = time.monotonic() - self._origin_s
            for message in messages:
                self._queue.receive(message, now_s)
            self._changed.notify()

    def tell(self, messages: Sequence[Message]) -> None:
        """For the next step, whatever their ticks. With a `Finish`, they are for the last."""
        with self._changed:
            if finish := Inputs(0, messages).one(Finish):
                self._ending = Inputs(finish.tick, messages)
                self._changed.notify()
            else:
                self._orders += messages

    def run(self, context: DeviceContext) -> None:
        while True:
            with self._changed:
                while not self._ends() and (wait_s := self._queue.opens_s() - context.now_s()) > 0:
                    self._changed.wait(None if wait_s == math.inf else wait_s)
                if self._ends():
                    break
                inputs, came_s = self._queue.open()
                inputs = Inputs(inputs.tick, [*inputs.messages, *self._orders])
                self._orders = []
                self._reports.dropped += self._queue.dropped
                self._queue.dropped = 0
            came_s = time.monotonic() if came_s is None else came_s + context.origin_s
            self._tick = inputs.tick
            self.on_taken(inputs.tick)
            with self._reports.busy():
                self._send(self._step(inputs, came_s))
                self._reports.stepped(came_s)
                if isinstance(self._stage, Remembers) and inputs.tick % SNAPSHOT_TICKS == 0:
                    self._reports.keep(self._stage.snapshot())
        self._finish()

    def _ends(self) -> bool:
        return self._ending is not None and not self._queue.holds_before(self._ending.tick)

    def _finish(self) -> None:
        """A long last pass is no hang: the driver decides how long to wait for it."""
        assert self._ending
        tick = max(self._ending.tick, self._tick + 1)  # live, the stage may have gone on meanwhile
        given = [replace(message, tick=tick) for message in self._ending.messages]
        self._reports.post(finished=list(self._stage.step(Inputs(tick, [*self._orders, *given]))))

    def _step(self, inputs: Inputs, came_s: float) -> Sequence[Message]:
        messages = self._stage.step(inputs)
        if view := Inputs(inputs.tick, messages).one(View):
            self._reports.faces = len(view.faces)
            if view.size and not self._has_seen:
                self._has_seen = True
                self._reports.post(picture_size=view.size)
        return messages


class FusionLoop(StageLoop):
    """Whatever was lost on the way is missed here, so here it is counted."""

    def _step(self, inputs: Inputs, came_s: float) -> Sequence[Message]:
        self._reports.lose(0 if inputs.one(View) else BLOCK_FRAMES, 0 if inputs.one(Hearing) else TICK_S)
        return self._stage.step(inputs)


class TrackerLoop(StageLoop):
    """Hosts a stage per slot, and takes speakers first.

    As a tick's time runs out it puts off embeddings, then leaves out listeners' lips, all lips, and faces.
    """

    def __init__(self, plan: Plan, reports: ReportBuffer, send: Send) -> None:
        super().__init__(plan, reports, send)
        self._deadline_s = math.inf if plan.lossless else plan.setup.settings.live.deadline_s
        self._slots: dict[int, Stage] = {}
        self._served: dict[int, int] = {}  # the last tick in which each slot got all that it asked for

    def _step(self, inputs: Inputs, came_s: float) -> Sequence[Message]:
        regions = inputs.all(Crops)
        regions.sort(key=lambda crops: (crops.speaking < SPEAKING, self._served.get(crops.slot, -1)))
        self._reports.faces = len(regions)
        reports: list[Message] = []
        for index, crops in enumerate(regions):
            spent = (time.monotonic() - came_s) / self._deadline_s
            if spent > GIVE_UP:
                self._reports.dropped += len(regions) - index
                break
            if spent > HURRY and reports:  # so that a late face does not take the others with it
                self._send(reports)
                reports = []
            crops = replace(crops, hurry=spent > HURRY / 2)
            if crops.read and spent > (HURRY if crops.speaking < SPEAKING else NO_LIPS):
                crops = replace(crops, read=False)
                self._reports.shed += 1
            else:
                self._served[crops.slot] = crops.tick
            if crops.slot not in self._slots:
                self._slots[crops.slot] = build_stage("tracker", self._plan.setup)
            reports += self._slots[crops.slot].step(Inputs(inputs.tick, [crops]))
        return reports


STAGE_LOOPS: dict[str, type[StageLoop]] = {"fusion": FusionLoop, "tracker": TrackerLoop}
