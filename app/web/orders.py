"""What a page or a program may ask of a run. Each order is one call of the API."""

import math
import time
from collections import deque

import msgspec

from lookwho.core.geometry import Bearing
from lookwho.live import Live
from lookwho.people.naming import Named

MOST_TICKETS = 64
STILL_DEG, STILL_S = 0.5, 2.0  # a head that moves less for so long is at rest


class Base(msgspec.Struct, tag_field="do", tag=str.lower, forbid_unknown_fields=True):
    pass


class Name(Base):
    person: str
    name: str
    add: bool = False
    ticket: str | None = None  # any text of the client's, by which it can cancel


class Cancel(Base):
    ticket: str


class Rename(Base):
    person: str
    name: str


class Forget(Base):
    person: str


class Point(Base):
    azimuth_deg: float
    elevation_deg: float = 0.0


class Hold(Base):
    pass


class Release(Base):
    pass


Order = Name | Cancel | Rename | Forget | Point | Hold | Release
DECODER: msgspec.json.Decoder[Order] = msgspec.json.Decoder(Order)


class Controls:
    """Carries out the orders of all of a run's pages, from any thread."""

    def __init__(self, run: Live) -> None:
        self._run = run
        self._cancelled: deque[str] = deque(maxlen=MOST_TICKETS)  # a ticket may come before its order does
        self._target: Bearing | None = None
        self._moved_s, self._moved_to = 0.0, run.pose

    def obey(self, order: Order) -> Named | None:
        run = self._run
        match order:
            case Name(person, name, add, ticket):
                return run.people.name(person, name, add=add, cancelled=lambda: ticket in self._cancelled)
            case Cancel():
                self._cancelled.append(order.ticket)
            case Rename():
                run.people.rename(order.person, order.name)
            case Forget():
                run.people.forget(order.person)
            case Point():
                run.point(order.azimuth_deg, order.elevation_deg)
                self._moved_s, self._target = (
                    time.monotonic(),
                    Bearing(order.azimuth_deg, order.elevation_deg),
                )
            case Hold():
                run.hold()
                self._target = None
            case Release():
                run.release()
                self._target = None
        return None

    def target(self) -> Bearing | None:
        """Where an order has sent the head, until it has come to rest there or at a limit."""
        pose = self._run.pose
        if pose and (not self._moved_to or math.dist(pose, self._moved_to) > STILL_DEG):
            self._moved_s, self._moved_to = time.monotonic(), pose
        if not self._run.manual or time.monotonic() - self._moved_s > STILL_S:
            self._target = None
        return self._target
