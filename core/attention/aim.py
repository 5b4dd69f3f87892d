"""From whom to look at to the pose that the head is sent."""

import numpy as np

from lookwho.configs.head import Head
from lookwho.core.attention.places import Places
from lookwho.core.attention.subject import Subject
from lookwho.core.geometry import Bearing, wrap_deg
from lookwho.core.messages.setup import Setup

SHORT_OF_VOICE_DEG = 4.0  # the face tells the rest, so the head never has to swing back
VOICE_DEADBAND_DEG = 5.0
ASIDE_DEG = 4.0  # resting this far short of a face parts two people who would be mirror images by twice that


class Aim:
    def __init__(self, setup: Setup, places: Places, *, mirrors: bool) -> None:
        """`mirrors` is for microphones side by side on the head, which hear front and back alike."""
        self.target: Bearing | None = None
        self._head = setup.rig.head or Head("ptu", "unused")
        self._deadband_deg = setup.settings.attention.deadband_deg
        self._places, self._mirrors = places, mirrors
        self._side = 1.0  # of the subject, from which the head came

    def at(self, subject: Subject, pose: Bearing, *, talking: bool) -> None:
        wanted, deadband_deg = self.reachable(subject.bearing, pose), self._deadband_deg
        turn_deg, off_deg = wanted.azimuth_deg - pose.azimuth_deg, 0.0
        if abs(turn_deg) > 2 * ASIDE_DEG:
            self._side = -float(np.sign(turn_deg))
        if self._mirrors and self._places.confused(wanted.azimuth_deg):
            off_deg = self._side * ASIDE_DEG
        elif subject.face is None:
            # Voices far to the side are heard nearer than they are, which is short enough.
            heard_short = 65 <= abs(turn_deg) < 85
            short_deg = 0 if heard_short else np.clip(turn_deg / 10, -SHORT_OF_VOICE_DEG, SHORT_OF_VOICE_DEG)
            off_deg = -float(short_deg)
        if off_deg:
            wanted = self.reachable(wanted._replace(azimuth_deg=wanted.azimuth_deg + off_deg), pose)
        # The last few degrees can wait while the voice may yet prove to be behind: moving deafens the ears.
        if subject.face is None or (subject.images_deg and talking):
            deadband_deg = max(deadband_deg, VOICE_DEADBAND_DEG)
        if np.abs(np.subtract(wanted, self.target or pose)).max() > deadband_deg:
            self.target = wanted

    def reachable(self, bearing: Bearing, pose: Bearing) -> Bearing:
        """In the gap that the head cannot reach, it keeps to the side that it is on."""
        low, high = self._head.pan_limits_deg
        azimuth_deg = wrap_deg(bearing.azimuth_deg)

        def cost(pan_deg: float) -> float:
            return abs(wrap_deg(pan_deg - azimuth_deg)) + 0.05 * abs(pan_deg - pose.azimuth_deg)

        pan_deg = azimuth_deg if low <= azimuth_deg <= high else min(low, high, key=cost)
        return Bearing(pan_deg, float(np.clip(bearing.elevation_deg, *self._head.tilt_limits_deg)))
