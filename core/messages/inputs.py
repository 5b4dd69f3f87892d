"""What the devices give, one message each per block."""

from typing import TYPE_CHECKING

from lookwho.core.geometry import Bearing
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.base import Message

if TYPE_CHECKING:  # OpenCV is large, and most actors need none of it
    from lookwho.core.sight.picture import Picture


class Sound(Message, frozen=True):
    samples: Floats | None  # microphones x BLOCK_SAMPLES in [-1, 1]; None where there is no sound at all
    lost_s: float = 0.0  # how much of the block a device lost; silence stands in for it
    own_voice: bool = False  # the robot itself is talking


class Frames(Message, frozen=True):
    """It stays in the camera's process, so it is never encoded."""

    pictures: "tuple[Picture, ...]"  # one per `frame_times_s`, repeated if the source is slower; or none
    dropped: int = 0


class Poses(Message, frozen=True):
    poses: tuple[Bearing, ...]  # where the head pointed at each of `frame_times_s`
