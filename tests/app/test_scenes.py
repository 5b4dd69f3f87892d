"""The whole product on reference conversations, scored by the reference's own tool."""

import functools
import json
import shutil
import subprocess
import sys
from collections import Counter

import av
import numpy as np
import pytest

import lookwho as api
from lookwho.core.hearing.echoes import in_a_room
from lookwho.core.messages.clock import RATE_HZ
from lookwho.hardware.media.samples import read_sound


@pytest.fixture(scope="module")
def gallery(lookwho, data, models, tmp_path_factory):
    """Those who speak in `door`, but for its stranger, and two who are not there."""
    path = tmp_path_factory.mktemp("gallery") / "g.db"
    for name in ("s1", "s4", "s5", "s26", "s29"):
        api.enrol(name, data / "people" / name, gallery=path, models=models)
    return path


@pytest.fixture(scope="module")
def scored(lookwho, gallery, shared, data, models, tmp_path_factory):
    """`scored(path)` is the score of that copy of `door`."""

    @functools.cache
    def run(path):
        scenes, out = data / "scenes", tmp_path_factory.mktemp("results")
        options = ["--rig", scenes / "rig.toml", "--gallery", gallery, "--models", models, "--out", out]
        lookwho("replay", path, *options)
        command = [sys.executable, shared / "tools/score.py", out, out, "--json"]
        shutil.copy(scenes / "door.truth.json", out)
        return json.loads(subprocess.check_output(command))["door"]

    return run


def as_from_a_phone(source, path):
    """On its side, at 360p and about 15 uneven frames a second, with quiet AAC sound at 44.1 kHz."""
    random = np.random.default_rng(0)
    with av.open(source) as clean, av.open(path, "w") as file:
        video = file.add_stream("libx264", 25, {"preset": "ultrafast", "crf": "20"}, width=360, height=640)
        video.set_display_rotation(90)
        audio = file.add_stream("aac", 44_100, layout="stereo", bit_rate=160_000)
        floats = av.AudioResampler("fltp")
        for frame in clean.decode(video=0, audio=0):
            if isinstance(frame, av.AudioFrame):
                for part in floats.resample(frame):
                    quiet = av.AudioFrame.from_ndarray(0.03 * part.to_ndarray(), "fltp", "stereo")
                    quiet.sample_rate = part.sample_rate
                    file.mux(audio.encode(quiet))
            elif frame.time == 0 or random.random() < 0.6:
                pixels = np.rot90(frame.to_ndarray(width=640, height=360, format="bgr24"), -1)
                turned = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "bgr24")
                turned.pts = round(frame.time * 25)
                file.mux(video.encode(turned))
        file.mux([*video.encode(None), *audio.encode(None)])
    return path


def test_seat_changes_a_stranger_and_a_voice_from_the_door(scored, data):
    score = scored(data / "scenes/door.mkv")
    assert score["identity"] >= 0.95 and score["error"] <= 0.1 and score["wrong_name"] <= 0.03
    assert score["face_ap"] >= 0.96 and score["face_link"] >= 0.93 and score["face_name"] >= 0.97
    assert score["ghosts"] <= 0.01 and score["relabels"] == 0 and score["brier"] <= 0.03


def test_a_phones_copy_gives_the_answer_of_the_clean_file(scored, data, tmp_path):
    clean = data / "scenes/door.mkv"
    copy = as_from_a_phone(clean, tmp_path / "door.mov")
    assert scored(copy)["identity"] == pytest.approx(scored(clean)["identity"], abs=0.03)


def test_voices_alone_are_named_and_a_stranger_is_not(data, models, tmp_path):
    options = {"gallery": tmp_path / "g.db", "models": models}
    for name in ("ls19", "ls26", "ls27"):
        api.enrol(name, data / "voices/people" / name, **options)

    def heard(path):
        return Counter(s.person for update in api.replay(path, **options) for s in update.speakers)

    named = heard(data / "voices/test/ls26.flac")
    assert named["ls26"] >= 0.95 * named.total() > 30
    assert set(heard(data / "voices/strangers/ls226.flac")) == {"guest-1"}


def test_one_voice_stays_one_guest_when_it_moves_away_from_the_microphone(data, models):
    speech = read_sound(data / "voices/test/ls19.flac")
    near, far = np.split(speech[: 12 * RATE_HZ], 2)
    feed = api.Feed(gallery=False, models=models, picture=False)
    parts = [near, np.zeros(RATE_HZ, np.float32), 0.2 * in_a_room(far, np.random.default_rng(1))]
    updates = feed.push_sound(np.concatenate(parts), RATE_HZ) + feed.finish()
    later = [speaker.person for update in updates if update.t > 7 for speaker in update.speakers]
    assert len(later) > 10 and set(later) == {"guest-1"}
