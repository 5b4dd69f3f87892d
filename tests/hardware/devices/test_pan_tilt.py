"""The head's device on an emulated unit, and the robot's own voice, without Ray."""

import contextlib
import time

import numpy as np
import pytest
from msgspec.structs import replace

from lookwho.configs.rig import Camera, Microphones, Rig
from lookwho.core.errors import Failure
from lookwho.core.geometry import Bearing
from lookwho.core.messages.clock import frame_times_s
from lookwho.core.messages.fusion import Event, Face, Speaker, Verdict
from lookwho.core.messages.inputs import Poses, Sound
from lookwho.core.messages.orders import Steering, Talking
from lookwho.core.messages.setup import Setup
from lookwho.hardware.devices.choice import sources_for
from lookwho.hardware.devices.own_voice import OwnVoice
from lookwho.hardware.devices.source import DeviceContext
from lookwho.hardware.heads.emulators.choice import emulate


@contextlib.contextmanager
def pan_tilt(delay_s=0.0, **head):
    with emulate("dynamixel") as unit:
        rig = Rig(Camera(80), Microphones(delay_s=delay_s), replace(unit.settings, **head))
        device, context = (
            sources_for(rig).head.open(Setup(rig=rig), again=False),
            DeviceContext(time.monotonic()),
        )
        with contextlib.closing(device.blocks(context)) as blocks:
            yield unit, context, blocks


def until(context, blocks, pan_deg, speaker_deg=None):
    """The poses until the head is there, while someone in view speaks."""
    seen = []
    for poses in blocks:
        seen.append(poses)
        if abs(poses.poses[0].azimuth_deg - pan_deg) < 0.5:
            break
        if speaker_deg is not None:
            face = Face(1, (0, 0, 9, 9), "ada", True, 1.0, speaker_deg, 0.0)
            context.inbox.append(
                Verdict(poses.tick, Event(0, (Speaker("ada", True, 1, speaker_deg, 1),), (face,)))
            )
    return seen


def test_it_follows_a_speaker_obeys_orders_and_outlives_unplugging():
    with pan_tilt() as (unit, context, blocks):
        until(context, blocks, 25, speaker_deg=25)
        context.inbox.append(Steering(0, True, Bearing(-10)))
        unit.unplug()
        stuck = [next(blocks) for _ in range(4)]
        assert stuck[-1].poses[-1].azimuth_deg == pytest.approx(25, abs=1)
        unit.plug()
        until(context, blocks, -10, speaker_deg=25)
        context.inbox.append(Steering(0, False))
        until(context, blocks, 25, speaker_deg=25)


def test_poses_are_those_at_which_a_slow_camera_took_its_pictures():
    with pan_tilt(delay_s=-0.6, max_speed_deg_s=20) as (unit, context, blocks):
        context.inbox.append(Steering(0, True, Bearing(25)))
        errors_deg = [
            pose.azimuth_deg - unit.pose_at(context.origin_s + time_s - 0.6).azimuth_deg
            for poses in until(context, blocks, 25)
            for pose, time_s in zip(poses.poses, frame_times_s(poses.tick), strict=True)
            if 2 < pose.azimuth_deg < 23
        ]
    assert abs(np.median(errors_deg)) < 4  # the pose at arrival would be 12 degrees ahead


def test_the_head_stops_when_the_run_ends():
    with pan_tilt(max_speed_deg_s=5) as (unit, context, blocks):
        context.inbox.append(Steering(0, True, Bearing(140)))
        next(poses for poses in blocks if poses.poses[-1].azimuth_deg > 0.5)
        blocks.close()
        assert unit.unit.axes[0].target == pytest.approx(unit.pose().azimuth_deg, abs=3)


def test_a_head_must_answer_at_the_start_but_not_after_a_restart():
    with emulate("ptu") as unit:
        unit.unplug()
        setup = Setup(rig=Rig(head=unit.settings))
        with pytest.raises(Failure, match="port"):
            sources_for(setup.rig).head.open(setup, again=False)
        device = sources_for(setup.rig).head.open(setup, again=True)
        with contextlib.closing(device.blocks(DeviceContext(time.monotonic() - 1.5, 7))) as blocks:
            assert next(blocks) == Poses(7, ())


def test_the_robots_own_speech_is_marked_by_its_time_however_short():
    voice = OwnVoice()
    voice.calls.extend([Talking(2, True), Talking(4, False), Talking(8, True), Talking(8, False)])
    assert [tick for tick in range(12) if voice.mark(Sound(tick, None)).own_voice] == [2, 3, 4, 5, 8, 9]
