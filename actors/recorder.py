"""Records a live run from inside the camera's actor, the only one that has whole frames."""

import logging
import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import av

from lookwho.actors.protocol import Plan
from lookwho.core.errors import Failure
from lookwho.core.geometry import Bearing
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import BLOCK_FRAMES, TICK_S
from lookwho.core.messages.inputs import Frames, Poses, Sound
from lookwho.core.parts import Inputs
from lookwho.hardware.media.run_writer import RunWriter

log = logging.getLogger(__name__)

WAIT_TICKS = 10  # how long a block's pictures wait for its sound and poses
BACKLOG_TICKS = 10  # a writer that is further behind than that loses pictures, never sound


class Recorder:
    def __init__(self, plan: Plan, path: Path) -> None:
        self._path, self._writer = path, RunWriter(path, plan.setup.rig)
        self._lossless, self._has_head = plan.lossless, plan.has_head
        self._wait = WAIT_TICKS + round(plan.slack_s / TICK_S)
        self._changed = threading.Condition()
        self._pending: defaultdict[int, list[Message]] = defaultdict(list)
        self._next = 0  # to be written
        self._filmed = -1  # the tick of the latest frames
        self._poses = Poses(0, (Bearing(),) * BLOCK_FRAMES) if plan.has_head else None
        self._stopped = self._warned = False

    def receive(self, messages: Sequence[Message]) -> None:
        with self._changed:
            for message in messages:
                if isinstance(message, Frames):
                    message = self._admit(message)
                if isinstance(message, Sound | Frames | Poses) and message.tick >= self._next:
                    self._pending[message.tick].append(message)
            self._changed.notify_all()

    def begin(self, tick: int) -> None:
        self._next = tick

    def stop(self) -> None:
        """What has come is still written."""
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def run(self) -> None:
        try:
            with self._writer:
                while inputs := self._take():
                    if self._poses:
                        held = Poses(inputs.tick, self._poses.poses[-1:] * BLOCK_FRAMES)
                        self._poses = inputs.one(Poses) or held
                    sound, frames = inputs.one(Sound), inputs.one(Frames)
                    tick = inputs.tick
                    self._writer.add(sound or Sound(tick, None), frames or Frames(tick, ()), self._poses)
        except (OSError, av.FFmpegError) as error:
            raise Failure(f"cannot record to {self._path}: {error.strerror}") from error

    def _admit(self, frames: Frames) -> Frames:
        limit = self._wait + BACKLOG_TICKS
        if self._lossless:
            self._changed.wait_for(lambda: self._stopped or frames.tick - self._next < self._wait)
        self._filmed = frames.tick
        if frames.tick - self._next <= limit:
            return frames
        if not self._warned:
            log.warning("the machine is too slow to record every picture: some are left out")
        self._warned = True
        return Frames(frames.tick, ())

    def _take(self) -> Inputs | None:
        with self._changed:
            self._changed.wait_for(lambda: self._stopped or self._due())
            if not self._due():
                return None
            self._next += 1
            self._changed.notify_all()
            return Inputs(self._next - 1, self._pending.pop(self._next - 1, []))

    def _due(self) -> bool:
        return len(self._pending[self._next]) >= 2 + self._has_head or self._filmed - self._next >= self._wait
