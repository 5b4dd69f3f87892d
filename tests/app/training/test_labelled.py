import json
import math

import pytest

from lookwho.configs.rig import Camera, Rig
from lookwho.core.errors import BadInput
from lookwho.core.geometry import Box
from lookwho.training.labelled import read_labelled, speakers_by_tick
from lookwho.training.material import sounds
from tests.hardware.media.making import write

LEFT, RIGHT = Box(10, 20, 30, 30), Box(80, 20, 30, 30)


def rttm(name, *turns):
    return "".join(f"SPEAKER {name} 1 {a} {b - a:.2f} <NA> <NA> {who} <NA> <NA>\n" for who, a, b in turns)


def ava(name, entity, left, speaking_s):
    rows = []
    for time_s in (n / 25 for n in range(10, 45)):
        label = "SPEAKING_AUDIBLE" if speaking_s[0] <= time_s < speaking_s[1] else "NOT_SPEAKING"
        rows.append(f"{name},{time_s},{left},0.1,{left + 0.4},0.9,{label},{entity}\n")
    return "".join(rows)


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "talk.mkv")
    return tmp_path


def test_ava_alone_gives_turns_and_faces_for_its_own_stretch(folder):
    (folder / "labels.csv").write_text(ava("talk", "e1", 0, (0.4, 1)) + ava("talk", "e2", 0.5, (1.2, 1.6)))
    (talk,) = read_labelled(folder)
    assert [(t.person, t.start_s, t.end_s) for t in talk.turns] == [("e1", 0.4, 1), ("e2", 1.2, 1.6)]
    assert (talk.span, talk.hears_all) == ((0.4, 1.76), False)
    assert [talk.face_of(0.9, LEFT), talk.face_of(0.9, RIGHT), talk.face_of(0.1, LEFT)] == ["e1", "e2", None]


def test_with_rttm_too_the_faces_take_its_names(folder):
    (folder / "talk.csv").write_text(ava("talk", "e1", 0, (0.4, 1)) + ava("talk", "e2", 0.5, (0, 0)))
    (folder / "talk.rttm").write_text(rttm("talk", ("ada", 0.4, 1), ("ben", 1.4, 2)))
    (talk,) = read_labelled(folder)
    assert [talk.face_of(0.9, LEFT), talk.face_of(0.9, RIGHT), talk.span] == ["ada", "e2", (0, math.inf)]
    speakers = speakers_by_tick(talk.turns)
    assert [speakers[tick] for tick in (2, 3, 5, 6, 8)] == [set(), {"ada"}, {"ada"}, set(), {"ben"}]


def test_time_outside_a_uem_is_not_taken_for_silence(folder):
    (folder / "talk.rttm").write_text(rttm("talk", ("ada", 0.2, 1), ("ben", 1.8, 2)))
    (folder / "talk.uem").write_text("talk 1 0.5 1.5\n")
    ((mono, speech),) = sounds(read_labelled(folder))
    assert (len(mono), speech) == (16_000, [(0, 0.5)])


def test_each_recording_has_its_own_rig_and_strangers(folder, caplog):
    write(folder / "other.mkv", seconds=0.5, video=None)
    write(folder / "unlabelled.mkv", seconds=0.5, video=None)
    (folder / "all.rttm").write_text(rttm("talk", ("ada", 0, 1)) + rttm("other", ("ben", 0, 0.4)))
    (folder / "rig.toml").write_text("[camera]\nhorizontal_fov_deg = 60\n")
    (folder / "talk.rig.toml").write_text("[camera]\nhorizontal_fov_deg = 70\n")
    (folder / "talk.truth.json").write_text(json.dumps({"strangers": ["ada"]}))
    other, talk = read_labelled(folder)
    assert [(r.rig.camera.horizontal_fov_deg, r.strangers) for r in (other, talk)] == [
        (60, set()),
        (70, {"ada"}),
    ]
    assert "lack of labels: 'unlabelled'" in caplog.text
    assert [r.rig.camera.horizontal_fov_deg for r in read_labelled(folder, Rig(Camera(80)))] == [80, 70]


def test_labels_of_another_cut_are_refused(folder):
    (folder / "talk.csv").write_text(
        "talk,900,0,0,1,1,SPEAKING_AUDIBLE,e1\ntalk,901,0,0,1,1,NOT_SPEAKING,e1\n"
    )
    with pytest.raises(BadInput, match="begin at 900 s, after its end"):
        read_labelled(folder)
