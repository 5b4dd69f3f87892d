"""The `[bag]` table of a rig: what a ROS bag does not settle by itself."""

from typing import Annotated

from msgspec import Meta

from lookwho.configs.section import Section


class Bag(Section, frozen=True):
    image_topic: str | None = None
    sound_topic: str | None = None
    joints_topic: str | None = None
    pan_joint: str | None = None
    tilt_joint: str | None = None
    # By ROS's convention a positive pan is to the left and a positive tilt is downward.
    reverse_pan: bool = False
    reverse_tilt: bool = False
    # Of 16-bit sound that comes without an AudioInfo message.
    sound_rate_hz: Annotated[int, Meta(gt=0)] | None = None
    sound_channels: Annotated[int, Meta(gt=0)] = 1
