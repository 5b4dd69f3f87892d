import contextlib
import socket

import psutil
import pytest

from lookwho.actors.cluster import RaySession
from lookwho.actors.node import private_node
from lookwho.actors.run import LiveRun
from lookwho.core.errors import BadInput
from lookwho.core.messages.codec import decode, encode
from lookwho.core.messages.fusion import Verdict
from lookwho.core.pipeline.local import Pipeline
from lookwho.core.timeline.timeline import Timeline
from lookwho.hardware.devices.choice import sources_for
from lookwho.hardware.media.recording import Recording


def test_a_lossless_run_over_two_nodes_gives_the_events_of_replay(scene_setup, clip, tmp_path):
    with contextlib.ExitStack() as stack:
        address = stack.enter_context(private_node(1))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", str(tmp_path))
            stack.enter_context(private_node(2, join=address))
        with LiveRun(scene_setup, sources_for(scene_setup.rig, clip), address=address, lossless=True) as run:
            verdicts = list(run)
            nodes = {name: psutil.Process(health.pid).ppid() for name, health in run.health().items()}

    pipeline = Pipeline(scene_setup)
    expected = [pipeline.step(block) for block in Recording(clip, scene_setup.rig.microphones).blocks()][1:]
    assert verdicts == decode(encode(expected), list[Verdict])
    timeline = Timeline()
    for news in [*expected, pipeline.finish()]:
        timeline.apply(news)
    assert run.timeline.final and run.timeline.segments() == timeline.segments()
    assert any(verdict.event.speakers for verdict in verdicts) and len(verdicts[-1].event.faces) == 5
    assert [name for name in nodes if nodes[name] != nodes["camera"]] == ["finder", "tracker-1", "tracker-2"]
    assert list((tmp_path / "lookwho/carried").glob("*/*yunet*"))


def test_a_wrong_address_is_refused_at_once():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in ("127.0.0.1", f"127.0.0.1:{closed.getsockname()[1]}"):
            with pytest.raises(BadInput, match=r"127\.0\.0\.1"), RaySession(address):
                pass
