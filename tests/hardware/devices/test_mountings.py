import numpy as np
import pytest
from msgspec.structs import replace

from lookwho.configs.rig import Camera, Microphones, Rig
from lookwho.core.geometry import Bearing
from lookwho.core.pipeline.local import Pipeline
from lookwho.hardware.room.scenario import Scenario, SoundSource, Spot, Take, Walls, standing
from lookwho.hardware.room.simulator import Room, held
from lookwho.hardware.room.talkers import read_talkers

SQUARE = ((0.05, 0.05), (0.05, -0.05), (-0.05, 0.05), (-0.05, -0.05))


@pytest.fixture(scope="module")
def talker(data):
    return read_talkers(data / "talkers")[0]


@pytest.mark.parametrize("mount", ["head", "base"])
def test_with_the_head_turned_away_a_voice_keeps_its_bearing_on_either_mounting(setup, talker, mount):
    rig = Rig(Camera(horizontal_fov_deg=80), Microphones(SQUARE, mount))
    phrase = max(talker.phrases, key=lambda phrase: phrase.end_s - phrase.start_s)
    person = SoundSource(talker, (standing(Spot(30, 1.5)),), (Take(0.2, phrase),), sway_m=0)
    room = Room(Scenario(3, (person,), rig=rig, walls=Walls(rt60_s=0), snr_db=30))
    pipeline, bearings = Pipeline(replace(setup, rig=rig)), []
    for tick in range(14):
        poses = held(tick, Bearing(-50))
        if verdict := pipeline.step([room.sound(poses), room.frames(poses), poses]):
            bearings += [one.azimuth_deg for one in verdict.event.speakers if one.azimuth_deg is not None]
    assert bearings and np.median(bearings) == pytest.approx(30, abs=5)
