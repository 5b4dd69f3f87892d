"""Mouth motion, and whose lips are read."""

import numpy as np
import pytest

from lookwho.configs.sight import Sight
from lookwho.core.geometry import AZIMUTHS_DEG, Box
from lookwho.core.messages.clock import frame_times_s
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.sight import Crops
from lookwho.core.sight.crops import cut_region
from lookwho.core.sight.flow import Flow
from lookwho.core.sight.lip_scheduler import LipScheduler
from lookwho.core.sight.lips.choice import lips_sound
from lookwho.core.sight.picture import ArrayPicture
from lookwho.core.sight.yunet import YuNet

STIRRING, LIVELY = 0.006, 0.015  # in composed scenes 99% and 93% of speech moves the mouth more
SPEECH = np.ones(5, np.float32)


def mean_motion(scene, setup):
    box = YuNet(setup)(scene(frame_times_s(4)[-1]).pixels)[0].box
    flow, windows, motion = Flow(), (Box(*map(round, box.square(2.4))),) * 5, []
    for tick in range(4, 10):
        grey, colour = cut_region([scene(t) for t in frame_times_s(tick)], windows, box.side)
        moved = flow(Crops(tick, 0, 1, (480, 270), box, windows, grey, colour), box)
        box = moved.boxes[-1]
        motion.append(moved.motion)
    return np.mean(motion[1:])


@pytest.mark.parametrize(
    ("side", "light", "rate_hz"), [(90, 1, 25), (256, 1, 25), (160, 0.3, 25), (160, 1, 10), (160, 1, 15)]
)
def test_motion_is_alike_at_any_size_light_and_frame_rate(paint, setup, side, light, rate_hz):
    def scene(t):
        picture = paint(("bob", 200, 130), side=side, frame=round(int(t * rate_hz + 0.01) / rate_hz * 25))
        return ArrayPicture((picture.pixels * light).astype(np.uint8))

    usual = mean_motion(lambda t: paint(("bob", 200, 130), side=160, frame=round(t * 25)), setup)
    assert usual > LIVELY
    assert mean_motion(scene, setup) == pytest.approx(usual, rel=0.35)


def test_a_swaying_head_is_not_a_moving_mouth(paint, setup):
    def scene(t):
        return paint(("bob", 200 + 12 * np.sin(5 * t), 130 + 6 * np.cos(7 * t)), side=160)

    assert mean_motion(scene, setup) < STIRRING


def test_a_mouth_that_hardly_moves_is_read_too(paint, watch, setup):
    def scene(t):
        talker, listener = paint(("bob", 120, 130), frame=max(round(t * 25), 0)), paint(("ann", 360, 130))
        return ArrayPicture(np.hstack([talker.pixels[:, :240], listener.pixels[:, 240:]]))

    features, noise = lips_sound(setup), np.random.default_rng(0).normal(0, 0.1, 3200).astype(np.float32)
    log = watch(scene, 9, extra=lambda tick: [Hearing(tick, SPEECH, lips_sound=features(noise)[0])])
    read = {report.box.x < 240: report.lips is not None for report in log[-1].reports}
    assert read == {True: True, False: True}


def heard(azimuth_deg):
    return Hearing(0, SPEECH, np.where(np.abs(AZIMUTHS_DEG - azimuth_deg) < 8, 3.0, -2.0))


def test_nobody_is_read_in_silence_but_everybody_without_sound():
    faces = {1: None, 2: None}
    assert LipScheduler(Sight()).choose(0, Hearing(0, SPEECH * 0), faces, {1: 1}) == set()
    assert set(LipScheduler(Sight()).choose(0, Hearing(0), faces, {})) == {1, 2}
    assert set(LipScheduler(Sight(read_all_lips=True)).choose(0, Hearing(0, SPEECH * 0), faces, {})) == {1, 2}


def test_with_too_many_faces_the_speaker_and_the_voices_bearing_go_first():
    lip_scheduler, faces = LipScheduler(Sight(lips_per_tick=3)), {1: 20.0, 2: -20.0, 3: -35.0, 4: 0.0}
    read = [lip_scheduler.choose(tick, heard(20), faces, {3: 0.9}) for tick in range(12)]
    assert [sum(face in tick for tick in read) for face in faces] == [12, 6, 12, 6]


def test_a_face_is_read_at_once_when_the_direction_turns_to_it():
    lip_scheduler, faces = LipScheduler(Sight(lips_per_tick=1)), {1: 20.0, 2: -20.0, 3: 0.0}
    assert [lip_scheduler.choose(tick, heard(20), faces, {}) for tick in range(2)][-1] == {1}
    assert lip_scheduler.choose(2, heard(-20), faces, {}) == {2}


def test_in_a_crowd_without_direction_everyone_gets_a_turn():
    lip_scheduler, faces = LipScheduler(Sight()), dict.fromkeys(range(12))
    read = [lip_scheduler.choose(tick, Hearing(tick, SPEECH), faces, {7: 0.9}) for tick in range(4)]
    assert all(7 in tick and len(tick) == 4 for tick in read)
    assert set().union(*read) == set(faces)
