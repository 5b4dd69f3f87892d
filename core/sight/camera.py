"""The stage that alone holds whole frames, and hands out the parts of them that others need."""

import math
from collections import deque
from collections.abc import Sequence

from lookwho.core.geometry import Bearing, Box, Lens
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import BLOCK_FRAMES, LAG_TICKS
from lookwho.core.messages.fusion import Focus
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.inputs import Frames, Poses
from lookwho.core.messages.setup import Setup
from lookwho.core.messages.sight import Crops, Detections, Glance, View
from lookwho.core.parts import Inputs
from lookwho.core.sight.crops import cut_region
from lookwho.core.sight.lip_scheduler import LipScheduler
from lookwho.core.sight.photographer import Photographer
from lookwho.core.sight.picture import Picture
from lookwho.core.sight.regions import Regions, Sent
from lookwho.core.sight.search_scheduler import SearchScheduler

TURNING_DEG = 0.5  # in one tick


class CameraStage:
    def __init__(self, setup: Setup) -> None:
        self._settings, self._rig = setup.settings.sight, setup.rig
        self._regions = Regions(self._settings, self._carry)
        self._search = SearchScheduler(self._settings)
        self._lip_scheduler = LipScheduler(self._settings)
        self._photographer = Photographer()
        self._sent: deque[Sent] = deque(maxlen=LAG_TICKS)
        self._size: tuple[int, int] | None = None
        self._lens: Lens | None = None
        self._begun = False
        self._head = Bearing()
        self._speaking: dict[int, float] = {}

    def step(self, inputs: Inputs) -> list[Message]:
        tick, frames, given = inputs.tick, inputs.one(Frames), inputs.one(Poses)
        if not self._begun:
            self._begun = True
            self._regions.begin(tick)
        heads = given.poses if given else (self._head,) * BLOCK_FRAMES
        poses = heads if self._rig.camera.mount == "head" else (Bearing(),) * BLOCK_FRAMES
        self._head = heads[-1]
        self._take_answers(inputs)
        if frames is None or not frames.pictures:
            return [Glance(tick), View(tick)]
        # Frames from before a change of size are of no use with those after it.
        last = frames.pictures[-1]
        pictures = [picture if picture.size == last.size else last for picture in frames.pictures]
        resized = self._fit(last.size)
        turning = bool(self._sent) and math.dist(self._sent[-1].pose, poses[-1]) > TURNING_DEG
        cut = self._search.sees_cut(pictures, turning=turning) or resized
        if cut:
            self._regions.cut(tick)
        crops = self._crops(inputs, pictures, poses, cut)
        expected = {region.face: region.expected for region in crops}
        self._sent.append(Sent(tick, poses[-1], expected, cut))
        held = [expected[r.face] for r in self._regions.all if r.face in expected and not r.misses]
        lost = any(region.misses == 1 for region in self._regions.all)
        glance = self._search.glance(tick, last, held, cut=cut, lost=lost)
        photos = self._photographer.step(inputs, pictures, expected)
        return [View(tick, last.size, tuple(expected), cut), *crops, glance, *photos]

    def _take_answers(self, inputs: Inputs) -> None:
        focus, detections = inputs.one(Focus), inputs.one(Detections)
        then = next((sent for sent in self._sent if sent.tick == inputs.tick - LAG_TICKS), None)
        if focus:
            self._speaking = focus.speaking
        if then and focus:
            self._regions.follow(focus.boxes, then)
        if then and detections and detections.faces:
            self._regions.find([face.box for face in detections.faces], then)
        self._regions.expire(inputs.tick)

    def _fit(self, size: tuple[int, int]) -> bool:
        """Starts afresh for a picture of a new size. True if there was another before."""
        before, self._size = self._size, size
        if size != before:
            fov_deg = self._rig.camera.horizontal_fov_deg
            self._lens = Lens(size, fov_deg) if fov_deg else None
            self._search = SearchScheduler(self._settings)
            self._regions.all.clear()
            self._sent.clear()
        return before not in (None, size)

    def _crops(
        self, inputs: Inputs, pictures: list[Picture], poses: Sequence[Bearing], cut: bool
    ) -> list[Crops]:
        tick, hearing, focus = inputs.tick, inputs.one(Hearing), inputs.one(Focus)
        size, regions = pictures[-1].size, self._regions.all
        boxes = {region.face: region.expected(tick, poses[-1], self._carry) for region in regions}
        azimuths = {face: self._heard_at(box, poses[-1]) for face, box in boxes.items()}
        read = self._lip_scheduler.choose(tick, hearing, azimuths, self._speaking)
        crops = []
        for region in regions:
            box, windows = boxes[region.face], region.windows(tick, poses, self._carry, cut=cut)
            grey, colour = cut_region(pictures, windows, box.side)
            crops.append(
                Crops(
                    *(tick, region.slot, region.face, size, box, windows, grey, colour),
                    neighbours=tuple(boxes[r.face] for r in regions if r is not region and r.held),
                    lips_sound=hearing.lips_sound if hearing else None,
                    read=region.face in read,
                    speaking=self._speaking.get(region.face, 0.0),
                    identify=focus is not None and region.face in focus.identify,
                    cut=cut,
                )
            )
        return crops

    def _heard_at(self, box: Box, pose: Bearing) -> float | None:
        if self._lens is None:
            return None
        turned_deg = self._head.azimuth_deg if self._rig.microphones.mount == "head" else 0.0
        return self._lens.bearing(box.centre, pose).azimuth_deg - turned_deg

    def _carry(self, box: Box, seen_from: Bearing, pose: Bearing) -> Box:
        if self._lens is None or seen_from == pose:
            return box
        width, height = self._lens.size
        x, y = self._lens.point(self._lens.bearing(box.centre, seen_from), pose) or (-width, -height)
        x, y = min(max(x, -width), 2 * width), min(max(y, -height), 2 * height)
        return box._replace(x=x - box.width / 2, y=y - box.height / 2)
