"""The room, an emulated head and the real actors together, and enrolment from the devices."""

import itertools
import json
import os
import signal
import subprocess
import sys

import av
import numpy as np
import pytest
from msgspec.structs import replace

import lookwho as api
from lookwho.actors.run import LiveRun
from lookwho.bench.robot import axes_of, figures, followed, gathered
from lookwho.configs.live import LiveSettings
from lookwho.configs.settings import Settings
from lookwho.core.errors import BadInput, Failure
from lookwho.core.formats.results import read_events
from lookwho.core.gallery.store import Gallery
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.inputs import Poses
from lookwho.core.messages.setup import Setup
from lookwho.demo.participants import participants_in
from lookwho.hardware.cast import TALKERS_DIR
from lookwho.hardware.devices.choice import sources_for
from lookwho.hardware.devices.pan_tilt import PanTilt
from lookwho.hardware.heads.emulators.choice import emulate
from lookwho.hardware.media.recording import Recording
from lookwho.hardware.room.conversation import Manner, converse
from lookwho.hardware.room.device import room_sources
from lookwho.hardware.room.scenario import Scenario, SoundSource, Spot, standing
from lookwho.hardware.room.talkers import read_talkers
from lookwho.people.live_enrolment import enrol_live
from tests.hardware.media.test_run_recording import VERSION_1

CLASSIC = Setup(Settings(engine="classic"))


def talking(count, seconds, azimuth_deg=0):
    talkers = enumerate(read_talkers(TALKERS_DIR)[:count])
    people = [SoundSource(one, (standing(Spot(azimuth_deg + 20 * index, 1.1)),)) for index, one in talkers]
    return Scenario(seconds, converse(people, seconds, Manner(), seed=0), frame_size=(640, 360))


def test_the_head_turns_obeys_survives_its_actor_and_is_recorded(tmp_path):
    scenario, heard = talking(1, 200, azimuth_deg=50), []
    patient = Settings(engine="classic", live=LiveSettings(hang_s=30))
    with emulate("ptu") as unit:
        setup = Setup(patient, replace(scenario.rig, head=unit.settings))
        run = LiveRun(setup, room_sources(scenario, PanTilt()), watch=(Hearing, Poses), tap=heard.append)
        run.record, run.robot_speaking = tmp_path / "recording.mkv", True

        def wait_for(condition):
            assert any(condition() for _ in run)

        with run:
            wait_for(
                lambda: (
                    sum(
                        isinstance(one, Hearing) and one.speech is not None and one.speech.max() > 0.5
                        for one in heard
                    )
                    > 6
                )
            )
            assert all(one.own_voice for one in heard if isinstance(one, Hearing))
            assert abs(unit.pose().azimuth_deg) < 0.5
            run.robot_speaking = False
            wait_for(lambda: run.pose and abs(run.pose.azimuth_deg - 50) < 10)
            first = max(one.tick for one in heard)
            os.kill(run.health()["head"].pid, signal.SIGKILL)
            run.point(-20, 5)
            wait_for(lambda: np.allclose(run.pose, (-20, 5), atol=0.2))
            assert run.manual and run.health()["head"].restarts == 1
            with pytest.raises(BadInput):
                run.point(float("nan"))
    recording = Recording(run.record)
    kept = list(zip(recording.sounds(), recording.poses(), strict=False))
    pans_deg = [poses.poses[-1].azimuth_deg for _, poses in kept]
    reported_deg = [one.poses[-1].azimuth_deg for one in heard if isinstance(one, Poses)]
    assert max(pans_deg) > 30 and not recording.warnings
    assert all(np.abs(np.subtract(reported_deg, pan_deg)).min() < 1e-4 for pan_deg in pans_deg)
    assert not [one for one in heard if isinstance(one, Poses) and one.tick > first and (0, 0) in one.poses]
    assert kept[3][0].own_voice and not kept[-2][0].own_voice


