"""Opens the driver that a rig names."""

from lookwho.configs.head import Head as HeadSettings
from lookwho.core.geometry import Bearing
from lookwho.hardware.heads import dynamixel, ptu, servo, visca
from lookwho.hardware.heads.head import Head
from lookwho.hardware.heads.link import Link

BAUDS = {"ptu": ptu.BAUD, "visca": visca.BAUD, "dynamixel": dynamixel.BAUD, "servo": servo.BAUD}


def open_link(settings: HeadSettings) -> Link:
    return Link(settings.port, settings.baud or BAUDS[settings.driver])


def open_driver(link: Link, settings: HeadSettings, start: Bearing) -> Head:
    """The head stands still afterwards: where it was or, if it cannot tell where that is, at `start`."""
    match settings.driver:
        case "ptu":
            return ptu.Ptu(link)
        case "visca":
            return visca.Visca(link, settings.visca)
        case "dynamixel":
            return dynamixel.Dynamixel(link, settings.dynamixel)
        case "servo":
            return servo.ServoBoard(link, settings.servo, start)
