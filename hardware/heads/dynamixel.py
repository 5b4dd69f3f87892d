"""Two X-series Dynamixel servos on Protocol 2.0, through ROBOTIS's SDK. Their EEPROM is left alone."""

import struct
import time
from typing import NamedTuple

import dynamixel_sdk as sdk

from lookwho.configs.head import Dynamixel as DynamixelSettings
from lookwho.core.errors import BadInput
from lookwho.core.geometry import Bearing
from lookwho.hardware.heads.head import HeadError, NoAnswer, Span
from lookwho.hardware.heads.link import REPLY_S, Link

BAUD = 57_600
# Addresses in the control table.
DRIVE_MODE, OPERATING_MODE, VELOCITY_LIMIT = 10, 11, 44
TORQUE, PROFILE_ACCELERATION, PROFILE_VELOCITY, GOAL, POSITION = 64, 108, 112, 116, 132
HARDWARE_ERROR = 70
POSITION_MODE, TIMED_PROFILE, ALERT = 3, 0b100, 0x80
# By their bits at HARDWARE_ERROR.
FAULTS = {
    0x01: "a supply voltage out of range",
    0x04: "overheating",
    0x08: "a faulty encoder",
    0x10: "an electrical shock or too little power",
    0x20: "an overload",
}

CENTRE = 2048
STEP_DEG = 360 / 4096
SPEED_UNIT_DEG_S = 1.374
ACCELERATION_UNIT_DEG_S2 = 21.4577
ACCELERATION = 70  # 1500 degrees a second per second: brisk, without a jolt to the camera


class Port:
    """What the SDK asks of a port. Its own spins while it waits, and gives up after only 34 ms."""

    def __init__(self, link: Link) -> None:
        self.is_using = False
        self._link = link
        self._deadline = 0.0

    def clearPort(self) -> None:  # noqa: N802
        self._link.drain()

    def writePort(self, packet: list[int]) -> int:  # noqa: N802
        self._link.write(bytes(packet))
        return len(packet)

    def readPort(self, count: int) -> bytes:  # noqa: N802
        if self.isPacketTimeout():  # the SDK does not look at the time while bytes keep coming
            raise NoAnswer("it does not answer")
        return self._link.read(count) if count > 0 else b""

    def setPacketTimeout(self, _length: int) -> None:  # noqa: N802
        self._deadline = time.monotonic() + REPLY_S

    def isPacketTimeout(self) -> bool:  # noqa: N802
        return time.monotonic() > self._deadline


class Bus:
    """Reads and writes that raise, where the SDK's return zero for a failure."""

    def __init__(self, link: Link) -> None:
        self._port, self._sdk = Port(link), sdk.PacketHandler(2.0)

    def read(self, servo: int, address: int, length: int) -> bytes:
        return self._checked(servo, *self._read(servo, address, length))

    def write(self, servo: int, address: int, data: bytes) -> None:
        self._port.is_using = False
        self._sdk.writeTxOnly(self._port, servo, address, len(data), list(data))
        self._checked(servo, *self._status(servo, 0))

    def _read(self, servo: int, address: int, length: int) -> tuple[int, bytes]:
        self._port.is_using = False  # an error leaves it set
        self._sdk.readTx(self._port, servo, address, length)
        return self._status(servo, length)

    def _checked(self, servo: int, error: int, data: bytes) -> bytes:
        if error & ALERT:  # which says only that there is some hardware error
            bits = int.from_bytes(self._read(servo, HARDWARE_ERROR, 1)[1])
            causes = " and ".join(fault for bit, fault in FAULTS.items() if bits & bit) or "a hardware error"
            raise HeadError(f"servo {servo} reports {causes}: remove the cause, then switch it off and on")
        if error:
            raise HeadError(f"servo {servo} refused (error {error})")
        return data

    def _status(self, servo: int, length: int) -> tuple[int, bytes]:
        """The error byte and the data. Passes over late answers, which the SDK would take for this one."""
        self._port.setPacketTimeout(length)
        while True:
            packet, result = self._sdk.rxPacket(self._port, False)
            if result != sdk.COMM_SUCCESS or packet[4] != servo:
                continue
            if packet[8] & ~ALERT:
                return packet[8], b""
            if packet[5] + 256 * packet[6] == length + 4:
                return packet[8], bytes(packet[9 : 9 + length])


class _Servo(NamedTuple):
    id: int
    positions: Span
    top_speed: int


class DynamixelDriver:
    keeps_speed = True
    slowest_deg_s = SPEED_UNIT_DEG_S

    def __init__(self, link: Link, settings: DynamixelSettings) -> None:
        self._bus, self._baud = Bus(link), link.baud
        self._servos = self._servo(settings.pan_id), self._servo(settings.tilt_id)
        pan, tilt = (Span(*map(_degrees, servo.positions)) for servo in self._servos)
        self.limits = pan, tilt
        self.stop()

    def move(self, target: Bearing, speed_deg_s: float) -> None:
        speed = max(int(speed_deg_s / SPEED_UNIT_DEG_S), 1)  # zero would mean no limit
        for servo, angle_deg in zip(self._servos, target, strict=True):
            # A servo that lost power for a moment has forgotten its torque and its speed.
            if self._bus.read(servo.id, TORQUE, 1) == b"\0":
                self._hold(servo)
                self._bus.write(servo.id, TORQUE, b"\1")
            goal = int(servo.positions.clip(CENTRE + int(angle_deg / STEP_DEG)))
            profile = struct.pack("<iii", ACCELERATION, min(speed, servo.top_speed), goal)
            self._bus.write(servo.id, PROFILE_ACCELERATION, profile)

    def pose(self) -> Bearing:
        return Bearing(*(_degrees(self._position(servo)) for servo in self._servos))

    def stop(self) -> None:
        """Torque stays on, or the camera would drop."""
        for servo in self._servos:
            self._hold(servo)

    def _hold(self, servo: _Servo) -> None:
        self._bus.write(servo.id, GOAL, struct.pack("<i", int(servo.positions.clip(self._position(servo)))))

    def _position(self, servo: _Servo) -> int:
        return int.from_bytes(self._bus.read(servo.id, POSITION, 4), "little", signed=True)

    def _servo(self, servo: int) -> _Servo:
        try:
            drive, mode = self._bus.read(servo, DRIVE_MODE, 2)
        except NoAnswer as error:
            raise NoAnswer(
                f"servo {servo} does not answer at {self._baud} baud. "
                f"New servos all have ID 1 and {BAUD} baud: give each its own ID"
            ) from error
        if mode != POSITION_MODE or drive & TIMED_PROFILE:
            raise BadInput(f"set servo {servo} to position control with a velocity-based profile")
        top_speed, high, low = struct.unpack("<iii", self._bus.read(servo, VELOCITY_LIMIT, 12))
        return _Servo(servo, Span(low, high), max(top_speed, 1))


def _degrees(position: float) -> float:
    return (position - CENTRE) * STEP_DEG
