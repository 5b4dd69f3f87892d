"""The loop inside an actor that plays a device into the graph."""

import contextlib
import threading
import time
from collections.abc import Iterator

from lookwho.actors.protocol import Plan, Send
from lookwho.actors.report_buffer import ReportBuffer
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import block_end_s
from lookwho.core.messages.inputs import Frames, Poses, Sound
from lookwho.hardware.devices.own_voice import OwnVoice
from lookwho.hardware.devices.source import DeviceContext


class DeviceLoop:
    """Gives a device's blocks at their time or, in a lossless run, as soon as there is room for them."""

    def __init__(self, plan: Plan, reports: ReportBuffer, send: Send) -> None:
        assert plan.source is not None
        self._plan, self._reports, self._send = plan, reports, send
        source = plan.source.unpack()
        self.hears = source.hears
        self.own_voice = OwnVoice()
        self._device = source.open(plan.setup, again=plan.again)
        self._changed = threading.Condition()
        self._allowed = -1
        self._stopped = False
        reports.post(present=self._device.present)

    def allow(self, tick: int) -> None:
        with self._changed:
            self._allowed = tick
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def run(self, context: DeviceContext) -> None:
        with contextlib.closing(self._device.blocks(context)) as blocks:
            for block in self._watched(blocks, context.first_tick):
                if not self._hold(block.tick, context):
                    return
                if isinstance(block, Poses) and not block.poses:
                    continue  # everyone keeps the last pose that they know
                came_s = time.monotonic()
                self._send([self.own_voice.mark(block) if isinstance(block, Sound) else block])
                if isinstance(block, Frames):
                    self._reports.lose(frames=block.dropped)
                else:
                    self._reports.lose(sound_s=block.lost_s if isinstance(block, Sound) else 0)
                    self._reports.stepped(came_s)

    def _hold(self, tick: int, context: DeviceContext) -> bool:
        with self._changed:
            if self._plan.lossless:
                self._changed.wait_for(lambda: self._stopped or tick <= self._allowed)
            else:
                self._changed.wait_for(lambda: self._stopped, max(block_end_s(tick) - context.now_s(), 0))
            return not self._stopped

    def _watched(self, blocks: Iterator[Message], tick: int) -> Iterator[Message]:
        while True:
            with self._reports.busy():
                block = next(blocks, None)
            if block is None:
                break
            yield block
            tick = block.tick + 1
        self._reports.post(last_tick=tick - 1)
