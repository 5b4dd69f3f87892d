"""The parts of the picture that hold a face, each with a lasting id and a tracker's slot."""

import itertools
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from lookwho.configs.sight import Sight
from lookwho.core.geometry import Bearing, Box
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import BLOCK_FRAMES, LAG_TICKS

LOST_TICKS = 6  # a face hidden for no longer than this keeps its id
UNHEARD_TICKS = 25  # live, neither tracker nor finder may answer
SAME_FACE_OVERLAP = 0.5
TWIN_TICKS = 2
WINDOW_FACES = (2.1, 1.8)  # width and height around a face that keeps still, in face heights
WIDE_WINDOW_FACES = (5.3, 2.7)  # someone walking by covers two face heights within the lag
CROWD_MARGIN = 1.5  # past the limit, a face takes the place of one this much smaller

# Where a box seen from one pose of the head lies from another.
Carry = Callable[[Box, Bearing, Bearing], Box]

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Region:
    face: int
    slot: int
    box: Box  # where the face was last seen, in the last frame of `tick`, from `pose`
    tick: int
    pose: Bearing
    followed: bool = False  # a tracker has seen it
    steady: bool = False  # it has been seen twice, so its speed is known
    misses: int = 0
    sought_from: int = 0  # the first tick whose window was cut with the finder's latest word
    twinned: int = 0  # for how many ticks its tracker has been on an older region's face
    speed: Floats = field(default_factory=lambda: np.zeros(2))  # pixels per tick, the head's turn aside

    @property
    def held(self) -> bool:
        return self.followed and not self.misses

    def expected(self, tick: float, pose: Bearing, carry: Carry) -> Box:
        x, y = (self.speed * min(tick - self.tick, LAG_TICKS + 1)).tolist()
        return carry(self.box.shifted(x, y), self.pose, pose)

    def windows(self, tick: int, poses: Sequence[Bearing], carry: Carry, *, cut: bool) -> tuple[Box, ...]:
        """Wider around a face that moves or is not held. On whole pixels, which are the cheapest to cut."""
        spans = np.array(WIDE_WINDOW_FACES)
        if self.held and self.steady and not cut:
            spans = np.minimum(WINDOW_FACES + 3 * np.abs(self.speed) / self.box.side, spans)
        width, height = (round(span * self.box.side) for span in spans.tolist())
        centres = [
            self.expected(tick + (frame + 1) / BLOCK_FRAMES - 1, pose, carry).centre
            for frame, pose in enumerate(poses)
        ]
        return tuple(Box(round(x - width / 2), round(y - height / 2), width, height) for x, y in centres)

    def move(self, box: Box, tick: int, pose: Bearing, carry: Carry) -> None:
        if tick > self.tick:
            shift = np.subtract(box.centre, carry(self.box, self.pose, pose).centre) / (tick - self.tick)
            # Only steady movement is projected: a nod turns back within the lag.
            speed = (self.speed + shift) / 2 if self.steady else shift
            self.speed, self.steady = speed * (np.abs(shift).max() > 0.04 * box.side), True
        self.box, self.tick, self.pose = box, tick, pose


@dataclass(frozen=True)
class Sent:
    """What the camera did in a tick, kept until the answers to it come."""

    tick: int
    pose: Bearing
    expected: dict[int, Box]  # by face
    cut: bool


class Regions:
    def __init__(self, settings: Sight, carry: Carry) -> None:
        self.all: list[Region] = []
        self._settings = settings
        self._ids = itertools.count(1)
        self._cut_tick = -1
        self._carry = carry
        self._warned = False

    def begin(self, tick: int) -> None:
        """Ids go on above any that a camera stage that died before `tick` can have given."""
        self._ids = itertools.count(tick * self._settings.max_faces + 1)

    def cut(self, tick: int) -> None:
        self._cut_tick = tick

    def follow(self, boxes: dict[int, Box | None], then: Sent) -> None:
        """Takes the trackers' answers. A face that they do not mention is not lost: its answer was late."""
        for region in list(self.all):
            if box := boxes.get(region.face):
                region.move(box, then.tick, then.pose, self._carry)
                region.followed, region.misses = True, 0
            elif region.face in boxes and (then.cut or then.tick >= region.sought_from):
                region.misses += 1
                if then.cut or region.misses > (LOST_TICKS if region.followed else 1):
                    self.all.remove(region)
        # When one face passes before another, the hidden one's tracker usually lets go by itself.
        seen = [region for region in self.all if boxes.get(region.face)]
        for index, region in enumerate(seen):
            twin = any(older.box.overlap(region.box) > SAME_FACE_OVERLAP for older in seen[:index])
            region.twinned = region.twinned + 1 if twin else 0
            if region.twinned > TWIN_TICKS:
                self.all.remove(region)

    def find(self, boxes: Sequence[Box], then: Sent) -> None:
        """Takes the finder's answer, after the trackers' for the same tick."""
        if then.tick < self._cut_tick:  # these faces are of the shot before
            return
        where = {region: region.expected(then.tick, then.pose, self._carry) for region in self.all}
        strays = []
        for box in sorted(boxes, key=lambda box: box.side, reverse=True):
            region = next((r for r in self.all if not r.misses and _covers(where[r], box)), None)
            if region is None:
                strays.append(box)
            elif region.tick < then.tick:
                region.move(box, then.tick, then.pose, self._carry)
        for box in strays:
            unseen = [r for r in self.all if r.tick < then.tick and _may_be(where[r], box)]
            region = min(unseen, key=lambda r: math.dist(where[r].centre, box.centre), default=None)
            if region is None:
                self._start(box, then)
            elif (
                region.misses
                and then.expected.get(region.face, where[region]).overlap(box) > SAME_FACE_OVERLAP
            ):
                self.all.remove(region)  # its tracker had this face before it and says that it is another
                self._start(box, then)
            else:  # it outran its window
                region.move(box, then.tick, then.pose, self._carry)
                region.sought_from = then.tick + LAG_TICKS

    def expire(self, tick: int) -> None:
        self.all = [region for region in self.all if tick - region.tick <= UNHEARD_TICKS]

    def _start(self, box: Box, then: Sent) -> None:
        if box.side < self._settings.min_face_px:
            return
        if len(self.all) >= self._settings.max_faces:
            least = min(self.all, key=lambda region: 0 if region.misses else region.box.side)
            if not least.misses and not self._warned:
                log.warning("more than %d faces are in view: following the largest", len(self.all))
                self._warned = True
            if not least.misses and box.side < CROWD_MARGIN * least.box.side:
                return
            self.all.remove(least)
        slot = min(set(range(self._settings.max_faces)) - {region.slot for region in self.all})
        self.all.append(Region(next(self._ids), slot, box, then.tick, then.pose))


def _covers(known: Box, found: Box) -> bool:
    (x, y), (found_x, found_y) = known.centre, found.centre
    return known.overlap(found) > 0.3 or (
        abs(x - found_x) < known.width / 2 and abs(y - found_y) < known.height / 2
    )


def _may_be(lost: Box, found: Box) -> bool:
    return math.dist(lost.centre, found.centre) < 3 * lost.side and 2 / 3 < found.side / lost.side < 1.5
