from types import SimpleNamespace

import numpy as np
import pytest

from lookwho.actors import stage_loop as stage_job
from lookwho.actors.protocol import Plan
from lookwho.actors.report_buffer import ReportBuffer
from lookwho.core.geometry import Box
from lookwho.core.messages.setup import Setup
from lookwho.core.messages.sight import Crops, FaceReport
from lookwho.core.parts import Inputs

SPEAKER = 3


@pytest.fixture
def tracker(monkeypatch):
    """Steps six faces on a clock that only work moves; gives the faces reported and those read."""
    now, sent = SimpleNamespace(s=0.0, follow_s=0.0, lips_s=0.0), []

    class Costly:
        def step(self, inputs):
            crops = inputs.one(Crops)
            read = crops.read
            now.s += now.follow_s + now.lips_s * read
            return [FaceReport(crops.tick, crops.face, None, lips=np.zeros(5) if read else None)]

    monkeypatch.setattr(stage_job, "build_stage", lambda *_: Costly())
    monkeypatch.setattr(stage_job, "time", SimpleNamespace(monotonic=lambda: now.s))
    job = stage_job.TrackerLoop(Plan("tracker", Setup(), False, False, {}), ReportBuffer(), sent.extend)
    ticks, image = iter(range(100)), np.zeros((1, 1), np.uint8)

    def step(follow_s, lips_s):
        now.follow_s, now.lips_s, tick = follow_s, lips_s, next(ticks)
        sent.clear()
        region = ((8, 8), Box(0, 0, 1, 1), (), image, image)
        regions = [Crops(tick, n, n, *region, read=True, speaking=n == SPEAKER) for n in range(6)]
        last = job._step(Inputs(tick, regions), now.s)
        reports = [*sent, *last]
        return {one.face for one in reports}, {one.face for one in reports if one.lips is not None}

    return step


def test_overload_sheds_listeners_lips_in_turn_and_recovers(tracker):
    everyone = set(range(6))
    steps = [tracker(0.001, 0.07) for _ in range(5)]
    assert all(reported == everyone and SPEAKER in read and len(read) == 2 for reported, read in steps)
    assert set.union(*(read for _, read in steps)) == everyone
    assert tracker(0.001, 0.01) == (everyone, everyone)


def test_past_the_deadline_the_remaining_listeners_are_left_out(tracker):
    reported, read = tracker(0.125, 0.0)
    assert len(reported) == 3 and read == {SPEAKER}
