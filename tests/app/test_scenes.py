"""The whole product on reference conversations, scored by the reference's own tool."""

import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

import lookwho as api
from lookwho.core.clock import RATE_HZ
from lookwho.core.hearing.echoes import in_a_room
from lookwho.hardware.media.samples import read_sound


@pytest.fixture(scope="module")
def gallery(lookwho, data, models, tmp_path_factory):
    """Those who speak in `door`, but for its stranger, and two who are not there."""
    path = tmp_path_factory.mktemp("gallery") / "g.db"
    for name in ("s1", "s4", "s5", "s26", "s29"):
        api.enrol(name, data / "people" / name, gallery=path, models=models)
    return path


def test_seat_changes_a_stranger_and_a_voice_from_the_door(lookwho, gallery, shared, data, models, tmp_path):
    scenes = data / "scenes"
    options = ["--rig", scenes / "rig.toml", "--gallery", gallery, "--models", models, "--out", tmp_path]
    lookwho("replay", scenes / "door.mkv", *options)
    (tmp_path / "door.truth.json").write_text((scenes / "door.truth.json").read_text())
    scored = subprocess.check_output(
        [sys.executable, shared / "tools/score.py", tmp_path, tmp_path, "--json"]
    )
    score = json.loads(scored)["door"]
    assert score["identity"] >= 0.95 and score["error"] <= 0.1 and score["wrong_name"] <= 0.03
    assert score["face_ap"] >= 0.96 and score["face_link"] >= 0.93 and score["face_name"] >= 0.97
    assert score["ghosts"] <= 0.01 and score["relabels"] == 0 and score["brier"] <= 0.03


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
