"""The `[head]` table of a rig."""

from typing import Annotated, Literal

from msgspec import Meta

from lookwho.configs.section import Positive, Section

Angle = Annotated[float, Meta(ge=-180, le=180)]


class Head(Section, frozen=True):
    driver: Literal["ptu", "visca", "dynamixel", "servo"]
    port: str
    pan_limits_deg: tuple[Angle, Angle] = (-150.0, 150.0)
    tilt_limits_deg: tuple[Angle, Angle] = (-25.0, 25.0)
    max_speed_deg_s: Positive = 140.0
