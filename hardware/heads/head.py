"""What every driver offers. Angles are degrees from the unit's own centre: pan to the left, tilt upward."""

from typing import NamedTuple, Protocol

from lookwho.core.errors import Failure
from lookwho.core.geometry import Bearing


class HeadError(Failure):
    """The head did not answer, or refused. Another try may work."""


class NoAnswer(HeadError):
    """Nothing that fits the request came in time."""


class Span(NamedTuple):
    low: float
    high: float

    def clip(self, value: float) -> float:
        return min(max(value, self.low), self.high)


class HeadDriver(Protocol):
    """One open connection. Each call waits for the unit's answer, and none for the end of a move."""

    limits: tuple[Span, Span]  # the unit's own, pan then tilt
    slowest_deg_s: float
    keeps_speed: bool  # False for a unit that goes to each target as fast as it can

    def move(self, target: Bearing, speed_deg_s: float) -> None:
        """Replaces any move under way. Neither axis goes faster than the speed."""

    def pose(self) -> Bearing: ...

    def stop(self) -> None: ...
