"""What the robot's own program tells the devices of a live run. `tick` is when it said so."""

from lookwho.core.geometry import Bearing
from lookwho.core.messages.base import Message


class Steering(Message, frozen=True):
    """Takes the head from attention, or gives it back."""

    manual: bool
    bearing: Bearing | None = None  # None to stay where it is


class Talking(Message, frozen=True):
    """The robot itself has begun or ceased to speak."""

    speaking: bool


class Finish(Message, frozen=True):
    """The input has ended. It comes in a tick of its own, to the voice stage and then to fusion."""
