"""What the driver and an actor tell each other. Like the graph's messages, all of it travels as msgpack."""

import pkgutil
from collections.abc import Callable, Sequence
from typing import cast

import msgspec

from lookwho.core.messages.base import Message, Record
from lookwho.core.messages.codec import decode, encode
from lookwho.core.messages.setup import Setup
from lookwho.core.wiring import Wire
from lookwho.hardware.devices.source import Source

DRIVER = "driver"
Batch = list[Wire]  # all that one actor has for another in one tick
Send = Callable[[Sequence[Message]], None]


class PackedSource(Record, frozen=True):
    kind: str  # module:class
    fields: bytes

    @classmethod
    def of(cls, source: Source) -> "PackedSource":
        return cls(f"{type(source).__module__}:{type(source).__qualname__}", encode(source))

    def unpack(self) -> Source:
        return cast(Source, decode(self.fields, pkgutil.resolve_name(self.kind)))


class Plan(Record, frozen=True):
    """Everything that an actor is made from."""

    role: str  # a stage, "microphone" or "head"
    setup: Setup
    lossless: bool
    has_head: bool
    taps: dict[str, tuple[str, ...]]  # by message type, who hears it besides the stages that take it
    source: PackedSource | None = None
    again: bool = False  # it replaces an actor that died
    memory: bytes | None = None  # what that actor last reported
    record: str | None = None  # the file to which the camera's actor records the run

    @property
    def slack_s(self) -> float:
        """How much later than the picture the sound comes, and so how much longer everyone waits."""
        return max(self.setup.rig.microphones.delay_s, 0)


class Health(Record, frozen=True):
    """One actor's state. Rate and latency cover its last fifty steps."""

    pid: int = 0
    ready: bool = False
    rate_hz: float = 0.0
    latency_p95_s: float = 0.0  # from the start of its wait for a tick to its output
    dropped: int = 0  # messages that came too late, were skipped to catch up, or found no room
    shed: int = 0  # lip readings left out to keep up
    restarts: int = 0
    faces: int = 0  # in view, for the camera; followed here, for a tracker


class Fault(Record, frozen=True):
    text: str
    exit_status: int | None  # None where a restart may help


class ActorReport(msgspec.Struct):
    """What has happened in an actor since its last report."""

    health: Health = Health()
    busy_s: float = 0.0  # how long the current step has taken so far
    messages: Batch = []
    warnings: list[str] = []
    lost_frames: int = 0
    lost_sound_s: float = 0.0
    memory: bytes | None = None  # for a successor
    present: bool | None = None  # whether a device is there; said once
    picture_size: tuple[int, int] | None = None  # said once
    last_tick: int | None = None  # of an input that has ended
    finished: Batch | None = None  # a stage's answer to `Finish`
    fault: Fault | None = None
