"""`lookwho live` in a process of its own, with none of Ray's settings given to it."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
import pytest

from lookwho import enrol
from lookwho.configs.rig import Camera, Rig
from lookwho.core.formats.rigs import rig_text
from lookwho.core.geometry import Box
from lookwho.hardware.cast import PEOPLE_DIR, TALKERS_DIR
from lookwho.hardware.heads.emulators.choice import emulate
from lookwho.hardware.media.samples import read_pictures, read_sound
from tests.hardware.devices.rigs import PASSWORD, NetworkCamera, SoundServer


@pytest.fixture
def temporary():
    with tempfile.TemporaryDirectory() as folder:  # short, since it holds sockets
        yield Path(folder)


@pytest.fixture
def environment(scene_setup, temporary, tmp_path):
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "ORT_"))}
    return plain | {"HOME": str(tmp_path), "TMPDIR": str(temporary), "LOOKWHO_MODELS": scene_setup.models_dir}


@contextlib.contextmanager
def live(environment, temporary, *args):
    """Gives the running command. Afterwards no process and no temporary file of it may stay."""
    command = [sys.executable, "-m", "lookwho", "live", "--json", *args]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with psutil.Popen(command, env=environment, text=True, start_new_session=True, **pipes) as process:
        try:
            assert all(process.stdout.readline() for _ in range(8)), process.stderr.read()
            family = process.children(recursive=True)
            yield process
        finally:
            with contextlib.suppress(psutil.Error):
                process.kill()
    give_up_s = time.monotonic() + 30  # well within the minute for which Ray's own agents would stay
    while (left := [*filter(lives, family), *temporary.glob("lookwho-*")]) and time.monotonic() < give_up_s:
        time.sleep(0.1)
    assert len(family) > 7 and not left


def lives(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_file_plays_to_its_end_and_nothing_leaves_the_machine(
    environment, clip, data, loopback_only, program, tmp_path
):
    trace = [program("strace"), "-f", "--seccomp-bpf", "-s256", "-o", tmp_path / "trace"]
    trace += ["-e", "trace=connect,bind,sendto,sendmmsg,execve"]
    command = [sys.executable, "-m", "lookwho", "live", "--source", clip, "--json", "--out", tmp_path]
    command += ["--rig", data / "scenes/rig.toml"]
    done = subprocess.run([*loopback_only, *trace, *command], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    assert done.stdout == (tmp_path / "five/events.jsonl").read_text()
    times = [json.loads(line)["t"] for line in done.stdout.splitlines()]
    assert times == sorted(set(times)) and 4 <= times[-1] <= 4.4
    summary = json.loads((tmp_path / "five/summary.json").read_text())
    assert summary["complete"] and summary["latency_p95_s"] >= 0.12
    assert {"dropped_frames", "dropped_audio_s", "picture_size"} <= summary.keys()

    assert json.loads((tmp_path / "five/timeline.json").read_text())["final"]

    calls = (tmp_path / "trace").read_text()
    assert "default_worker.py" in calls
    addresses = re.findall(r'sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"', calls)
    assert len(addresses) > 10
    assert {host for _, host in addresses} <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert "53" not in {port for port, _ in addresses}


def test_no_options_use_the_machines_microphone_and_ctrl_c_keeps_the_output(
    environment, temporary, program, tmp_path
):
    if list(Path("/dev").glob("video*")):
        pytest.skip("would open this machine's own camera")
    server = SoundServer(temporary, program)
    server.plug()
    try:
        with live(environment | server.environment, temporary, "--out", tmp_path / "out") as process:
            os.killpg(process.pid, signal.SIGINT)
            _, errors = process.communicate()
    finally:
        server.unplug()
    assert process.returncode == 130
    assert (
        "without the camera" in errors
        and "without the microphone" not in errors
        and "Traceback" not in errors
    )
    (folder,) = (tmp_path / "out").iterdir()
    assert re.fullmatch(r"[\d_-]+", folder.name) and (folder / "turns.rttm").exists()
    assert len((folder / "events.jsonl").read_text().splitlines()) >= 8
    assert json.loads((folder / "summary.json").read_text())["dropped_frames"] == 0
    assert json.loads((folder / "timeline.json").read_text())["final"]


def test_kill_9_leaves_readable_events_no_process_and_no_password(environment, temporary, tmp_path):
    with (
        NetworkCamera() as camera,
        live(environment, temporary, "--source", camera.url("both"), "--out", tmp_path / "out") as process,
    ):
        files = [path for path in (*temporary.rglob("*"), *tmp_path.rglob("*")) if path.is_file()]
        assert len(files) > 10 and not [path for path in files if PASSWORD.encode() in path.read_bytes()]
        process.kill()
        assert PASSWORD not in "".join(process.communicate())
    (events,) = tmp_path.glob("out/*/events.jsonl")
    assert len([json.loads(line) for line in events.read_text().splitlines()]) >= 8


def test_each_device_is_unplugged_and_taken_back_and_a_service_manager_ends_the_run(
    environment, temporary, program, data, tmp_path
):
    clip = sorted((data / "people/s1").glob("*.m*"))[0]
    enrol("Ada", clip, gallery=tmp_path / "g.db", models=environment["LOOKWHO_MODELS"])
    pictures = [one.cut(Box(0, 0, *one.size), one.size, colour=True) for one, _ in read_pictures(clip, 25)]
    server = SoundServer(temporary, program, read_sound(clip))
    with contextlib.ExitStack() as stack:
        camera, head = stack.enter_context(NetworkCamera(pictures)), stack.enter_context(emulate("dynamixel"))
        stack.callback(server.unplug)
        server.plug()
        rig = Rig(Camera(60, "base", camera.url("picture")), head=head.settings)
        (tmp_path / "rig.toml").write_text(rig_text(rig))
        options = ["--rig", tmp_path / "rig.toml", "--gallery", tmp_path / "g.db", "--out", tmp_path / "out"]
        process = stack.enter_context(live(environment | server.environment, temporary, *options))
        said = []
        threading.Thread(target=lambda: [said.append(line) for line in process.stderr], daemon=True).start()

        def until(words, condition):
            """Events keep coming until the run has said the words and one of them meets the condition."""
            events = map(json.loads, process.stdout)
            assert any(words in "".join(said) and condition(event) for event in events), said

        def ada(*, seen, heard):
            return lambda event: any(
                (one["person"], one["face"] is not None) == ("Ada", seen)
                and (not heard or one.get("cues", {}).get("voice") or not seen)
                for one in event["speakers"]
            )

        until("", ada(seen=True, heard=True))
        camera.plugged = False
        until("without the picture", ada(seen=False, heard=True))
        camera.plugged = True
        until("is back", ada(seen=True, heard=True))
        server.unplug()
        until("without the microphone", ada(seen=True, heard=False))
        server.plug()
        until("the microphone is back", ada(seen=True, heard=True))
        head.unplug()
        until("lost the head", ada(seen=True, heard=True))
        head.plug()
        until(f"{head.settings.port} is back", ada(seen=True, heard=True))
        process.terminate()
        assert process.wait() == 143
    assert sum("is back" in line for line in said) == 3 and PASSWORD not in "".join(said)
    (summary,) = (json.loads(path.read_text()) for path in tmp_path.glob("out/*/summary.json"))
    assert summary["complete"] and summary["dropped_audio_s"] > 0 and list(summary["talk_time_s"]) == ["Ada"]
    assert not any(actor["restarts"] for actor in summary["actors"].values())


def test_a_disk_that_fills_ends_the_run_with_a_clear_error_and_costs_no_enrolment(
    environment, small_disk, lookwho, data
):
    """Results, gallery and Ray's own files are all on it."""
    gallery, environment = small_disk.path / "g.db", environment | {"TMPDIR": str(small_disk.path)}
    lookwho("enroll", "ada", PEOPLE_DIR / "ada/0.mp4", "--gallery", gallery, env=environment)
    enrolled = gallery.read_bytes()
    options = ["--source", data / "scenes/pair.mkv", "--gallery", gallery, "--out", small_disk.path]
    with live(environment, small_disk.path, *options, "--no-dashboard") as process:
        small_disk.fill()
        _, errors = process.communicate()
    events = small_disk.path / "pair/events.jsonl"
    assert process.returncode == 1
    assert errors.endswith(f"cannot write {events}: No space left on device\n") and "Traceback" not in errors
    assert len([json.loads(line) for line in events.read_text().splitlines()]) >= 8

    small_disk.fill()
    again = lookwho(
        "enroll", "ben", PEOPLE_DIR / "ben/0.mp4", "--gallery", gallery, status=1, env=environment
    )
    assert "The gallery is whole" in again.stderr and gallery.read_bytes() == enrolled
    small_disk.fill(spare_bytes=20_000)
    assert "set TMPDIR" in lookwho("live", *options[:2], status=1, env=environment).stderr


def test_bad_input_is_refused_in_one_line(lookwho, environment, tmp_path):
    (notes := tmp_path / "notes.mp4").write_text("no film")
    assert lookwho("live", "--source", notes, status=2, env=environment).stderr.count("\n") == 1


def test_another_recordings_results_are_not_replaced(lookwho, environment, tmp_path):
    options = ["--out", tmp_path, "--engine", "classic"]
    lookwho("replay", TALKERS_DIR / "ada/5.mp4", *options, env=environment)
    before = (tmp_path / "5/events.jsonl").read_text()
    typed = "../ben/5.mp4"
    lookwho("live", "--source", typed, "--no-dashboard", *options, env=environment, cwd=TALKERS_DIR / "ada")
    assert (tmp_path / "5/events.jsonl").read_text() == before and (tmp_path / "5-2/summary.json").exists()
