"""The `[head]` table of a rig. Pan is positive to the robot's left, tilt upward."""

import string
from typing import Annotated, Literal, get_args

from msgspec import Meta

from lookwho.configs.plugins import is_plugin
from lookwho.configs.section import Positive, Section

Angle = Annotated[float, Meta(ge=-180, le=180)]
ServoId = Annotated[int, Meta(ge=0, le=252)]
Driver = Literal["ptu", "visca", "dynamixel", "servo"]
ViscaModel = Literal["EVI-D30", "EVI-D70", "EVI-D80", "EVI-D90", "EVI-D100"]

TEMPLATE_FIELDS = ("pan_deg", "tilt_deg", "pan_us", "tilt_us")


class Visca(Section, frozen=True):
    model: ViscaModel | None = None
    step_deg: tuple[Positive, Positive] | None = None  # pan and tilt, for another model
    speeds_deg_s: Annotated[tuple[Positive, ...], Meta(max_length=127)] = ()  # of codes 1, 2, ...
    address: Annotated[int, Meta(ge=1, le=7)] = 1


class Dynamixel(Section, frozen=True):
    pan_id: ServoId = 1
    tilt_id: ServoId = 2

    def __post_init__(self) -> None:
        if self.pan_id == self.tilt_id:
            raise ValueError("pan_id and tilt_id are the same")


class Servo(Section, frozen=True):
    command: Annotated[str, Meta(max_length=200)] = "{pan_deg},{tilt_deg}\n"
    travel_deg: Annotated[float, Meta(gt=0, le=360)] = 180.0
    pulse_us: tuple[Positive, Positive] = (500.0, 2500.0)  # at the two ends of the travel
    speed_deg_s: Positive = 300.0  # the servos' own, under their load
    startup_s: Annotated[float, Meta(ge=0, le=30)] = 2.0  # many boards restart when their port is opened

    def __post_init__(self) -> None:
        fields = [part[1:] for part in string.Formatter().parse(self.command) if part[1] is not None]
        for name, width, conversion in fields:
            plain = not conversion and (not width or (width.isdigit() and len(width) <= 2))
            if name not in TEMPLATE_FIELDS or not plain:
                allowed = ", ".join(f"{{{field}}}" for field in TEMPLATE_FIELDS)
                raise ValueError(f"command may hold only {allowed}, perhaps with a width as in {{pan_us:04}}")
        if not any(str(name).startswith("pan") for name, *_ in fields):
            raise ValueError("command holds neither {pan_deg} nor {pan_us}")
        if not self.command.isascii():
            raise ValueError("command is not ASCII")
        if "\\n" in self.command or "\\r" in self.command:
            raise ValueError("command has a backslash where a line end was meant: put it in double quotes")


class Head(Section, frozen=True):
    driver: str  # a `Driver`, or your own as FILE.py:NAME or MODULE:NAME
    port: str = ""  # your own driver may do without
    baud: Annotated[int, Meta(ge=300, le=4_500_000)] | None = None  # by default the maker's
    pan_limits_deg: tuple[Angle, Angle] = (-150.0, 150.0)
    tilt_limits_deg: tuple[Angle, Angle] = (-25.0, 25.0)
    max_speed_deg_s: Positive = 140.0  # of each axis
    reverse_pan: bool = False
    reverse_tilt: bool = False
    centre_deg: tuple[Angle, Angle] = (0.0, 0.0)  # the unit's own pan and tilt when it looks straight ahead
    command_timeout_s: Positive = 1.0  # the head stops when no target has come for so long
    visca: Visca = Visca()
    dynamixel: Dynamixel = Dynamixel()
    servo: Servo = Servo()

    def __post_init__(self) -> None:
        if self.driver not in get_args(Driver) and not is_plugin(self.driver):
            raise ValueError(
                f"driver is {self.driver!r}, not one of {', '.join(get_args(Driver))} or FILE.py:NAME"
            )
        if not self.port and not is_plugin(self.driver):
            raise ValueError(f"the {self.driver} driver needs a port, such as /dev/ttyUSB0")
        for name, (low, high) in [("pan", self.pan_limits_deg), ("tilt", self.tilt_limits_deg)]:
            if low > high:
                raise ValueError(f"{name}_limits_deg must give the lower limit first")
        if self.driver == "visca" and not (self.visca.model or self.visca.step_deg):
            raise ValueError(
                "a VISCA camera cannot tell its step size: set model or step_deg in [head.visca]"
            )
