"""The checks against the simulated room, wired wrongly on purpose."""

import itertools
import os
import subprocess
import sys
import time
import tomllib

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from lookwho.configs.head import Head, Servo
from lookwho.configs.rig import Camera, Microphones, Rig
from lookwho.core.errors import BadInput
from lookwho.core.formats.rigs import read_rig, ready_rigs, rig_text
from lookwho.core.geometry import Box
from lookwho.core.messages.clock import FRAME_SAMPLES, TICK_S
from lookwho.doctor.examination import check_take
from lookwho.doctor.finding import amended
from lookwho.doctor.observation import observe
from lookwho.doctor.turning import check_head
from lookwho.hardware.cast import TALKERS_DIR
from lookwho.hardware.heads.emulators.choice import emulate
from lookwho.hardware.heads.guard import GuardedHead
from lookwho.hardware.room.conversation import Manner, converse
from lookwho.hardware.room.film import filming
from lookwho.hardware.room.scenario import STEREO_RIG, Scenario, SoundSource, Spot, standing
from lookwho.hardware.room.simulator import Room, held
from lookwho.hardware.room.talkers import read_talkers
from lookwho.loading import load_rig
from tests.hardware.devices.rigs import PASSWORD, NetworkCamera, SoundServer


def room_with(talker, rig=STEREO_RIG, azimuth_deg=22):
    people = converse([SoundSource(talker, (standing(Spot(azimuth_deg, 1.0)),))], 15, Manner(), seed=1)
    return Room(Scenario(15, people, rig=rig, frame_size=(640, 360)))


def sound_of(room):
    return np.hstack([room.sound(held(tick)).samples for tick in room.ticks])


@pytest.fixture(scope="module")
def talker(data):
    return read_talkers(data / "talkers")[1]


@pytest.fixture(scope="module")
def seen(talker, setup):
    room = room_with(talker)
    return observe(((room.sound(held(tick)), room.frames(held(tick))) for tick in room.ticks), setup)


def outcome(seen, rig=STEREO_RIG, pan_deg=0.0, **changes):
    """The findings that are not "ok", and the rig as corrected."""
    findings = list(check_take(seen._replace(**changes), rig, pan_deg))
    rig = next((one.rig for one in reversed(findings) if one.rig), rig)
    return [f"{one.state}: {one.text}" for one in findings if one.state != "ok"], rig


def test_a_sound_rig_is_left_alone(seen):
    assert len(list(check_take(seen, STEREO_RIG))) == 4
    assert outcome(seen) == ([], STEREO_RIG)


def test_swapped_channels_are_put_back(seen):
    (finding,), rig = outcome(seen, samples=seen.samples[::-1])
    assert "swapped" in finding and rig.microphones.channels == (1, 0)
    assert outcome(seen, rig, samples=seen.samples[::-1])[1].microphones.channels == (0, 1)


@pytest.mark.parametrize("name", [name for name in ready_rigs() if name.startswith("respeaker")])
def test_a_respeaker_that_lies_turned_round_is_put_right(seen, talker, name):
    rig = amended(read_rig(name), "camera", horizontal_fov_deg=80)
    samples = sound_of(room_with(talker, rig))
    assert outcome(seen, rig, samples=samples) == ([], rig)
    numbers = rig.microphones.channels or tuple(range(len(samples)))
    fixed = outcome(seen, rig, samples=np.roll(samples, 1, axis=0))[1]
    assert fixed.microphones.channels == (*numbers[1:], numbers[0])


def test_microphones_on_the_desk_are_judged_by_where_the_head_points(seen, talker):
    rig = amended(STEREO_RIG, "microphones", mount="base")
    assert outcome(seen, rig, -60, samples=sound_of(room_with(talker, rig, 22 - 60))) == ([], rig)


@pytest.mark.parametrize(
    ("mix", "said"), [([[1, 0], [0, 0]], "is silent"), ([[1, 0], [0.5, 0]], "is a copy")]
)
def test_a_useless_channel_is_named_and_left_out(seen, mix, said):
    (finding,), rig = outcome(seen, samples=np.array(mix) @ seen.samples)
    assert finding.startswith(f"fault: channel 1 {said}")
    assert (rig.microphones.channels, rig.microphones.positions_m) == ((0,), ())


def test_a_muted_microphone_is_a_fault_that_changes_nothing(seen):
    (finding,), rig = outcome(seen, samples=0 * seen.samples)
    assert "muted" in finding and rig == STEREO_RIG


@pytest.mark.parametrize("frames", [-20, 6, 25])
def test_an_offset_is_measured(seen, frames):
    late = {
        "samples": np.roll(seen.samples, frames * FRAME_SAMPLES, 1),
        "speech": np.roll(seen.speech, frames),
    }
    assert outcome(seen, **late)[1].microphones.delay_s == pytest.approx(frames * 0.04, abs=0.081)


