"""The rig: where camera and microphones stand. x is forward, y to the robot's left."""

from typing import Annotated, Literal

from msgspec import Meta

from lookwho.configs.bag import Bag
from lookwho.configs.head import Head
from lookwho.configs.section import Section

MAX_CHANNELS = 32
MAX_PIXELS = 8192 * 4608  # of a frame

Mount = Literal["head", "base"]
Metres = Annotated[float, Meta(ge=-2, le=2)]
Channel = Annotated[int, Meta(ge=0, lt=MAX_CHANNELS)]


class Camera(Section, frozen=True):
    horizontal_fov_deg: Annotated[float, Meta(gt=1, lt=180)] | None = None  # without it faces have no bearing
    mount: Mount = "head"
    device: int | str = 0


class Microphones(Section, frozen=True):
    positions_m: Annotated[tuple[tuple[Metres, Metres], ...], Meta(max_length=MAX_CHANNELS)] = ()
    mount: Mount = "head"
    device: int | str | None = None
    channels: tuple[Channel, ...] = ()  # the input's channels that are microphones; empty for all
    playback_channel: Channel | None = None  # carries what the robot itself says
    delay_s: Annotated[float, Meta(ge=-10, le=10)] = 0.0  # how much later than the picture the sound arrives
    # A recording's audio tracks, counted from 1; empty for all but other languages and copies.
    tracks: tuple[Annotated[int, Meta(ge=1)], ...] = ()

    def __post_init__(self) -> None:
        if self.channels and self.positions_m and len(self.channels) != len(self.positions_m):
            raise ValueError(f"{len(self.channels)} channels but {len(self.positions_m)} positions_m")
        if len(set(self.tracks)) < len(self.tracks):
            raise ValueError("a track is named twice")
        if len(set(self.positions_m)) < len(self.positions_m):
            raise ValueError("two microphones have the same position")


class Rig(Section, frozen=True):
    camera: Camera = Camera()
    microphones: Microphones = Microphones()
    head: Head | None = None
    bag: Bag = Bag()
