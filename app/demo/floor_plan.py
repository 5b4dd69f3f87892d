"""The room from above, below the faces: who truly stands where, and what the camera covers."""

import math

import cv2

from lookwho.core.geometry import Bearing, Box
from lookwho.core.messages.arrays import Image
from lookwho.core.sight.picture import Picture
from lookwho.hardware.room.scenario import Scenario
from lookwho.outputs.drawing import DARK, LIT, QUIET

SIZE = (250, 170)
MARGIN = 12
ROBOT = (MARGIN + SIZE[0] // 2, MARGIN + SIZE[1] - 24)
PIXELS_PER_M = 56
CONE = (90, 80, 70)
FONT = cv2.FONT_HERSHEY_SIMPLEX


class WithPlan:
    """A picture for the video, which is only ever taken whole."""

    def __init__(self, picture: Picture, scenario: Scenario, time_s: float, pose: Bearing) -> None:
        self.size = picture.size
        self._picture, self._scenario, self._time_s, self._pose = picture, scenario, time_s, pose

    def cut(self, box: Box, size: tuple[int, int], *, colour: bool) -> Image:
        pixels = self._picture.cut(box, size, colour=colour)
        left = (size[0] - SIZE[0]) // 2 - MARGIN
        plan = pixels[-2 * MARGIN - SIZE[1] : -MARGIN, left : left + MARGIN + SIZE[0]]
        plan[MARGIN:, MARGIN:] = DARK
        axis_deg, half_deg = -90 - self._pose.azimuth_deg, self._scenario.lens.horizontal_fov_deg / 2
        reach = (2 * PIXELS_PER_M,) * 2
        cv2.ellipse(plan, ROBOT, reach, axis_deg, -half_deg, half_deg, CONE, cv2.FILLED, cv2.LINE_AA)
        cv2.circle(plan, ROBOT, 6, QUIET, 2, cv2.LINE_AA)
        cv2.putText(plan, "the true room", (MARGIN + 8, MARGIN + 18), FONT, 0.45, QUIET, 1, cv2.LINE_AA)
        for person in self._scenario.people:
            if person.present(self._time_s, self._time_s):
                spot, speaks = person.spot(self._time_s), person.speaking(self._time_s)
                angle, radius = math.radians(spot.azimuth_deg), min(spot.distance_m, 2.1) * PIXELS_PER_M
                x, y = round(ROBOT[0] - radius * math.sin(angle)), round(ROBOT[1] - radius * math.cos(angle))
                cv2.circle(
                    plan, (x, y), 8 if speaks else 5, LIT if speaks else QUIET, cv2.FILLED, cv2.LINE_AA
                )
                if person.name.isascii():  # the font has no other letters
                    name = person.name[:8]
                    cv2.putText(plan, name, (x - 4 * len(name), y - 12), FONT, 0.45, QUIET, 1, cv2.LINE_AA)
        return pixels