def test_a_recording_plays_live_with_its_poses_and_is_recorded_again(lookwho, tmp_path):
    common = ["--engine", "classic", "--out", tmp_path]
    assert "--out" in lookwho("live", "--record", status=2).stderr
    lookwho("live", "--source", VERSION_1, "--record", "--no-dashboard", *common)
    copy = tmp_path / "version-1/recording.mkv"
    lookwho("replay", copy, *common)
    replayed = list(read_events(tmp_path / "recording/events.jsonl"))
    assert np.median([face.azimuth_deg for event in replayed for face in event.faces]) == pytest.approx(
        40, abs=3
    )
    rig = json.loads((tmp_path / "recording/summary.json").read_text())["rig"]
    assert rig["camera"]["horizontal_fov_deg"] == 80
    first, second = (
        np.hstack([s.samples for s in itertools.islice(Recording(p).sounds(), 10)]) for p in (VERSION_1, copy)
    )
    assert np.array_equal(first, second)


def test_a_file_never_moves_the_head():
    with pytest.raises(Failure, match="no head"):
        api.Live(VERSION_1, rig="paper", engine="classic").point(10)
    assert sources_for(api.loading.load_rig("paper"), "rtsp://127.0.0.1/camera").head == PanTilt()


def test_the_demo_needs_no_models_and_leaves_the_users_gallery_alone(tmp_path):
    folders = {name: str(tmp_path / name) for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME")}
    command = [sys.executable, "-m", "lookwho", "demo", "--seconds", "6"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | folders, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "classic engine" in done.stderr and "Downloading" not in done.stderr
    assert "Score: the right person in" in done.stdout
    assert not (tmp_path / "XDG_DATA_HOME").exists()
    results = tmp_path / "demo/conversation"
    said = {one.person for event in read_events(results / "events.jsonl") for one in event.speakers}
    assert said and (results / "truth.rttm").read_text()
    with av.open(results / "annotated.mp4") as video:
        assert video.streams.video[0].frames == 150 and video.streams.audio


def test_the_demo_refuses_what_it_cannot_do_and_never_plays_what_it_enrolled(lookwho, tmp_path):
    assert "models missing" in lookwho("demo", "--engine", "neural", "--models", tmp_path, status=2).stderr
    assert "no talkers" in lookwho("demo", "--talkers", tmp_path, status=2).stderr
    participants = participants_in(TALKERS_DIR)
    played = {phrase.path for talker in participants.talkers for phrase in talker.phrases}
    assert all(clips and not played.intersection(clips) for clips in participants.enrolment.values())
    assert len(participants.enrolment) == 4


def test_a_person_is_guided_through_enrolment_and_a_crowd_is_refused(tmp_path, capsys, setup):
    gallery = tmp_path / "people.db"
    (taken,) = enrol_live("Ada", room_sources(talking(1, 14)), gallery, setup)
    assert taken.faces >= 4 and taken.speech_s > 4 and not taken.path.exists()
    assert "to the left" in capsys.readouterr().err
    (refused,) = enrol_live("Ben", room_sources(talking(2, 14, -10)), gallery, CLASSIC)
    assert refused.refusal == "the take: it shows several people"
    with Gallery(gallery) as people:
        assert "Ada" in people and "Ben" not in people


def test_live_enrolment_wants_one_name_and_no_files(lookwho):
    for arguments in (["--live"], ["ada", "clip.mp4", "--live"], ["guest-1", "--live"]):
        assert lookwho("enroll", *arguments, status=2).stderr.count("\n") == 1


def test_the_closed_loop_is_measured_with_a_real_heads_dynamics(setup, data):
    run = followed(setup, gathered(read_talkers(data / "talkers"), setup, 10, seed=0), axes_of("ptu"))
    assert run.score.steps > 3 and run.score.step_accuracy > 0.7
    assert 0.2 < min(look.delay_s for look in run.looks) < 2 and figures([run])["reached"] > 0
