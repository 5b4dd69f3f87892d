"""The room as the microphone and camera of a live run."""

from collections.abc import Callable, Generator
from pathlib import Path
from typing import ClassVar, NamedTuple

import msgspec
import numpy as np

from lookwho.core.geometry import Box
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import block_end_s
from lookwho.core.messages.inputs import Poses
from lookwho.core.messages.setup import Setup
from lookwho.hardware.devices.source import Device, DeviceContext, Source, Sources
from lookwho.hardware.room.portraits import load_rests
from lookwho.hardware.room.scenario import Scenario
from lookwho.hardware.room.simulator import Room, held

PATIENCE_S = 0.15  # for a block's poses; under a tick, so that a silent head does not slow the room
POLL_S = 0.004


def room_sources(scenario: Scenario, head: Source | None = None) -> Sources:
    """The room follows the poses that `head` reports. The clips must lie at the same paths on every node."""
    packed = msgspec.msgpack.encode(scenario, enc_hook=_plain)
    return Sources(
        RoomSource(packed, True, head is not None), RoomSource(packed, False, head is not None), head
    )


def _plain(value: Path | np.generic) -> object:
    return str(value.absolute()) if isinstance(value, Path) else value.item()


class RoomSource(Source, frozen=True):
    hears: ClassVar[tuple[type[Message], ...]] = (Poses,)

    scenario: bytes
    sound: bool
    has_head: bool

    def open(self, setup: Setup, *, again: bool) -> Device:
        room = Room(msgspec.msgpack.decode(self.scenario, type=Scenario, dec_hook=lambda _, path: Path(path)))
        render: Callable[[Poses], Message] = room.sound if self.sound else room.frames
        # The noise is built, and the faces at rest are decoded, before the clock starts.
        if self.sound:
            room.sound(held(0))
        else:
            load_rests(room.scenario)
            room.frames(held(0)).pictures[0].cut(Box(0, 0, *room.scenario.frame_size), (64, 36), colour=True)
        return Rendered(render, room.ticks.stop, self.has_head)


class Rendered(NamedTuple):
    render: Callable[[Poses], Message]
    end_tick: int
    has_head: bool
    present: bool = True

    def blocks(self, context: DeviceContext) -> Generator[Message, None, None]:
        latest = held(-1)
        for tick in range(context.first_tick, self.end_tick):
            if self.has_head:
                latest = _wait_for_poses(context, tick, latest)
            yield self.render(latest if latest.tick == tick else held(tick, latest.poses[-1]))


def _wait_for_poses(context: DeviceContext, tick: int, latest: Poses) -> Poses:
    """Those of the tick or, if they do not come, the nearest that did."""
    deadline_s = max(block_end_s(tick), context.now_s()) + PATIENCE_S
    while latest.tick < tick and (context.inbox or context.now_s() < deadline_s):
        if not context.inbox:
            context.sleep_until(context.now_s() + POLL_S)
        elif isinstance(message := context.inbox.popleft(), Poses):
            latest = message
    return latest
