"""How a live run is told where its sound, picture and head poses come from."""

import time
from collections import deque
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Protocol

from msgspec.structs import replace

from lookwho.configs.rig import Rig
from lookwho.core.messages.base import Message, Record
from lookwho.core.messages.setup import Setup


def new_inbox() -> deque[Message]:
    return deque(maxlen=64)


@dataclass(frozen=True)
class DeviceContext:
    """What the actor tells its device."""

    origin_s: float  # `time.monotonic()` at the run's time zero: the one clock of all devices
    first_tick: int = 0  # later after a restart
    inbox: deque[Message] = field(default_factory=new_inbox)  # see `Source.hears`

    def now_s(self) -> float:
        return time.monotonic() - self.origin_s

    def sleep_until(self, time_s: float) -> None:
        time.sleep(max(0.0, time_s - self.now_s()))


class Device(Protocol):
    @property
    def present(self) -> bool:
        """False for one that the run may start without, and that is not there."""

    def blocks(self, context: DeviceContext) -> Generator[Message, None, None]:
        """One message per tick from `context.first_tick`, until the input ends or the generator is closed.

        A block may be given early: the actor holds it until its time. The run ends with the sound or
        the picture, whichever ends first, so one that has nothing to give gives empty blocks.
        """


class Source(Record, frozen=True):
    """Describes a device in a few serialisable fields. It is opened inside its actor."""

    hears: ClassVar[tuple[type[Message], ...]] = ()  # the graph's messages that reach `DeviceContext.inbox`
    steerable: ClassVar[bool] = False  # a head that obeys `Steering`

    def open(self, setup: Setup, *, again: bool) -> Device:
        """Does the slow work, before the run's clock starts. `again` is true after a restart."""
        raise NotImplementedError


class Sources(NamedTuple):
    sound: Source  # gives `Sound`
    picture: Source  # gives `Frames`
    head: Source | None = None  # gives `Poses`
    rig: Rig | None = None  # of a recording that brings its own, which then stands for the run's

    def fitted(self, setup: Setup) -> Setup:
        return replace(setup, rig=self.rig or setup.rig)
