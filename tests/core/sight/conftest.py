"""Real talkers pasted on a wall, and the sight stages wired as fusion would wire them."""

from collections import defaultdict
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from lookwho.core.geometry import Box
from lookwho.core.messages.clock import frame_times_s
from lookwho.core.messages.codec import decode, encode
from lookwho.core.messages.fusion import Focus
from lookwho.core.messages.inputs import Frames
from lookwho.core.messages.sight import Crops, Glance, View
from lookwho.core.parts import Inputs
from lookwho.core.sight.camera import CameraStage
from lookwho.core.sight.finder import Finder
from lookwho.core.sight.picture import ArrayPicture
from lookwho.core.sight.tracker import neural_tracker
from lookwho.core.sight.yunet import YuNet
from lookwho.core.wiring import Wire
from lookwho.hardware.media.samples import read_pictures


@pytest.fixture(scope="session")
def clips(data):
    """Three seconds of each of three people, 256 x 256. They speak from about 0.8 s to 2 s."""
    files = {"ann": "s4/bbaf2a.mp4", "bob": "s1/bbbf7s.mp4", "cem": "s26/bwaq8s.mp4"}
    whole = Box(0, 0, 256, 256)
    return {
        name: [p.cut(whole, (256, 256), colour=True) for p, _ in read_pictures(data / "talkers" / file, 50)]
        for name, file in files.items()
    }


@pytest.fixture(scope="session")
def paint(clips):
    """`paint(("ann", x, y), ...)` is a picture with people centred there, the last in front."""

    def picture(*people, wall=90, size=(480, 270), side=110, frame=0):
        pixels = np.full((size[1], size[0], 3), wall, np.uint8)
        for name, x, y in people:
            head, scale = clips[name][frame][:, 48:208], side / 256
            place = np.array([[scale, 0, x - 80 * scale], [0, scale, y - 128 * scale]])
            cv2.warpAffine(head, place, size, pixels, borderMode=cv2.BORDER_TRANSPARENT)
        return ArrayPicture(pixels)

    return picture


@pytest.fixture
def watch(setup):
    """Runs sight on `scene(time_s)`. `extra(tick)` adds inputs, and `arrives(message)` can lose any."""

    def run(scene, ticks, setup=setup, extra=lambda tick: [], arrives=lambda message: True, identify=()):
        camera, finder = CameraStage(setup), Finder(YuNet(setup))
        trackers, due, log = defaultdict(lambda: neural_tracker(setup)), {}, []
        for tick in range(ticks):
            frames = Frames(tick, tuple(map(scene, frame_times_s(tick))))
            given = filter(arrives, [frames, *extra(tick), *due.pop(tick, [])])
            sent = Inputs(tick, [decode(encode(m), Wire) for m in camera.step(Inputs(tick, list(given)))])
            crops = list(filter(arrives, sent.all(Crops)))
            reports = [report for c in crops for report in trackers[c.slot].step(Inputs(tick, [c]))]
            assert [report.face for report in reports] == [c.face for c in crops]
            due[tick + 2] = [*finder.step(sent), Focus(tick, {r.face: r.box for r in reports}, {}, identify)]
            (view,), (glance,) = sent.all(View), sent.all(Glance)
            boxes = {report.face: report.box for report in reports if report.box}
            log.append(SimpleNamespace(view=view, glance=glance, crops=crops, reports=reports, boxes=boxes))
        return log

    return run