def test_nothing_is_corrected_on_poor_evidence(seen):
    for changes in (
        {"motion": np.random.default_rng(0).permutation(seen.motion)},
        {"face": (320, 180)},
        {"speech": 0 * seen.speech},
    ):
        (finding,), rig = outcome(seen, **changes)
        assert finding.startswith("unknown") and rig == STEREO_RIG


@pytest.mark.parametrize("reverse_pan", [False, True])
def test_the_picture_tells_which_way_the_head_turns_and_how_wide_the_lens_is(reverse_pan):
    person = SoundSource(read_talkers(TALKERS_DIR)[0], (standing(Spot(3, 1.5)),), sway_m=0)
    room = Room(Scenario(5, (person,), frame_size=(640, 360)))

    def camera(unit):
        for tick in itertools.count():
            time.sleep(TICK_S / 4)
            yield room.frames(held(tick, unit.pose()))

    with emulate("dynamixel") as unit:
        rig = Rig(head=replace(unit.settings, reverse_pan=reverse_pan))
        with GuardedHead(rig.head) as head:
            pan, tilt = check_head(head, camera(unit), rig)
        assert np.abs(unit.pose()).max() < 1.5
    assert ("reversed" in pan.text) == reverse_pan and tilt.state == "ok"
    assert pan.rig.head == unit.settings
    assert pan.rig.camera.horizontal_fov_deg == pytest.approx(80, abs=5)


def test_the_command_checks_a_recording_with_no_models_and_keeps_an_existing_rig(lookwho, tmp_path):
    room = room_with(read_talkers(TALKERS_DIR)[0])
    with filming(tmp_path / "take.mkv", 2, (640, 360)) as film:
        film.add_sound(np.roll(sound_of(room)[::-1], 10 * FRAME_SAMPLES, 1))
        for picture in (one for tick in room.ticks for one in room.frames(held(tick)).pictures):
            film.add_frame(picture.cut(Box(0, 0, 640, 360), (640, 360), colour=True))
    (tmp_path / "rig.toml").write_text("# mine")
    done = lookwho("doctor", "--source", "take.mkv", "--rig", "paper", cwd=tmp_path)
    assert "missing" in done.stdout and "Wrote rig-2.toml" in done.stdout
    assert (tmp_path / "rig.toml").read_text() == "# mine"
    microphones = load_rig(tmp_path / "rig-2.toml").microphones
    assert microphones.channels == (1, 0) and microphones.delay_s == pytest.approx(0.4, abs=0.081)


def test_the_command_lists_and_opens_real_devices(program, tmp_path_factory, tmp_path):
    server = SoundServer(tmp_path_factory.mktemp("s"), program)
    short = "import lookwho.commands.cli as c, lookwho.doctor.examination as e; e.TAKE_S = 2; exit(c.main())"
    server.plug()
    try:
        with NetworkCamera() as camera:
            options = ["--microphone", "array", "--spacing", "0.1", "--camera", camera.url("picture")]
            options += ["--head", "ptu", "--port", str(tmp_path / "no-port")]
            command = [sys.executable, "-c", short, "doctor", *options]
            done = subprocess.run(
                command, cwd=tmp_path, env=os.environ | server.environment, capture_output=True, text=True
            )
    finally:
        server.unplug()
    assert done.returncode == 1, done.stderr
    for said in ("desk_spare", "160×120", "a signal of its own", "no-port"):
        assert said in done.stdout
    assert PASSWORD not in done.stdout + done.stderr
    assert load_rig(tmp_path / "rig.toml").microphones == Microphones(((0, 0.05), (0, -0.05)), device="array")
    assert (tmp_path / "rig.toml").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "options", [("--spacing", "20"), ("--head", "ptu"), ("--head", "visca", "--port", "x")]
)
def test_bad_options_are_refused_in_one_line(lookwho, options):
    assert lookwho("doctor", "--list", *options, status=2).stderr.count("\n") == 1


def test_ready_rigs_go_by_name_unless_a_file_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_rig("paper").head.driver == "ptu" and load_rig("Laptop").camera.mount == "base"
    (tmp_path / "paper").write_text("[camera]\ndevice = 3")
    assert load_rig("paper") == Rig(Camera(device=3))
    with pytest.raises(BadInput, match="respeaker-2mic"):
        load_rig("respeaker")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text(min_size=1), st.floats(-10, 10), st.sampled_from(sorted(ready_rigs())))
def test_a_written_rig_reads_back(text, delay_s, name):
    rig = amended(read_rig(name), "microphones", device=text, delay_s=delay_s)
    rig = replace(rig, head=Head("servo", text, servo=Servo('"{pan_us}"\r\n')))
    assert msgspec.convert(tomllib.loads(rig_text(rig)), Rig) == rig
