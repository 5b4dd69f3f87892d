"""Directed Perception and FLIR pan-tilt units: the PTU-D46 and its relatives.

Replies carry no number, so echo is kept on: a reply counts only behind its own command, and a late one
cannot be taken for the next.
"""

import logging
import re
from typing import NamedTuple

from lookwho.core.geometry import Bearing
from lookwho.hardware.heads.head import HeadError, Span
from lookwho.hardware.heads.link import Link

BAUD = 9600
_LIMIT_HIT = re.compile(rb"![PT]")  # comes unasked, even in the middle of a reply
_NUMBER = re.compile(r"-?\d{1,9}(\.\d{1,9})?")

log = logging.getLogger(__name__)


def parse_reply(command: str, received: bytes) -> str | None:
    """What follows the `*` of the command's reply, once its line is whole."""
    pattern = re.escape(command.encode()) + rb"\s*([*!])([ -~]*)[\r\n]"
    reply = re.search(pattern, _LIMIT_HIT.sub(b"", received), re.IGNORECASE)
    if reply and reply[1] == b"!":
        raise HeadError(f"it refused {command}: {reply[2].decode().strip()}")
    return reply[2].decode().strip() if reply else None


def parse_number(reply: str) -> float:
    """The one number of a terse or a verbose reply."""
    numbers = [word for word in reply.split() if _NUMBER.fullmatch(word)]
    if len(numbers) != 1:
        raise HeadError(f"it sent {reply!r} for a number")
    return float(numbers[0])


class _Axis(NamedTuple):
    letter: str
    step_deg: float
    positions: Span  # in steps
    speeds: Span  # in steps a second


class Ptu:
    keeps_speed = True

    def __init__(self, link: Link) -> None:
        self._link = link
        self._warned = False
        link.write(b" EE ")  # the space ends whatever was half typed
        for command in ("FT", "H", "CI", "I", "LE"):  # terse, halt, by position, at once, within limits
            self._ask(command)
        self._axes = self._axis("P"), self._axis("T")
        pan, tilt = (Span(*(end * axis.step_deg for end in axis.positions)) for axis in self._axes)
        self.limits = pan, tilt
        self.slowest_deg_s = max(axis.speeds.low * axis.step_deg for axis in self._axes)

    def move(self, target: Bearing, speed_deg_s: float) -> None:
        for axis, angle_deg in zip(self._axes, target, strict=True):
            speed = int(min(speed_deg_s / axis.step_deg, axis.speeds.high))
            # The speed goes with every move, since a unit that lost power for a moment has forgotten it.
            self._ask(f"{axis.letter}S{speed}")
            self._ask(f"{axis.letter}P{int(axis.positions.clip(angle_deg / axis.step_deg))}")

    def pose(self) -> Bearing:
        return Bearing(*(self._number(f"{axis.letter}P") * axis.step_deg for axis in self._axes))

    def stop(self) -> None:
        self._ask("H")

    def _axis(self, letter: str) -> _Axis:
        seconds, low, high, slowest, fastest = (self._number(letter + query) for query in "RNXLU")
        if seconds <= 0 or low >= high:
            raise HeadError("it does not know its limits: switch it off and on, and let it calibrate")
        return _Axis(letter, seconds / 3600, Span(low, high), Span(slowest, fastest))

    def _number(self, query: str) -> float:
        return parse_number(self._ask(query))

    def _ask(self, command: str) -> str:
        def parse(received: bytes) -> str | None:
            if _LIMIT_HIT.search(received) and not self._warned:
                log.warning("the head hit a limit: its bearings may be off until it is switched off and on")
                self._warned = True
            return parse_reply(command, received)

        return self._link.ask(f"{command} ".encode(), parse)
