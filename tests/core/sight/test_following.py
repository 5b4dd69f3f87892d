"""Camera, finder and trackers together."""

import math
import random

import numpy as np
import pytest
from msgspec.structs import replace

from lookwho.configs import rig
from lookwho.configs.settings import Settings
from lookwho.configs.sight import Sight
from lookwho.core.geometry import Bearing, Box, Lens
from lookwho.core.messages.clock import frame_times_s
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.inputs import Frames, Poses
from lookwho.core.messages.sight import Crops, Detection, Detections
from lookwho.core.parts import Inputs
from lookwho.core.sight.camera import CameraStage


@pytest.fixture
def watch(watch):
    """In silence, so that no lips are read."""

    def run(scene, ticks, extra=lambda tick: [], **options):
        return watch(scene, ticks, extra=lambda tick: [Hearing(tick, np.zeros(5)), *extra(tick)], **options)

    return run


def ids(log):
    return {face for tick in log for face in tick.boxes}


def test_a_face_is_reported_within_two_ticks_and_vanishes_at_once(paint, watch):
    there, empty = paint(("ann", 200, 130)), paint()
    log = watch(lambda t: there if 1 <= t < 3 else empty, 26)
    assert [n for n, tick in enumerate(log) if tick.boxes] == list(range(7, 15))
    assert math.dist(log[7].boxes[1].centre, (200, 130)) < 10
    assert log[7].reports[0].embedding.shape == (128,)
    assert log[-1].view.faces == ()


def test_a_still_picture_is_seldom_searched_and_a_face_seldom_embedded(paint, watch):
    picture = paint(("ann", 200, 130))
    log = watch(lambda t: picture, 40)
    assert sum(tick.glance.image is not None for tick in log) <= 6
    assert 3 <= sum(report.embedding is not None for tick in log for report in tick.reports) <= 4


def test_fusion_can_ask_for_embeddings(paint, watch):
    picture = paint(("ann", 200, 130))
    log = watch(lambda t: picture, 16, identify=(1,))
    assert sum(report.embedding is not None for tick in log for report in tick.reports) == 5


def test_a_walker_keeps_one_id(paint, watch):
    log = watch(lambda t: paint(("bob", 40 + 150 * t, 130)), 13)
    assert ids(log) == {1}
    for tick in range(2, 13):
        assert log[tick].reports[0].box_at_t.centre[0] == pytest.approx(40 + 30 * tick, abs=8)


def test_a_face_hidden_for_a_moment_keeps_its_id(paint, watch):
    there, empty = paint(("ann", 200, 130)), paint()
    log = watch(lambda t: empty if 1 <= t < 1.8 else there, 14)
    assert not log[6].boxes
    assert ids(log) == set(log[-1].boxes) == {1}


def test_no_id_passes_to_someone_who_walks_in_front(paint, watch):
    log = watch(lambda t: paint(("ann", 240, 130), ("bob", 80 + 80 * t, 134)), 22)
    owner = {face: box.centre[0] > 200 for face, box in log[2].boxes.items()}
    assert {face: box.centre[0] < 280 for face, box in log[-1].boxes.items()} == owner


def test_after_a_cut_only_the_same_person_keeps_an_id(paint, watch):
    first, second = (
        paint(("ann", 120, 130), ("bob", 340, 130)),
        paint(("ann", 125, 130), ("cem", 340, 130), wall=200),
    )
    log = watch(lambda t: first if t < 1.2 else second, 10)
    ann, bob = sorted(log[5].boxes, key=lambda face: log[5].boxes[face].x)
    assert [n for n, tick in enumerate(log) if tick.view.cut] == [6]
    assert set(log[6].boxes) == {ann}
    assert len(log[8].boxes) == 2 and ann in log[8].boxes and bob not in log[8].boxes


def test_a_face_keeps_its_id_through_a_fast_turn_of_the_head(paint, watch, setup):
    lens = Lens((480, 270), 80)

    def pose(t):
        return Bearing(float(np.clip(140 * (t - 1), 0, 50)))

    log = watch(
        lambda t: paint(("ann", *lens.point(Bearing(25), pose(t)))),
        10,
        setup=replace(setup, rig=rig.Rig(rig.Camera(80))),
        extra=lambda tick: [Poses(tick, tuple(map(pose, frame_times_s(tick))))],
    )
    assert all(set(tick.boxes) == {1} for tick in log[2:])
    assert not any(tick.view.cut for tick in log)


def test_a_small_face_in_a_wide_shot_is_found(paint, watch):
    picture = paint(("ann", 1500, 400), size=(1920, 1080), side=84)
    (box,) = watch(lambda t: picture, 5)[-1].boxes.values()
    assert box.height < 42


def test_past_the_limit_the_rest_are_left_with_a_warning(paint, watch, setup, caplog):
    picture = paint(("ann", 100, 130), ("bob", 240, 130), ("cem", 380, 130))
    log = watch(lambda t: picture, 6, setup=replace(setup, settings=Settings(sight=Sight(max_faces=2))))
    assert len(ids(log)) == 2
    assert {crops.slot for crops in log[-1].crops} == {0, 1}
    assert caplog.text.count("more than 2 faces") == 1


def test_lost_messages_cost_no_id(paint, watch):
    picture, chance = paint(("ann", 200, 130)), random.Random(1)
    log = watch(lambda t: picture, 30, arrives=lambda message: message.tick < 1 or chance.random() > 0.25)
    assert ids(log) == {1}
    assert any(tick.view.size is None for tick in log)


def test_a_change_of_size_is_a_cut(paint, watch):
    small, large = paint(("ann", 200, 130)), paint(("ann", 400, 260), size=(960, 540), side=220)
    log = watch(lambda t: small if t < 1 else large, 8)
    assert log[5].view.cut
    (box,) = log[7].boxes.values()
    assert math.dist(box.centre, (400, 260)) < 20


def test_a_restarted_camera_gives_no_old_id(paint, setup):
    camera, pictures = CameraStage(setup), (paint(),) * 5
    for tick in (50, 51, 52):
        found = Detections(tick - 2, (Detection(Box(10, 10, 40, 50), 1),))
        sent = Inputs(tick, camera.step(Inputs(tick, [Frames(tick, pictures), found])))
    assert sent.one(Crops).face > 50 * setup.settings.sight.max_faces
