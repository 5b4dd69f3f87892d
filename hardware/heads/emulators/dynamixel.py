"""Two XL430 servos on one bus, as ids 1 and 2. The packets are made here, apart from the SDK's."""

import struct

from lookwho.configs.head import Head as HeadSettings
from lookwho.hardware.heads import dynamixel as table
from lookwho.hardware.heads.motion import AT_ONCE, Axis

HEADER = bytes.fromhex("FF FF FD 00")
PING, READ, WRITE, STATUS = 0x01, 0x02, 0x03, 0x55
BAD_INSTRUCTION, BAD_CRC, BAD_LENGTH, OVER_LIMIT, NO_ACCESS = 2, 3, 5, 6, 7
MODEL, FIRMWARE, TOP_SPEED = 1060, 38, 265
TABLE_BYTES = 147
MAX_PACKET_BYTES = 256


def crc(data: bytes) -> bytes:
    value = 0
    for byte in data:
        value ^= byte << 8
        for _ in range(8):
            value = (value << 1 ^ (0x8005 if value & 0x8000 else 0)) & 0xFFFF
    return value.to_bytes(2, "little")


def packet(servo: int, body: bytes) -> bytes:
    stuffed = body.replace(HEADER[:3], HEADER[:3] + b"\xfd")
    start = HEADER + struct.pack("<BH", servo, len(stuffed) + 2) + stuffed
    return start + crc(start)


class ServoUnit:
    def __init__(self) -> None:
        self.axis = Axis(0)
        self.restart()

    def restart(self) -> None:
        """As after a dip in its power."""
        self.memory = bytearray(TABLE_BYTES)
        self.memory[table.OPERATING_MODE] = table.POSITION_MODE
        struct.pack_into("<iii", self.memory, table.VELOCITY_LIMIT, TOP_SPEED, 4095, 0)
        self._drive()

    def obey(self, instruction: int, given: bytes) -> bytes:
        """The error byte, then any answer."""
        if instruction == PING:
            return struct.pack("<BHB", 0, MODEL, FIRMWARE)
        if instruction not in (READ, WRITE):
            return bytes([BAD_INSTRUCTION])
        if len(given) < 3 or (instruction == READ and len(given) != 4):
            return bytes([BAD_LENGTH])
        start, data = int.from_bytes(given[:2], "little"), given[2:]
        end = start + (len(data) if instruction == WRITE else int.from_bytes(data, "little"))
        if end > TABLE_BYTES or (instruction == WRITE and start < table.TORQUE and self.memory[table.TORQUE]):
            return bytes([NO_ACCESS])
        if instruction == READ:
            position = table.CENTRE + round(self.axis.position / table.STEP_DEG)
            struct.pack_into("<i", self.memory, table.POSITION, position)
            return b"\0" + self.memory[start:end]
        written = self.memory[:start] + data + self.memory[end:]
        top_speed, high, low = struct.unpack_from("<iii", written, table.VELOCITY_LIMIT)
        speed, goal = struct.unpack_from("<Ii", written, table.PROFILE_VELOCITY)
        if speed > top_speed or (start <= table.GOAL < end and not low <= goal <= high):
            return bytes([OVER_LIMIT])
        self.memory = written
        self._drive()
        return b"\0"

    def _drive(self) -> None:
        acceleration, speed, goal = struct.unpack_from("<IIi", self.memory, table.PROFILE_ACCELERATION)
        self.axis.speed = (speed or TOP_SPEED) * table.SPEED_UNIT_DEG_S
        self.axis.acceleration = acceleration * table.ACCELERATION_UNIT_DEG_S2 or AT_ONCE
        powered = self.memory[table.TORQUE]
        self.axis.target = (goal - table.CENTRE) * table.STEP_DEG if powered else self.axis.position


class DynamixelUnit:
    def __init__(self) -> None:
        self.servos = {1: ServoUnit(), 2: ServoUnit()}
        self.axes = self.servos[1].axis, self.servos[2].axis
        self._pending = b""

    def settings(self, port: str) -> HeadSettings:
        return HeadSettings("dynamixel", port)

    def receive(self, data: bytes) -> bytes:
        said, self._pending = b"", self._pending + data
        while (start := self._pending.find(HEADER)) >= 0 and len(self._pending) >= start + 7:
            end = start + 7 + int.from_bytes(self._pending[start + 5 : start + 7], "little")
            if not 10 <= end - start <= MAX_PACKET_BYTES:
                end = start + 1
            elif end > len(self._pending):
                break
            else:
                said += self._answer(self._pending[start:end])
            self._pending = self._pending[end:]
        self._pending = self._pending[-MAX_PACKET_BYTES:]
        return said

    def _answer(self, request: bytes) -> bytes:
        if request[4] not in self.servos:
            return b""
        if crc(request[:-2]) != request[-2:]:
            return packet(request[4], bytes([STATUS, BAD_CRC]))
        given = request[8:-2].replace(HEADER[:3] + b"\xfd", HEADER[:3])
        servo = self.servos[request[4]]
        error, *answer = servo.obey(request[7], given)
        alert = table.ALERT if servo.memory[table.HARDWARE_ERROR] else 0
        return packet(request[4], bytes([STATUS, error | alert, *answer]))
