"""A board with two hobby servos, which takes the default command: two angles and a line end."""

import re

from lookwho.configs.head import Head as HeadSettings
from lookwho.configs.head import Servo as ServoSettings
from lookwho.hardware.heads.motion import Axis

SETTINGS = ServoSettings(startup_s=0)


class ServoBoardUnit:
    def __init__(self) -> None:
        self.axes = Axis(SETTINGS.speed_deg_s), Axis(SETTINGS.speed_deg_s)
        self._pending = b""

    def settings(self, port: str) -> HeadSettings:
        return HeadSettings("servo", port, servo=SETTINGS)

    def receive(self, data: bytes) -> bytes:
        *lines, rest = (self._pending + data).split(b"\n")
        self._pending = rest[-32:]
        for line in lines:
            if angles := re.fullmatch(rb"(\d{1,3}),(\d{1,3})", line):
                for axis, angle in zip(self.axes, angles.groups(), strict=True):
                    axis.target = min(int(angle), SETTINGS.travel_deg) - SETTINGS.travel_deg / 2
        return b"ok\r\n" * len(lines)  # as many sketches do; the driver relies on none of it
