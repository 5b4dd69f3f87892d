"""Hobby servos on a board that takes a line of text and says nothing. The pose is an estimate."""

import time

from lookwho.configs.head import Servo as ServoSettings
from lookwho.core.geometry import Bearing
from lookwho.hardware.heads.head import Span
from lookwho.hardware.heads.link import Link
from lookwho.hardware.heads.motion import Axis

BAUD = 115_200


def command(settings: ServoSettings, target: Bearing) -> bytes:
    """Angles count from one end of the travel, as servo libraries do, and are rounded towards its middle."""
    low, high = settings.pulse_us
    values = {}
    for axis, angle_deg in zip(("pan", "tilt"), target, strict=True):
        values[f"{axis}_deg"] = round(settings.travel_deg / 2) + int(angle_deg)
        values[f"{axis}_us"] = round((low + high) / 2) + int(angle_deg / settings.travel_deg * (high - low))
    return settings.command.format(**values).encode()


class ServoBoard:
    keeps_speed = False
    slowest_deg_s = 0.0

    def __init__(self, link: Link, settings: ServoSettings, start: Bearing) -> None:
        """Where the servos stand cannot be asked, so they are sent to `start`."""
        self._link, self._settings = link, settings
        pan = Span(-settings.travel_deg / 2, settings.travel_deg / 2)
        self.limits = pan, pan if "{tilt" in settings.command else Span(start[1], start[1])
        self._axes = [Axis(settings.speed_deg_s, position=at, target=at) for at in start]
        time.sleep(settings.startup_s)
        self._time_s = time.monotonic()
        self.stop()

    def move(self, target: Bearing, speed_deg_s: float) -> None:
        self.pose()
        self._link.write(command(self._settings, target))
        for axis, angle_deg in zip(self._axes, target, strict=True):
            axis.target = angle_deg

    def pose(self) -> Bearing:
        self._link.drain()  # boards chatter, and this notices one that was unplugged
        before_s, self._time_s = self._time_s, time.monotonic()
        for axis in self._axes:
            axis.advance(self._time_s - before_s)
        return Bearing(*(axis.position for axis in self._axes))

    def stop(self) -> None:
        self.move(self.pose(), self._settings.speed_deg_s)
