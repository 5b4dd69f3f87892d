"""The stage that owns one face at a time: where it is, whether its lips speak, and what it looks like."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import EVENT_FRAME
from lookwho.core.messages.setup import Setup
from lookwho.core.messages.sight import Crops, FaceReport
from lookwho.core.parts import FaceEmbedder, Inputs, LipReader
from lookwho.core.sight.crops import LastFrame, inside
from lookwho.core.sight.flow import Flow, Moved
from lookwho.core.sight.follower import KEEP_SCORE, Follower, Redetector, Sighting
from lookwho.core.sight.identity import Identity, Match

COAST_TICKS = 5  # how long a face that the follower misses is carried by its look alone
COAST_LIKENESS = 0.85
ABRUPT_LIKENESS = 0.8


class Parts(NamedTuple):
    """What an engine puts in a tracker. Follower and lip reader are made anew for each face."""

    follower: Callable[[], Follower]
    lip_reader: Callable[[], LipReader]
    embedder: FaceEmbedder
    match: Match | None = None  # without it every cut ends a track
    always_read: bool = False  # for a lip reader too cheap to be worth sparing


class Tracker:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._track: _Track | None = None
        parts.follower(), parts.lip_reader()  # loads their models before a face waits for them

    def step(self, inputs: Inputs) -> list[FaceReport]:
        reports = []
        for crops in inputs.all(Crops):
            if self._track is None or self._track.face != crops.face:
                self._track = _Track(crops.face, self._parts)
            reports.append(self._track.report(crops))
        return reports


def neural_tracker(setup: Setup) -> Tracker:
    from lookwho.core.sight.lips.choice import lip_reader
    from lookwho.core.sight.sface import SFace
    from lookwho.core.sight.yunet import YuNet

    detector, embedder = YuNet(setup, KEEP_SCORE), SFace(setup)
    embedder.load()
    return Tracker(Parts(lambda: Redetector(detector), lambda: lip_reader(setup), embedder, embedder.match))


class _Track:
    def __init__(self, face: int, parts: Parts) -> None:
        self.face = face
        self._follower, self._reader = parts.follower(), parts.lip_reader()
        self._identity = Identity(parts.embedder, parts.match, face)
        self._always_read = parts.always_read
        self._flow = Flow()
        self._box: Box | None = None
        self._yaw_deg: float | None = None  # when it was last seen
        self._tick = -1
        self._credit = 0  # ticks for which it may still be carried unseen
        self._doubted = False  # the face may have become another's since its last embedding

    def report(self, crops: Crops) -> FaceReport:
        if self._identity.ended:
            return FaceReport(crops.tick, self.face, None)
        last = self._box if crops.tick == self._tick + 1 else None
        if last is None:
            self._flow = Flow()
        moved = self._flow(crops, last or crops.expected)
        held = last is not None and not crops.cut
        seen = self._follower(LastFrame(crops), moved.boxes[-1], held=held)
        if seen and _is_neighbour(seen.box, crops, moved, held=held):
            seen = None
        self._doubted |= not held or moved.likeness < ABRUPT_LIKENESS
        self._credit = min(self._credit + 1, COAST_TICKS + 1) if seen else max(self._credit - 1, 0)
        boxes = _corrected(moved, seen.box, smooth=held) if seen else moved.boxes
        coasts = held and self._credit > 0 and moved.likeness > COAST_LIKENESS
        in_frame = all(0 <= at < end for at, end in zip(boxes[-1].centre, crops.size, strict=True))
        embedding = self._embed(crops, seen) if seen and in_frame else None
        found = (seen or coasts) and in_frame and not self._identity.ended
        self._identity.ended |= crops.cut and not found
        self._box, self._tick = boxes[-1] if found else None, crops.tick
        local = [inside(*frame) for frame in zip(boxes, crops.windows, crops.grey, strict=True)]
        self._reader.watch(list(crops.grey), local, crops.lips_sound)
        if not found:
            return FaceReport(crops.tick, self.face, None)
        self._yaw_deg = seen.yaw_deg if seen else self._yaw_deg
        quality = seen.quality if seen and embedding is not None else 0.0
        lips = self._reader.read() if crops.read or self._always_read else None
        return FaceReport(
            crops.tick,
            self.face,
            self._box,
            moved.motion,
            lips,
            embedding,
            quality,
            boxes[EVENT_FRAME],
            None if lips is None else self._reader.articulation,
            self._yaw_deg,
        )

    def _embed(self, crops: Crops, seen: Sighting) -> Floats | None:
        due = self._identity.wants(crops.tick, seen.quality, asked=crops.identify, doubted=self._doubted)
        if not ((due and not crops.hurry) or crops.cut):
            return None
        embedding = self._identity.embed(crops.tick, LastFrame(crops), seen, after_cut=crops.cut)
        self._doubted = False
        return embedding


def _is_neighbour(seen: Box, crops: Crops, moved: Moved, *, held: bool) -> bool:
    """A hidden face's follower is apt to take the face beside it, or the one that hides it."""
    if crops.cut or (held and moved.likeness > ABRUPT_LIKENESS and seen.overlap(moved.boxes[-1]) > 0.6):
        return False
    return any(seen.overlap(other) > max(seen.overlap(crops.expected), 0.3) for other in crops.neighbours)


def _corrected(moved: Moved, seen: Box, *, smooth: bool) -> list[Box]:
    """Flow is smooth but drifts, and a follower jitters: ease the one towards the other over the block."""
    error = np.subtract(seen, moved.boxes[-1])
    if smooth:
        gain = min(1.0, 0.25 + 2 * float(np.abs(error).max()) / seen.side)
        error = np.outer(np.arange(1, len(moved.boxes) + 1) / len(moved.boxes) * gain, error)
    return [Box(*box) for box in (np.array(moved.boxes) + error).tolist()]
