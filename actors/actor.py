"""The Ray actor. Calls only hand bytes over; the work runs in threads, so a slow step blocks no sender."""

import ctypes
import logging
import platform
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ray
from msgspec.structs import replace
from ray._private.utils import set_kill_on_parent_death_linux

from lookwho.actors.device_loop import DeviceLoop
from lookwho.actors.links import Links
from lookwho.actors.model_transfer import ModelTransfer
from lookwho.actors.protocol import Batch, Plan
from lookwho.actors.report_buffer import ReportBuffer
from lookwho.actors.stage_loop import STAGE_LOOPS, StageLoop
from lookwho.core.messages.base import Message
from lookwho.core.messages.codec import decode, encode
from lookwho.core.messages.orders import Talking
from lookwho.core.wiring import STAGES
from lookwho.hardware.devices.source import DeviceContext, new_inbox

if TYPE_CHECKING:
    from lookwho.actors.recorder import Recorder

# How far a lossless run's devices may be ahead: of the reader of events, and frames of their own stage.
AHEAD_TICKS = 100
FRAMES_AHEAD_TICKS = 2


class Actor:
    """Holds a device, a stage or, for the camera, both."""

    def __init__(self, plan: bytes, transfer: ModelTransfer | None) -> None:
        if sys.platform == "linux":
            set_kill_on_parent_death_linux()  # type: ignore[no-untyped-call]  # even if it hangs
        self._plan = decode(plan, Plan)
        self._reports = ReportBuffer()
        self._links = Links(self._plan, self._reports)
        self._device: DeviceLoop | None = None
        self._stage: StageLoop | None = None
        self._context: DeviceContext | None = None
        self._inbox = new_inbox()
        self._recorder: Recorder | None = None
        self._closers: list[tuple[Callable[[], None], threading.Thread]] = []
        logging.getLogger("lookwho").addHandler(self._reports)
        self._start(lambda: self._load(transfer))

    def connect(self, origin_s: float, first_tick: int, peers: dict[str, Any]) -> None:
        """Says who else is ready. The first call sets the actor going."""
        self._links.connect(peers)
        if self._context is not None:
            return
        context = self._context = DeviceContext(origin_s, first_tick, self._inbox)
        if stage := self._stage:
            stage.begin(context)
            self._start(lambda: stage.run(context))
        if recorder := self._recorder:
            recorder.begin(first_tick)
            self._closers.append((recorder.stop, self._start(recorder.run)))
        if device := self._device:
            self._closers.append((device.stop, self._start(lambda: device.run(context))))

    def receive(self, batch: bytes) -> None:
        with self._reports.reporting_faults():
            messages = decode(batch, Batch)
            if self._context and self._device:
                self._context.inbox.extend(one for one in messages if isinstance(one, self._device.hears))
            if self._recorder:
                self._recorder.receive(messages)
            if self._stage:
                self._stage.receive([one for one in messages if type(one) in STAGES[self._plan.role]])

    def tell(self, batch: bytes) -> None:
        """Messages from the driver."""
        with self._reports.reporting_faults():
            if self._stage:
                self._stage.tell(decode(batch, Batch))
            elif self._device:
                for message in decode(batch, Batch):
                    if isinstance(message, Talking):
                        self._device.own_voice.calls.append(message)
                    else:
                        self._inbox.append(message)

    @ray.method(concurrency_group="reports")
    def report(self, read_tick: int) -> bytes:
        """`read_tick` is the last event that the run's reader has taken."""
        if self._device and not self._stage:
            self._device.allow(read_tick + AHEAD_TICKS)
        return encode(self._reports.take())

    def stop(self) -> None:
        """Lets the device and the recording close."""
        for close, _ in self._closers:
            close()
        for _, thread in self._closers:
            thread.join()

    def _load(self, transfer: ModelTransfer | None) -> None:
        plan = (
            self._plan if transfer is None else replace(self._plan, setup=transfer.unpack(self._plan.setup))
        )
        if plan.role in STAGES:
            self._stage = STAGE_LOOPS.get(plan.role, StageLoop)(plan, self._reports, self._links.send)
        if plan.record is not None:
            from lookwho.actors.recorder import Recorder

            self._recorder = Recorder(plan, Path(plan.record))
        if plan.source is not None:
            device = DeviceLoop(plan, self._reports, self._pass_on)
            if self._stage:
                device.allow(FRAMES_AHEAD_TICKS)
                self._stage.on_taken = lambda tick: device.allow(tick + FRAMES_AHEAD_TICKS)
            self._device = device
        _return_free_memory()
        self._reports.ready = True
        self._reports.post()

    def _pass_on(self, blocks: Sequence[Message]) -> None:
        (self._stage.receive if self._stage else self._links.send)(blocks)
        if self._recorder:
            self._recorder.receive(blocks)

    def _start(self, work: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=self._reports.reporting_faults()(work), daemon=True)
        thread.start()
        return thread


def _return_free_memory() -> None:
    """glibc keeps what loading a model needed for a moment."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
