"""Between the robot's base frame and a unit that is mounted mirrored or off centre."""

from lookwho.configs.head import Head as HeadSettings
from lookwho.core.errors import BadInput
from lookwho.core.geometry import Bearing
from lookwho.hardware.heads.head import Span


class Mount:
    def __init__(self, settings: HeadSettings) -> None:
        self._signs = -1 if settings.reverse_pan else 1, -1 if settings.reverse_tilt else 1
        self._centre = settings.centre_deg
        self._allowed = self.limits = Span(*settings.pan_limits_deg), Span(*settings.tilt_limits_deg)

    def narrow(self, unit_limits: tuple[Span, Span]) -> None:
        """From now on the limits are those that both the rig and the unit allow."""
        ends = zip(
            *(self.to_base(Bearing(*corner)) for corner in zip(*unit_limits, strict=True)), strict=True
        )
        pan, tilt = (
            Span(max(min(own), allowed.low), min(max(own), allowed.high))
            for own, allowed in zip(ends, self._allowed, strict=True)
        )
        if pan.low > pan.high or tilt.low > tilt.high:
            raise BadInput("the limits in the rig lie outside the head's own")
        self.limits = pan, tilt

    def clip(self, pose: Bearing) -> Bearing:
        return Bearing(*(span.clip(angle) for span, angle in zip(self.limits, pose, strict=True)))

    def to_unit(self, pose: Bearing) -> Bearing:
        return Bearing(*(c + s * a for a, s, c in zip(pose, self._signs, self._centre, strict=True)))

    def to_base(self, pose: Bearing) -> Bearing:
        return Bearing(*(s * (a - c) for a, s, c in zip(pose, self._signs, self._centre, strict=True)))
