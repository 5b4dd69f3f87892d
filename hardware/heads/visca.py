"""Sony's VISCA, on the EVI cameras and those that follow them. Its pan is positive to the right."""

import bisect
import re
from collections.abc import Sequence
from typing import NamedTuple

from lookwho.configs.head import Visca as ViscaSettings
from lookwho.core.geometry import Bearing
from lookwho.hardware.heads.head import HeadError, Span
from lookwho.hardware.heads.link import Link

BAUD = 9600
ADDRESS_SET = bytes.fromhex("88 30 01 FF")
CLEAR, POSITION, TOP_SPEEDS = bytes.fromhex("01 00 01"), bytes.fromhex("09 06 12"), bytes.fromhex("09 06 11")
MOVE, STOP = bytes.fromhex("01 06 02"), bytes.fromhex("01 06 01 01 01 03 03")
ACCEPTED, DONE, ERROR, CANCEL = 0x40, 0x50, 0x60, 0x20  # each plus a socket, 1 or 2
SYNTAX, FULL, CANCELLED, NO_SOCKET, NOT_NOW = 0x02, 0x03, 0x04, 0x05, 0x41
# For speed codes from 1. The EVI-D100's are the same on both axes; the EVI-D30's rise in equal steps.
D30_SPEEDS_DEG_S = [code * 80 / 24 for code in range(1, 25)], [code * 50 / 20 for code in range(1, 21)]
D100_SPEEDS_DEG_S = (
    2, 2.4, 3, 3.7, 4.7, 6.1, 7.4, 9.1, 11, 14, 18, 22, 27, 34, 42, 52, 65, 81, 100, 125, 155, 190, 240, 300
)  # fmt: skip


class CameraModel(NamedTuple):
    step_deg: tuple[float, float]
    limits: tuple[Span, Span]
    speeds_deg_s: tuple[Sequence[float], Sequence[float]] | None = None  # pan and tilt, where they are known


MODELS = {
    "EVI-D30": CameraModel((100 / 880, 25 / 300), (Span(-100, 100), Span(-25, 25)), D30_SPEEDS_DEG_S),
    "EVI-D70": CameraModel((0.075, 0.075), (Span(-170, 170), Span(-30, 90))),
    "EVI-D80": CameraModel((170 / 7707, 90 / 4080), (Span(-170, 170), Span(-20, 90))),
    "EVI-D90": CameraModel((170 / 7707, 90 / 4080), (Span(-170, 170), Span(-20, 90))),
    "EVI-D100": CameraModel(
        (100 / 1440, 25 / 360), (Span(-100, 100), Span(-25, 25)), (D100_SPEEDS_DEG_S,) * 2
    ),
}


def to_nibbles(steps: int) -> bytes:
    return bytes(steps >> shift & 0xF for shift in (12, 8, 4, 0))


def from_nibbles(nibbles: bytes) -> int:
    unsigned = sum(nibble << shift for nibble, shift in zip(nibbles, (12, 8, 4, 0), strict=True))
    return (unsigned ^ 0x8000) - 0x8000


def parse_replies(address: int, received: bytes) -> list[bytes]:
    """The bodies of one camera's whole packets. Only a header and the end have their top bit set."""
    return re.findall(re.escape(bytes([0x80 + (address << 4)])) + rb"([\x00-\x7f]{1,14})\xff", received)


def parse_position(bodies: list[bytes]) -> tuple[int, int] | None:
    """Pan and tilt in steps. A move's completion may come first, and differs in socket and length."""
    for body in bodies:
        if body[0] == DONE and len(body) == 9 and max(body[1:]) <= 0xF:
            return from_nibbles(body[1:5]), from_nibbles(body[5:])
    return None


class ViscaDriver:
    keeps_speed = True

    def __init__(self, link: Link, settings: ViscaSettings) -> None:
        self._link, self._address = link, settings.address
        model = MODELS.get(settings.model or "")
        self._step_deg = settings.step_deg or MODELS[str(settings.model)].step_deg
        reach = [min(180, 0x7FFF * step) for step in self._step_deg]
        self.limits = model.limits if model else (Span(-reach[0], reach[0]), Span(-reach[1], reach[1]))
        known = model.speeds_deg_s if model and not settings.speeds_deg_s else None
        self._speeds = known or (sorted(settings.speeds_deg_s or D100_SPEEDS_DEG_S),) * 2
        self.slowest_deg_s = float(max(speeds[0] for speeds in self._speeds))
        link.ask(ADDRESS_SET, lambda received: re.search(rb"\x88\x30[\x02-\x08]\xff", received))
        self._expect(CLEAR, 1)
        self._top_codes = self._expect(TOP_SPEEDS, 3)[1:]
        self.stop()

    def move(self, target: Bearing, speed_deg_s: float) -> None:
        codes = (bisect.bisect(speeds, speed_deg_s) for speeds in self._speeds)
        pan, tilt = int(-target[0] / self._step_deg[0]), int(target[1] / self._step_deg[1])
        body = MOVE + bytes(map(min, codes, self._top_codes)) + to_nibbles(pan) + to_nibbles(tilt)
        if not self._command(body):  # some models take no target during a move
            self._cancel()
            if not self._command(body):
                raise HeadError("it cannot move now")

    def pose(self) -> Bearing:
        pan, tilt = self._link.ask(self._packet(POSITION), lambda got: parse_position(self._bodies(got)))
        return Bearing(-pan * self._step_deg[0], tilt * self._step_deg[1])

    def stop(self) -> None:
        self._cancel()  # during an absolute move some models refuse Stop
        self._command(STOP)

    def _cancel(self) -> None:
        for socket in (1, 2):
            self._expect(bytes([CANCEL + socket]), 2, ERROR + socket)

    def _command(self, body: bytes) -> bool:
        """False when the camera is too busy for it."""

        def accepted(received: bytes) -> bool | None:
            for reply in self._bodies(received):
                if reply[0] & 0xF0 == ACCEPTED:
                    return True
                if reply[0] & 0xF0 == ERROR and reply[-1] in (FULL, NOT_NOW):
                    return False
                if reply[0] & 0xF0 == ERROR and reply[-1] not in (CANCELLED, NO_SOCKET):
                    raise HeadError("it refused a move: check the model and the limits in the rig")
            return None

        return self._link.ask(self._packet(body), accepted)

    def _expect(self, body: bytes, length: int, kind: int = DONE) -> bytes:
        def answer(received: bytes) -> bytes | None:
            return next((got for got in self._bodies(received) if (got[0], len(got)) == (kind, length)), None)

        return self._link.ask(self._packet(body), answer)

    def _packet(self, body: bytes) -> bytes:
        return bytes([0x80 + self._address]) + body + b"\xff"

    def _bodies(self, received: bytes) -> list[bytes]:
        return parse_replies(self._address, received)
