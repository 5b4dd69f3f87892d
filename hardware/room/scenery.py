"""What the camera sees: portraits before a blurred wall. Only the part that is asked for gets drawn."""

import functools
import math

import cv2
import numpy as np

from lookwho.core.geometry import Bearing, Box
from lookwho.core.messages.arrays import Image
from lookwho.core.messages.clock import FRAME_S, frame_times_s
from lookwho.core.messages.inputs import Frames, Poses
from lookwho.core.sight.picture import cut
from lookwho.hardware.room.portraits import Placed, place_people, portrait
from lookwho.hardware.room.scenario import Scenario
from lookwho.hardware.room.talkers import PORTRAIT_PX

WALL_GRID = (24, 14)  # points of a frame at which the wall's colour is looked up

_RADIUS = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, 64)] * 2))
_OPACITY = np.clip((0.97 - _RADIUS) / 0.08, 0, 1).astype(np.float32)


class Scenery:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        rng = np.random.default_rng([scenario.seed, 2])
        patches = (rng.uniform(70, 170, (12, 24, 1)) + rng.uniform(-30, 30, (12, 24, 3))) * scenario.light
        self._panorama = np.clip(patches, 0, 255).astype(np.uint8)
        grain = rng.normal(0, 1 + 5 * max(1 - scenario.light, 0), (2 * PORTRAIT_PX, 2 * PORTRAIT_PX, 3))
        self._grain = np.rint(grain + 128).astype(np.uint8)
        self._grey_grain = _shown(self._grain, colour=False)
        lens = scenario.lens
        xs, ys = ((np.arange(n) + 0.5) * side / n for n, side in zip(WALL_GRID, lens.size, strict=True))
        self._bearings = np.array([[lens.bearing((x, y), Bearing()) for x in xs] for y in ys], np.float32)
        self._wall = functools.lru_cache(maxsize=8)(self._wall_in_view)
        self._backdrop = functools.lru_cache(maxsize=8)(self._wall_part)
        self._placed = functools.lru_cache(maxsize=16)(functools.partial(place_people, scenario))

    def render(self, poses: Poses) -> Frames:
        moments = zip(frame_times_s(poses.tick), poses.poses, strict=True)
        return Frames(poses.tick, tuple(RoomPicture(self, max(time_s, 0), pose) for time_s, pose in moments))

    def draw(self, time_s: float, pose: Bearing, box: Box, size: tuple[int, int], colour: bool) -> Image:
        on_head = self.scenario.rig.camera.mount == "head"
        canvas = self._backdrop(pose if on_head else Bearing(), box, size, colour).copy()
        for placed in self._placed(time_s, pose):
            self._paint(canvas, box, placed, time_s)
        return canvas

    def _paint(self, canvas: Image, box: Box, placed: Placed, time_s: float) -> None:
        square = placed.portrait
        step_x, step_y = box.width / canvas.shape[1], box.height / canvas.shape[0]
        left, right = _pixels((square.x - box.x) / step_x, square.width / step_x, canvas.shape[1])
        top, bottom = _pixels((square.y - box.y) / step_y, square.height / step_y, canvas.shape[0])
        size = right - left, bottom - top
        if min(size) <= 0:
            return
        x, y = box.x + left * step_x - square.x, box.y + top * step_y - square.y
        share = np.array([x, y, size[0] * step_x, size[1] * step_y]) / square.side
        shift = round(time_s / FRAME_S) * 89 + placed.person * 37
        colour = canvas.ndim == 3
        grain = (self._grain if colour else self._grey_grain)[shift % 251 :, shift % 241 :][
            :PORTRAIT_PX, :PORTRAIT_PX
        ]
        face = _shown(
            portrait(self.scenario.people[placed.person], time_s + self.scenario.sound_delay_s), colour
        )
        lit = cv2.addWeighted(face, self.scenario.light, grain, 1, -128)
        opacity = cut(_OPACITY, Box(*share * len(_OPACITY)), size)
        behind = canvas[top:bottom, left:right]
        behind[:] = cv2.blendLinear(cut(lit, Box(*share * PORTRAIT_PX), size), behind, opacity, 1 - opacity)

    def _wall_in_view(self, pose: Bearing) -> Image:
        # Shifting the bearings is exact for a pan and near enough for a tilt.
        bearings = self._bearings + np.array(pose, np.float32)
        patches = (180 - bearings) * (self._panorama.shape[1] / 360)
        return cv2.remap(
            self._panorama, patches[..., 0], patches[..., 1], cv2.INTER_CUBIC, None, cv2.BORDER_WRAP
        )

    def _wall_part(self, pose: Bearing, box: Box, size: tuple[int, int], colour: bool) -> Image:
        scale = np.tile(np.divide(WALL_GRID, self.scenario.frame_size), 2)
        return cut(_shown(self._wall(pose), colour), Box(*scale * box), size)


class RoomPicture:
    def __init__(self, scenery: Scenery, time_s: float, pose: Bearing) -> None:
        self.size = scenery.scenario.frame_size
        self._draw = functools.partial(scenery.draw, time_s, pose)

    def cut(self, box: Box, size: tuple[int, int], *, colour: bool) -> Image:
        step_x, step_y = box.width / size[0], box.height / size[1]
        left, right = _pixels(-box.x / step_x, self.size[0] / step_x, size[0])
        top, bottom = _pixels(-box.y / step_y, self.size[1] / step_y, size[1])
        if right <= left or bottom <= top:  # wholly outside the frame
            return np.zeros((size[1], size[0], 3) if colour else size[::-1], np.uint8)
        inside = Box(
            box.x + left * step_x, box.y + top * step_y, (right - left) * step_x, (bottom - top) * step_y
        )
        part = self._draw(inside, (right - left, bottom - top), colour)
        if part.shape[1::-1] != size:
            part = cv2.copyMakeBorder(
                part, top, size[1] - bottom, left, size[0] - right, cv2.BORDER_REPLICATE
            )
        return part


def _shown(image: Image, colour: bool) -> Image:
    return image if colour else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _pixels(start: float, length: float, count: int) -> tuple[int, int]:
    """The range of `count` pixels whose centres lie in a stretch."""
    return max(math.ceil(start - 0.5), 0), min(math.ceil(start + length - 0.5), count)
