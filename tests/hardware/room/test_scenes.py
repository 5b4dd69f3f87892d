import itertools
import json
import runpy
import shutil
from dataclasses import replace

import numpy as np
import pytest

from lookwho.configs.rig import Rig
from lookwho.core.errors import BadInput
from lookwho.core.formats.config import read_config
from lookwho.core.geometry import Bearing, Box
from lookwho.hardware.cast import TALKERS_DIR
from lookwho.hardware.media.recording import Recording
from lookwho.hardware.media.samples import read_sound
from lookwho.hardware.room.__main__ import main
from lookwho.hardware.room.gathering import gathering
from lookwho.hardware.room.simulator import Room, held
from lookwho.hardware.room.talkers import read_talkers
from lookwho.hardware.room.truth import ground_truth
from lookwho.hardware.room.turning import scripted_poses
from lookwho.hardware.room.variety import SceneMaterial, varied_scenario
from lookwho.hardware.room.writing import write_recording


def test_varied_scenarios_are_seeded_consistent_and_varied(cast):
    material = SceneMaterial(cast, strangers=["dev"])
    scenarios = [varied_scenario(material, 40, seed) for seed in range(20)]
    assert scenarios[3] == varied_scenario(material, 40, 3)
    overlapping = 0
    for scenario in scenarios:
        for person in scenario.people:
            assert all(a.end_s < b.start_s for a, b in itertools.pairwise(person.takes))
            assert all(person.present(take.start_s, take.end_s) for take in person.takes)
            assert not (person.known and person.name == "dev")
        overlapping += any(sum(p.speaking(t) for p in scenario.people) > 1 for t in np.arange(0, 40, 0.2))
    assert 6 <= overlapping <= 14
    assert {len(scenario.microphones_m) for scenario in scenarios} == {1, 2, 4}
    assert sum(any(not t.audible for p in s.people for t in p.takes) for s in scenarios) > 10


def test_in_a_gathering_one_joins_and_one_leaves(cast):
    people = gathering(cast, 60).people
    assert [sum(person.present(t, t) for person in people) for t in (5, 30, 55)] == [3, 4, 3]
    assert sorted(person.spot(30).azimuth_deg for person in people) == [-90, -30, 30, 90]
    assert all(person.takes for person in people)


@pytest.mark.parametrize("turning", [False, True])
def test_a_recording_reads_back_as_the_room_rendered_it(cast, tmp_path, turning):
    scenario = replace(varied_scenario(SceneMaterial(cast), 3, seed=2), frame_size=(320, 180))
    room = Room(scenario)
    poses = scripted_poses(scenario) if turning else [held(tick) for tick in room.ticks]
    path = write_recording(scenario, tmp_path, "scene", poses=poses if turning else ())
    rig = read_config(tmp_path / "scene.rig.toml", Rig)
    assert rig == scenario.rig
    blocks = list(Recording(path, rig.microphones).messages())
    assert len(blocks) == len(poses) + turning  # a run's recording holds its last block whole
    assert any(block.poses[0].azimuth_deg for block in poses) == turning
    for (sound, frames, *recorded), block in list(zip(blocks, poses, strict=False))[1:-1]:
        assert not turning or np.allclose(recorded[0].poses, block.poses)
        assert np.abs(sound.samples - room.sound(block).samples).max() < 1e-4
        read, drawn = (
            f.pictures[2].cut(Box(0, 0, 320, 180), (320, 180), colour=False)
            for f in (frames, room.frames(block))
        )
        assert np.abs(read.astype(int) - drawn).mean() < 2.5


def test_the_truth_scores_itself_perfectly_while_the_head_turns(cast, shared):
    scenario = gathering(cast, 30, spread_deg=90)
    truth = ground_truth(
        scenario, [held(tick, Bearing(30 * np.sin(tick / 20))) for tick in Room(scenario).ticks]
    )
    events = {}
    for number, tick in enumerate(truth["ticks"], 1):
        people = [
            p | {"id": p["person"], "face": p["box"] and p["person"], "known": True, "confidence": 1}
            for p in tick["people"]
        ]
        events[number] = {
            "speakers": [p for p in people if p["speaking"]],
            "faces": [p for p in people if p["box"]],
        }
    score = runpy.run_path(str(shared / "tools/score.py"))["score"](truth, events)
    assert [score[name] for name in ("identity", "face_ap", "face_link", "face_name")] == [1, 1, 1, 1]
    assert [score[name] for name in ("error", "ghosts", "azimuth")] == [0, 0, 0]


def test_the_command_composes_sound_only_scenes(tmp_path):
    assert (
        main(
            [str(TALKERS_DIR), "--out", str(tmp_path), "--count=1", "--seed=3", "--seconds=6", "--sound-only"]
        )
        == 0
    )
    recording = Recording(tmp_path / "scene03.mkv")
    assert (recording.has_picture, recording.channels) == (False, 2)
    turns = json.loads((tmp_path / "scene03.truth.json").read_text())["turns"]
    lines = [line.split() for line in (tmp_path / "scene03.rttm").read_text().splitlines()]
    assert turns and [(float(line[3]), line[7]) for line in lines] == [
        (t["start"], t["person"]) for t in turns
    ]


def test_the_command_names_a_folder_without_talkers(tmp_path, capsys):
    assert main([str(tmp_path / "missing"), "--out", str(tmp_path)]) == 2
    assert "missing holds no talkers" in capsys.readouterr().err


def test_speech_is_found_by_loudness_where_a_clip_has_no_labels(cast, tmp_path):
    labelled = cast[1].phrases[0]
    (tmp_path / "ben").mkdir()
    shutil.copy(labelled.path, tmp_path / "ben")
    (found,) = read_talkers(tmp_path)[0].phrases
    assert (found.start_s, found.end_s) == pytest.approx((labelled.start_s, labelled.end_s), abs=0.12)
    assert read_talkers(tmp_path, from_s=3)[0].phrases[0].start_s == 3
    found.path.with_suffix(".json").write_text('{"speech": 3}')
    with pytest.raises(BadInput, match=r"0\.json is not in the form"):
        read_talkers(tmp_path)


def test_voices_alone_make_scenes_and_their_starts_an_enrolment(tmp_path):
    voices = ["--voices", str(TALKERS_DIR), "--voices-from-s=1", "--enrolment", str(tmp_path / "people")]
    assert main([*voices, "--out", str(tmp_path), "--count=1", "--seconds=4"]) == 0
    assert not Recording(tmp_path / "scene00.mkv").has_picture
    start, whole = read_sound(tmp_path / "people/ada/start0.mka"), read_sound(TALKERS_DIR / "ada/0.mp4")
    assert start == pytest.approx(whole[:16_000], abs=1e-4)
