"""Opens the driver that a rig names."""

import contextlib
import math

from lookwho.configs.head import Head as HeadSettings
from lookwho.core.geometry import Bearing
from lookwho.core.pipeline.plugins import load_plugin
from lookwho.hardware.heads import dynamixel, ptu, servo, visca
from lookwho.hardware.heads.head import HeadDriver, HeadError, Span
from lookwho.hardware.heads.link import Link, as_head_error

BAUDS = {"ptu": ptu.BAUD, "visca": visca.BAUD, "dynamixel": dynamixel.BAUD, "servo": servo.BAUD}


class OwnHead:
    """The user's driver. It is its own connection, and any error of its own counts as a lost head."""

    def __init__(self, settings: HeadSettings) -> None:
        make = load_plugin(settings.driver)
        with as_head_error():
            self._own = make(settings)
        pan, tilt = getattr(self._own, "limits", [(-180, 180)] * 2)
        self.limits = Span(*pan), Span(*tilt)
        self.slowest_deg_s: float = getattr(self._own, "slowest_deg_s", 0.0)
        self.keeps_speed: bool = getattr(self._own, "keeps_speed", True)

    def move(self, target: Bearing, speed_deg_s: float) -> None:
        with as_head_error():
            self._own.move(target, speed_deg_s)

    def pose(self) -> Bearing:
        with as_head_error():
            pose = Bearing(*map(float, self._own.pose()))
        if not all(map(math.isfinite, pose)):
            raise HeadError(f"its pose is {tuple(pose)}")
        return pose

    def stop(self) -> None:
        with as_head_error():
            self._own.stop()

    def close(self) -> None:
        own, self._own = self._own, None
        if hasattr(own, "close"):
            with contextlib.suppress(HeadError), as_head_error():
                own.close()


def open_link(settings: HeadSettings) -> Link | OwnHead:
    if settings.driver not in BAUDS:
        return OwnHead(settings)
    return Link(settings.port, settings.baud or BAUDS[settings.driver])


def open_driver(link: Link | OwnHead, settings: HeadSettings, start: Bearing) -> HeadDriver:
    """The head stands still afterwards: where it was or, if it cannot tell where that is, at `start`."""
    if isinstance(link, OwnHead):
        return link
    match settings.driver:
        case "ptu":
            return ptu.Ptu(link)
        case "visca":
            return visca.ViscaDriver(link, settings.visca)
        case "dynamixel":
            return dynamixel.DynamixelDriver(link, settings.dynamixel)
        case _:
            return servo.ServoBoard(link, settings.servo, start)
