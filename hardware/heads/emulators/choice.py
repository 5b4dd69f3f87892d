"""Starts the emulator of a driver's unit."""

from collections.abc import Callable

from lookwho.configs.head import Driver
from lookwho.hardware.heads.emulators.dynamixel import DynamixelUnit
from lookwho.hardware.heads.emulators.ptu import PtuUnit
from lookwho.hardware.heads.emulators.servo import ServoBoardUnit
from lookwho.hardware.heads.emulators.terminal import EmulatedHead, Emulator
from lookwho.hardware.heads.emulators.visca import ViscaUnit

UNITS: dict[Driver, Callable[[], EmulatedHead]] = {
    "ptu": PtuUnit,
    "visca": ViscaUnit,
    "dynamixel": DynamixelUnit,
    "servo": ServoBoardUnit,
}


def emulate(driver: Driver) -> Emulator:
    """Its `settings` are the rig's `[head]` table, and any process of this user can open their port."""
    return Emulator(UNITS[driver]())
