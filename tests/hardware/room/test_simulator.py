from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookwho.configs.rig import Camera, Microphones, Rig
from lookwho.core.errors import BadInput
from lookwho.core.geometry import Bearing, Box
from lookwho.core.messages.inputs import Poses
from lookwho.core.sight.picture import ArrayPicture
from lookwho.core.sight.yunet import YuNet
from lookwho.hardware.room.portraits import visible_faces
from lookwho.hardware.room.scenario import Scenario, SoundSource, Spot, Take, Walls, standing
from lookwho.hardware.room.simulator import Room, held
from lookwho.hardware.room.talkers import read_samples

PAIR = ((0.0, 0.1), (0.0, -0.1))
WHOLE = Box(0, 0, 1280, 720)


def alone(talker, azimuth_deg=0, distance_m=1.5, audible=True, **changes):
    take = Take(0.4, talker.phrases[0], audible=audible)
    person = SoundSource(talker, (standing(Spot(azimuth_deg, distance_m)),), (take,), sway_m=0)
    return Scenario(4, (person,), **{"walls": Walls(rt60_s=0), "snr_db": 60} | changes)


def heard(scenario, pan_deg=0, ticks=range(3, 9)):
    room = Room(scenario)
    return np.hstack([room.sound(held(tick, Bearing(pan_deg))).samples for tick in ticks])


def azimuth_deg(samples):
    left, right = np.fft.rfft(samples * np.hanning(samples.shape[1]))
    cross = right * left.conj()
    lag = np.roll(np.fft.irfft(cross / abs(cross), 32 * samples.shape[1]), 400)[:800].argmax() - 400
    return np.degrees(np.arcsin(lag / 32 / 16000 * 343 / 0.2))


def level_db(samples):
    return 10 * np.log10(np.mean(samples**2))


@pytest.mark.parametrize(
    ("mount", "pan_deg", "expected_deg"),
    [("head", 0, 40), ("head", 65, -25), ("head", -170, -30), ("base", 65, 40)],
)
def test_sound_comes_from_the_speaker_as_the_microphones_are_turned(cast, mount, pan_deg, expected_deg):
    scenario = alone(cast[0], 40, rig=Rig(microphones=Microphones(PAIR, mount)))
    assert azimuth_deg(heard(scenario, pan_deg)) == pytest.approx(expected_deg, abs=1)


def test_without_walls_the_clip_arrives_whole_and_on_time(cast):
    travel = 100  # samples
    samples = heard(alone(cast[0], distance_m=343 * travel / 16000, rig=Rig()))[0]  # from 0.52 s
    phrase = cast[0].phrases[0]
    said = read_samples(phrase.path)[round((phrase.start_s + 0.12) * 16000) - travel :][: len(samples)]
    assert np.corrcoef(samples, said)[0, 1] > 0.999


def test_steady_noise_lies_at_the_ratio_asked_for(cast):
    scenario = alone(cast[0], walls=Walls(rt60_s=0.4), snr_db=15)
    assert level_db(heard(scenario)) - level_db(heard(scenario, ticks=range(25, 30))) == pytest.approx(
        15, abs=3
    )


def test_motors_are_heard_only_while_the_head_turns(cast):
    room = Room(alone(cast[0], audible=False, snr_db=30))
    turning = Poses(5, tuple(Bearing(4.0 * frame) for frame in range(5)))
    assert level_db(room.sound(turning).samples) - level_db(room.sound(held(5)).samples) == pytest.approx(
        20, abs=2
    )


def test_a_room_started_late_gives_the_same_block(cast):
    scenario = alone(cast[0], 30, walls=Walls(), snr_db=10)
    assert np.array_equal(heard(scenario)[:, -3200:], heard(scenario, ticks=[8]))


def test_silent_mouthing_moves_the_lips_and_makes_no_sound(cast):
    speaking, mouthing = alone(cast[0]), alone(cast[0], audible=False)
    resting = replace(speaking, people=(replace(speaking.people[0], takes=()),))
    mouths = [
        np.array(
            [p.cut(Box(620, 380, 40, 30), (40, 30), colour=False) for p in Room(s).frames(held(5)).pictures]
        )
        for s in (speaking, mouthing, resting)
    ]
    assert np.array_equal(mouths[0], mouths[1])
    assert mouths[1].std(axis=0).mean() > 3 * mouths[2].std(axis=0).mean()
    assert np.array_equal(heard(mouthing), heard(resting))


@pytest.mark.parametrize(
    ("mount", "pose", "seen"),
    [("head", Bearing(), 0), ("head", Bearing(120, 8), 1), ("base", Bearing(120), 0)],
)
def test_the_camera_sees_whom_it_points_at(cast, setup, mount, pose, seen):
    scenario = alone(cast[0], 135, rig=Rig(Camera(80, mount)))
    found = YuNet(setup)(Room(scenario).frames(held(1, pose)).pictures[0].cut(WHOLE, (640, 360), colour=True))
    assert len(found) == len(visible_faces(scenario, 0.12, pose)) == seen
    for face in found:
        centre = tuple(2 * at for at in face.box.centre)
        assert scenario.lens.bearing(centre, pose) == pytest.approx((135, 0), abs=1)


def test_any_cut_equals_that_of_the_whole_frame(cast):
    picture = Room(alone(cast[0], 38)).frames(held(5)).pictures[0]  # a face at the frame's edge
    whole = ArrayPicture(picture.cut(WHOLE, (1280, 720), colour=True))

    @settings(derandomize=True, deadline=None, max_examples=30)
    @given(st.floats(-60, 150), st.floats(200, 700), st.floats(100, 300), st.integers(48, 160), st.booleans())
    def check(x, y, side, side_px, colour):
        lazy, plain = (
            p.cut(Box(x, y, side, side), (side_px, side_px), colour=colour) for p in (picture, whole)
        )
        assert np.abs(lazy.astype(int) - plain).mean() < 4

    check()


def test_a_face_behind_another_is_not_visible(cast):
    people = tuple(
        SoundSource(talker, (standing(Spot(0, m)),)) for talker, m in zip(cast, (2, 1), strict=False)
    )
    assert list(visible_faces(Scenario(1, people), 0.5, Bearing())) == [cast[1].name]


def test_someone_outside_the_walls_is_refused(cast):
    with pytest.raises(BadInput, match="ada stands outside"):
        alone(cast[0], distance_m=9, walls=Walls())
