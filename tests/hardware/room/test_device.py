import itertools
import time

import numpy as np

from lookwho.actors.protocol import PackedSource
from lookwho.core.geometry import Bearing, Box
from lookwho.core.messages.setup import Setup
from lookwho.hardware.devices.source import DeviceContext, Source
from lookwho.hardware.room.device import room_sources
from lookwho.hardware.room.simulator import Room, held
from lookwho.hardware.room.variety import SceneMaterial, varied_scenario


def opened(source):
    return PackedSource.of(source).unpack().open(Setup(), again=False)


def test_the_microphone_follows_the_head_and_holds_its_pose_when_it_falls_silent(cast):
    scenario = varied_scenario(SceneMaterial(cast), 8, seed=0)
    context = DeviceContext(time.monotonic() - 100, first_tick=10)
    context.inbox.extend([held(9, Bearing(5)), held(10, Bearing(20)), held(11, Bearing(40))])
    blocks = itertools.islice(opened(room_sources(scenario, head=Source()).sound).blocks(context), 3)
    for sound, (tick, pan_deg) in zip(blocks, [(10, 20), (11, 40), (12, 40)], strict=True):
        assert np.array_equal(sound.samples, Room(scenario).sound(held(tick, Bearing(pan_deg))).samples)


def test_without_a_head_the_camera_looks_ahead_until_the_scenario_ends(cast):
    scenario = varied_scenario(SceneMaterial(cast), 2, seed=0)
    blocks = list(opened(room_sources(scenario).picture).blocks(DeviceContext(time.monotonic())))
    assert [frames.tick for frames in blocks] == list(range(11))
    given, drawn = (
        frames.pictures[0].cut(Box(0, 0, 1280, 720), (320, 180), colour=True)
        for frames in (blocks[8], Room(scenario).frames(held(8)))
    )
    assert np.array_equal(given, drawn)
