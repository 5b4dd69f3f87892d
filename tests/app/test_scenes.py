"""The whole product on reference conversations, scored by the reference's own tool."""

import json
import subprocess
import sys
from collections import Counter

import pytest

import lookwho as api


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
