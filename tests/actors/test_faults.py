"""One live run on real Ray, to which one thing after another is done."""

import os
import signal
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from lookwho.actors.run import LiveRun
from lookwho.configs.live import LiveSettings
from lookwho.core.errors import Failure
from lookwho.core.geometry import Bearing
from lookwho.core.messages.inputs import Poses
from lookwho.hardware.devices.source import Sources
from tests.actors.parts import Head, Loop, Still

# Deadlines long enough for a slow machine to pass.
LIVE = LiveSettings(
    deadline_s=2, sound_deadline_s=3, hang_s=3, restarts_per_minute=3, max_trackers=2, faces_per_tracker=2
)
POSES = []


@pytest.fixture(scope="module")
def curtains(tmp_path_factory):
    return tmp_path_factory.mktemp("curtains")


@pytest.fixture(scope="module")
def run(scene_setup, data, curtains):
    pair = str(data / "scenes/pair.mkv")
    setup = replace(scene_setup, settings=replace(scene_setup.settings, live=LIVE))
    sources = Sources(Loop(pair), Still(pair, str(curtains)), Head())
    before = set(psutil.Process().children(recursive=True))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        with LiveRun(setup, sources, watch=[Poses], tap=POSES.append) as run:
            yield run
            started = set(psutil.Process().children(recursive=True)) - before
    _, alive = psutil.wait_procs(started, timeout=2)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def until(run, condition):
    return next(verdict.event for verdict in run if condition(verdict.event))


def all_named(event):
    return len(event.faces) == 2 and all(face.person for face in event.faces)


def names(event):
    """From left to right."""
    return [face.person for face in sorted(event.faces, key=lambda face: face.box[0])]


def strike(run, signals):
    """Returns once each actor has a warm successor."""
    until(run, lambda _: all(health.ready for health in run.health().values()))
    before = run.health()
    for name, number in signals.items():
        os.kill(before[name].pid, number)

    def replaced(name):
        now = run.health()[name]
        return now.restarts > before[name].restarts and now.rate_hz > 0

    return before, until(run, lambda _: all(replaced(name) for name in signals))


def test_the_pool_grows_and_shares_out_the_faces(run):
    until(run, all_named)
    until(run, lambda _: sorted(h.faces for name, h in run.health().items() if "tracker" in name) == [1, 1])
    until(run, lambda _: all(one.rate_hz > 0 and one.latency_p95_s > 0 for one in run.health().values()))


def test_a_head_hears_verdicts_and_the_driver(run):
    assert run.send("head", Poses(0, (Bearing(0.02, 0),)))
    until(run, lambda _: POSES[-1].poses[0] == Bearing(0.02, 0.01))


def test_a_hung_fusion_is_replaced_and_keeps_the_names(run, curtains):
    """With the first guest out of view, a fusion that had forgotten would give the other their name."""
    both = names(until(run, all_named))
    curtain = curtains / ("left" if both == sorted(both) else "right")
    curtain.touch()
    alone = until(run, lambda event: names(event) == [max(both)])
    until(run, lambda event: event.t > alone.t + 1)
    struck, back = strike(run, {"fusion": signal.SIGSTOP, "voice": signal.SIGSTOP})
    assert names(until(run, lambda event: event.t > back.t and any(names(event)))) == [max(both)]
    assert not psutil.pid_exists(struck["fusion"].pid)
    curtain.unlink()


def test_events_go_on_while_every_other_actor_is_killed(run):
    before, lost = until(run, all_named), run.figures()
    others = ["microphone", "camera", "localiser", "finder", "tracker-1", "head"]
    _, back = strike(run, dict.fromkeys(others, signal.SIGKILL))
    after = until(run, lambda event: event.t > back.t and all_named(event))
    assert names(after) == names(before)
    assert min(face.id for face in after.faces) > max(face.id for face in before.faces)
    assert run.figures().dropped_frames > lost.dropped_frames
    assert run.figures().dropped_audio_s > lost.dropped_audio_s


def test_restarts_are_bounded(run):
    with pytest.raises(Failure, match=r"the fusion actor died, after \d+ restarts"):
        while True:
            strike(run, {"fusion": signal.SIGKILL})
