"""The loop inside an actor that steps a stage."""

import math
import threading
import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from lookwho.actors.deadline_queue import Gate
from lookwho.actors.protocol import Plan, Send
from lookwho.actors.report_buffer import News
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import BLOCK_FRAMES, TICK_S
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.sight import Crops, View
from lookwho.core.parts import Inputs, Remembers, Stage
from lookwho.core.wiring import build_stage
from lookwho.hardware.devices.source import Feed

SNAPSHOT_TICKS = 5
SPEAKING = 0.3  # fusion's belief from which a face counts as a speaker's
# The shares of the deadline after which a tracker leaves out listeners' lips, all lips, and faces.
HURRY, NO_LIPS, GIVE_UP = 0.4, 0.7, 0.9


class StageJob:
    def __init__(self, plan: Plan, news: News, send: Send) -> None:
        self.on_taken: Callable[[int], None] = lambda tick: None
        self._plan, self._news, self._send = plan, news, send
        self._stage = build_stage(plan.role, plan.setup)
        live = None if plan.lossless else plan.setup.settings.live
        self._gate = Gate(plan.role, live, has_head=plan.has_head, slack_s=plan.slack_s)
        self._changed = threading.Condition()
        self._orders: list[Message] = []
        self._origin_s = 0.0
        self._has_seen = False
        if plan.memory is not None and isinstance(self._stage, Remembers):
            self._stage.restore(plan.memory)

    def begin(self, feed: Feed) -> None:
        self._origin_s = feed.origin_s
        with self._changed:
            self._gate.begin(feed.first_tick)

    def receive(self, messages: Sequence[Message]) -> None:
        with self._changed:
            now_s = time.monotonic() - self._origin_s
            for message in messages:
                self._gate.receive(message, now_s)
            self._changed.notify()

    def tell(self, messages: Sequence[Message]) -> None:
        """For the next step, whatever their ticks."""
        with self._changed:
            self._orders += messages

    def run(self, feed: Feed) -> None:
        while True:
            with self._changed:
                while (wait_s := self._gate.opens_s() - feed.now_s()) > 0:
                    self._changed.wait(None if wait_s == math.inf else wait_s)
                inputs, came_s = self._gate.open()
                inputs = Inputs(inputs.tick, [*inputs.messages, *self._orders])
                self._orders = []
                self._news.dropped += self._gate.dropped
                self._gate.dropped = 0
            came_s = time.monotonic() if came_s is None else came_s + feed.origin_s
            self.on_taken(inputs.tick)
            with self._news.busy():
                self._send(self._step(inputs, came_s))
                self._news.stepped(came_s)
                if isinstance(self._stage, Remembers) and inputs.tick % SNAPSHOT_TICKS == 0:
                    self._news.keep(self._stage.snapshot())

    def _step(self, inputs: Inputs, came_s: float) -> Sequence[Message]:
        messages = self._stage.step(inputs)
        if view := Inputs(inputs.tick, messages).one(View):
            self._news.faces = len(view.faces)
            if view.size and not self._has_seen:
                self._has_seen = True
                self._news.post(picture_size=view.size)
        return messages


class FusionJob(StageJob):
    """Whatever was lost on the way is missed here, so here it is counted."""

    def _step(self, inputs: Inputs, came_s: float) -> Sequence[Message]:
        self._news.lose(0 if inputs.one(View) else BLOCK_FRAMES, 0 if inputs.one(Hearing) else TICK_S)
        return self._stage.step(inputs)


class TrackerJob(StageJob):
    """Hosts a stage per slot, and takes speakers first.

    As a tick's time runs out it puts off embeddings, then leaves out listeners' lips, all lips, and faces.
    """

    def __init__(self, plan: Plan, news: News, send: Send) -> None:
        super().__init__(plan, news, send)
        self._deadline_s = math.inf if plan.lossless else plan.setup.settings.live.deadline_s
        self._slots: dict[int, Stage] = {}
        self._served: dict[int, int] = {}  # the last tick in which each slot got all that it asked for

    def _step(self, inputs: Inputs, came_s: float) -> Sequence[Message]:
        regions = inputs.all(Crops)
        regions.sort(key=lambda crops: (crops.speaking < SPEAKING, self._served.get(crops.slot, -1)))
        self._news.faces = len(regions)
        reports: list[Message] = []
        for index, crops in enumerate(regions):
            spent = (time.monotonic() - came_s) / self._deadline_s
            if spent > GIVE_UP:
                self._news.dropped += len(regions) - index
                break
            if spent > HURRY and reports:  # so that a late face does not take the others with it
                self._send(reports)
                reports = []
            crops = replace(crops, hurry=spent > HURRY / 2)
            if crops.read_above is not None and spent > (HURRY if crops.speaking < SPEAKING else NO_LIPS):
                crops = replace(crops, read_above=None)
                self._news.shed += 1
            else:
                self._served[crops.slot] = crops.tick
            if crops.slot not in self._slots:
                self._slots[crops.slot] = build_stage("tracker", self._plan.setup)
            reports += self._slots[crops.slot].step(Inputs(inputs.tick, [crops]))
        return reports


STAGE_JOBS: dict[str, type[StageJob]] = {"fusion": FusionJob, "tracker": TrackerJob}
