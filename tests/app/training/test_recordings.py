"""Through the stages, on one short filmed conversation."""

import dataclasses
import json

import av
import numpy as np
import pytest

from lookwho.bench import cues
from lookwho.commands.cli import main
from lookwho.core.activity.speakers import COLUMNS
from lookwho.core.formats.results import read_events
from lookwho.core.messages.setup import Setup
from lookwho.core.models.trained import fit_of, read_fit
from lookwho.hardware.cast import TALKERS_DIR
from lookwho.hardware.media.samples import read_sound
from lookwho.hardware.room.conversation import Manner, converse
from lookwho.hardware.room.scenario import Scenario, SoundSource, Spot, standing
from lookwho.hardware.room.talkers import read_talkers
from lookwho.hardware.room.writing import write_recording
from lookwho.training import parts
from lookwho.training.faces import recording_clips
from lookwho.training.labelled import read_labelled
from lookwho.training.tapping import tap


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    ada, ben, *_ = read_talkers(TALKERS_DIR)
    people = [SoundSource(ada, (standing(Spot(15, 1.2)),)), SoundSource(ben, (standing(Spot(-15, 1.2)),))]
    manner = Manner(gap_s=(0.3, 0.4), phrases=(1, 1), short=0, overlap=0, mouthing=0)
    scenario = Scenario(7, converse(people, 7, manner, 0), frame_size=(640, 360))
    return write_recording(scenario, tmp_path_factory.mktemp("scene"), "talk")


@pytest.fixture(scope="module")
def tapped(scene, setup):
    return tap(read_labelled(scene.parent)[0], setup)


@pytest.mark.parametrize("boxes_labelled", [True, False])
def test_each_face_gets_its_own_speakers_turns(scene, tapped, boxes_labelled):
    if not boxes_labelled:
        tapped = tapped._replace(labelled=dataclasses.replace(tapped.labelled, faces={}))
    clips = list(recording_clips(tapped, read_sound(scene)))
    assert {(clip.person, clip.boxes[0].x < 320) for clip in clips} == {("ada", True), ("ben", False)}
    for clip in clips:
        mouths = np.array(clip.grey(), float)[:, 100:130, 60:108]
        motion = np.abs(np.diff(mouths, axis=0)).mean(axis=(1, 2))
        assert motion[clip.speaking[1:]].mean() > 2 * motion[~clip.speaking[1:]].mean()
        assert len(clip.mono) == 640 * len(mouths)


def test_single_cues_come_from_one_run_of_the_stages(tapped, models, tmp_path, monkeypatch):
    assert cues.fused(tapped, ()) == tapped.verdicts
    monkeypatch.setattr(cues, "tap", lambda *_: tapped)
    options = [f"--data={tapped.labelled.path.parent}", f"--models={models}", f"--out={tmp_path}"]
    assert main(["bench", "cues", "--engine=neural", *options]) == 0
    rows = json.loads((tmp_path / "bench.json").read_text())["tables"]["cues"]
    assert [*rows] == [*cues.ROWS["neural"]]
    fused, *_, voice = rows.values()
    assert fused["DER"] < 0.3 and fused["face_AP"] > 0.9
    assert voice["face_AP"] is None and any(row["DER"] != fused["DER"] for row in rows.values())


def test_fusion_fitted_without_a_gallery_still_weighs_enrolled_voices(tapped, tmp_path, models, monkeypatch):
    monkeypatch.setattr(parts, "MIN_FUSION_SPEECH_S", 3)
    monkeypatch.setattr("lookwho.training.material.tap", lambda *_: tapped)
    options = ["--parts=fusion", f"--out={tmp_path / 'mine.npz'}", f"--models={models}"]
    assert main(["train", str(tapped.labelled.path.parent), *options]) == 0
    own, shipped = read_fit(tmp_path / "mine.npz")["fusion.who"], fit_of("fusion", Setup())["who"]
    voice_print = COLUMNS.index("voice_print")
    assert own[voice_print] == pytest.approx(shipped[voice_print], abs=0.05)
    assert not np.allclose(own, shipped, atol=0.01)


def test_the_hmm_follows_a_video_without_sound_and_prints_no_notices(data, models, tmp_path, lookwho):
    with av.open(data / "talkers/s1/bbbf7s.mp4") as clip, av.open(tmp_path / "mute.mp4", "w") as mute:
        video = mute.add_stream_from_template(clip.streams.video[0])
        for packet in clip.demux(video=0):
            if packet.dts is not None:
                packet.stream = video
                mute.mux(packet)
    (tmp_path / "hmm.toml").write_text('[lips]\nreader = "hmm"\n')
    options = ["--settings", tmp_path / "hmm.toml", "--models", models, "--out", tmp_path]
    done = lookwho("replay", tmp_path / "mute.mp4", *options)
    assert "XNNPACK" not in done.stderr
    speaks = {event.t: bool(event.speakers) for event in read_events(tmp_path / "mute/events.jsonl")}
    assert speaks[1.6] and not speaks[0.2]
