import math
import random

import pytest

from lookwho.actors.deadline_queue import SOUND_BACKLOG_TICKS, DeadlineQueue
from lookwho.configs.live import LiveSettings
from lookwho.core.messages.clock import block_end_s
from lookwho.core.messages.fusion import Focus
from lookwho.core.messages.hearing import Hearing, Voice
from lookwho.core.messages.inputs import Frames, Sound
from lookwho.core.messages.sight import Crops, FaceReport, View

LIVE = LiveSettings()


def evidence(tick, faces=(1, 2)):
    return [
        Hearing(tick),
        Voice(tick),
        View(tick, (8, 8), faces),
        *(FaceReport(tick, f, None) for f in faces),
    ]


def wait_s(queue, tick, messages):
    """How long after the block's end the tick is closed."""
    for message in messages:
        queue.receive(message, block_end_s(tick))
    waited_s = max(queue.opens_s() - block_end_s(tick), 0)
    assert queue.open()[0].tick == tick
    return pytest.approx(waited_s)


@pytest.mark.parametrize("missing", range(5))
def test_a_dead_sender_costs_one_deadline_and_is_awaited_again_once_heard(missing):
    queue = DeadlineQueue("fusion", LIVE)
    deadline_s = LIVE.sound_deadline_s if missing == 0 else LIVE.deadline_s

    def without(tick):
        return [message for index, message in enumerate(evidence(tick)) if index != missing]

    assert wait_s(queue, 0, evidence(0)) == 0
    assert [wait_s(queue, tick, without(tick)) for tick in (1, 2, 3)] == [deadline_s, 0, 0]
    queue.receive(evidence(3)[missing], block_end_s(3))
    assert queue.dropped == 1
    assert wait_s(queue, 4, without(4)) == deadline_s


def test_fusion_keeps_ticking_when_nothing_comes():
    queue = DeadlineQueue("fusion", LIVE)
    assert [wait_s(queue, tick, []) for tick in range(3)] == [LIVE.sound_deadline_s] * 3


def test_the_wait_for_other_cues_runs_from_the_sound_however_late():
    queue = DeadlineQueue("fusion", LIVE)
    queue.receive(View(0), 0.2)
    queue.receive(Hearing(0), 1.0)
    assert queue.opens_s() == pytest.approx(1.0 + LIVE.deadline_s)


def test_sound_that_keeps_coming_is_never_given_up():
    queue = DeadlineQueue("fusion", LIVE)
    for tick in range(20):
        queue.receive(View(tick), block_end_s(tick))
    for tick in range(20):
        assert queue.opens_s() > tick + 1  # a localiser at a fifth of the speed
        queue.receive(Hearing(tick), tick + 1)
        assert queue.open()[0].one(Hearing)


def test_a_sender_that_has_passed_a_tick_is_not_awaited_for_it():
    queue = DeadlineQueue("fusion", LIVE)
    assert wait_s(queue, 0, [Hearing(0), Voice(0), View(1)]) == 0


def test_without_deadlines_any_order_gives_the_same_inputs():
    queue, messages = DeadlineQueue("fusion", None), evidence(0, (1, 2, 3))
    random.Random(0).shuffle(messages)
    for message in messages:
        assert queue.opens_s() == math.inf
        queue.receive(message, 99.0)
    assert queue.opens_s() == -math.inf
    assert [report.face for report in queue.open()[0].all(FaceReport)] == [1, 2, 3]


def test_a_stalled_camera_keeps_the_newest_frames_and_a_stalled_localiser_all_sound():
    camera, localiser = DeadlineQueue("camera", LIVE), DeadlineQueue("localiser", LIVE)
    for tick in range(50):
        camera.receive(Frames(tick, ()), 0)
        localiser.receive(Sound(tick, None), 0)
    assert camera.waiting() == [47, 48, 49] and camera.dropped == 47
    assert localiser.waiting() == list(range(50)) and localiser.dropped == 0


def test_a_tracker_that_is_behind_takes_the_newest_tick_but_keeps_a_burst():
    queue = DeadlineQueue("tracker", LIVE)
    for tick, now_s in enumerate([0.0, 0.2, 0.21]):
        queue.receive(Crops(tick, 0, 1, *[None] * 5), now_s)
    assert queue.waiting() == [1, 2] and queue.dropped == 1


def test_a_camera_without_frames_neither_steps_nor_hoards():
    queue = DeadlineQueue("camera", LIVE)
    for tick in range(1000):
        queue.receive(Hearing(tick), 0)
        queue.receive(Focus(tick, {}, {}), 0)
    assert queue.opens_s() == math.inf
    assert len(queue.waiting()) <= SOUND_BACKLOG_TICKS + 2
