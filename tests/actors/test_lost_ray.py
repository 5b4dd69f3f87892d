"""Ray's own servers are killed or signalled under a run."""

import contextlib
import subprocess
import sys
import tempfile
import threading
import time

import psutil
from msgspec.structs import replace

from lookwho.actors.node import private_node
from lookwho.actors.run import LiveRun
from lookwho.commands.cli import main
from lookwho.configs.live import LiveSettings
from lookwho.configs.settings import Settings
from lookwho.hardware.devices.choice import sources_for

SLOW_TO_STOP = """
import os, signal, time
from lookwho.actors.cluster import RaySession

signal.signal(signal.SIGTERM, lambda *_: time.sleep(3.5))
with RaySession() as session:
    os.killpg(0, signal.SIGTERM)
    assert session.probe()
"""


def kill(server):
    (process,) = (child for child in psutil.Process().children() if child.name() == server)
    process.kill()


def test_sigterm_to_every_process_leaves_the_program_time_to_stop_and_its_node_running():
    done = subprocess.run([sys.executable, "-c", SLOW_TO_STOP], capture_output=True, start_new_session=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_private_node_is_started_again_and_the_run_still_makes_its_last_pass(scene_setup, data, caplog):
    setup = replace(scene_setup, settings=Settings("classic", live=LiveSettings(hang_s=10, max_trackers=1)))
    with LiveRun(setup, sources_for(setup.rig, data / "scenes/pair.mkv")) as run:
        verdicts = iter(run)
        next(verdicts)
        kill("raylet")
        assert any(all(one.restarts and one.rate_hz for one in run.health().values()) for _ in verdicts)
    assert run.timeline.final and "the Ray node has stopped" in caplog.text


def test_a_lost_cluster_ends_a_replay_with_its_table_and_one_line(data, tmp_path, monkeypatch, capsys):
    def strike():
        while not list(tmp_path.glob("lookwho-*/job/out/*/events.jsonl")):
            time.sleep(0.02)
        kill("gcs_server")

    scenes = [str(data / f"scenes/{name}.mkv") for name in ("pair", "five")]
    with monkeypatch.context() as patch, contextlib.ExitStack() as stack:
        tempfile.gettempdir()  # this process keeps its own short one, for the node's sockets
        patch.setenv("TMPDIR", str(tmp_path))
        address = stack.enter_context(private_node(1))
        threading.Thread(target=strike, daemon=True).start()
        options = ["--out", str(tmp_path / "out"), "--address", address, "--engine", "classic"]
        assert main(["replay", *scenes, *options]) == 1
    printed = capsys.readouterr()
    assert printed.out.count(" left") == 2
    assert printed.err.count("\n") == 1 and f"the Ray cluster at {address} has stopped" in printed.err


def test_a_node_starts_in_a_program_that_has_converted_pictures_on_several_threads():
    code = (
        "import av; from lookwho.actors.node import private_node\n"
        "av.VideoFrame(1280, 720, 'yuv420p').reformat(format='bgr24', threads=2)\n"
        "with private_node(1) as address: print(address)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], timeout=60).startswith(b"127.0.0.1:")
