"""Real faces, from the tracker to the event."""

import cv2
import numpy as np
import pytest

from lookwho.core.activity.announce import Belief, announce
from lookwho.core.parts import Inputs
from lookwho.core.sight.picture import ArrayPicture


def faces_in(watch, picture):
    """From the picture's left."""
    reports = [report for report in watch(lambda _: picture, 5)[-1].reports if report.box]
    beliefs = [Belief(None, False, 0, False, report.face, report.box) for report in reports]
    return sorted(announce(Inputs(4, reports), beliefs)[0].event.faces, key=lambda face: face.box)


def test_someone_who_looks_into_the_camera_is_facing(watch, paint):
    (face,) = faces_in(watch, paint(("ann", 240, 135)))
    assert abs(face.yaw_deg) < 10 and face.facing > 0.9


@pytest.mark.parametrize("side", [-1, 1])
def test_a_turned_head_is_not_facing(watch, clips, side):
    """The turn is simulated: the middle of the face is drawn to one side, as on a cylinder.

    The face landmarker takes that for a turn of about 40 degrees.
    """
    y, x = np.mgrid[:256, :256].astype(np.float32)
    for _ in range(4):
        x -= side * 9 * np.cos(np.clip((x - 128) / 48, -1, 1) * np.pi / 2)
    (face,) = faces_in(watch, ArrayPicture(cv2.remap(clips["ann"][0], x, y, cv2.INTER_LINEAR)))
    assert side * face.yaw_deg > 25 and face.facing < 0.5
