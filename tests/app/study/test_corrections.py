import json
import os
import shutil
from pathlib import Path

import pytest

from lookwho.commands.cli import main
from lookwho.core.formats.results import lock_folder, read_summary
from lookwho.study.edits import giving
from lookwho.study.folder import Corrected, bring_up_to_date
from tests.app.study.making import said, turns, write_results
from tests.hardware.media.making import write

SPEECH = [
    ("guest-1", 0, 2),
    ("guest-1", 2.5, 5),
    ("guest-2", 6, 10),
    ("guest-1", 12, 15),
    ("guest-2", 13, 14),
]
WORDS = [("One.", 1.8), ("Two.", 4), ("Three.", 7)]
FACES = {1: ("guest-1", 0), 2: ("guest-2", 100), 3: ("guest-3", 200)}
SWAPPED = [({"guest-1": "guest-2", "guest-2": "guest-1"}[one], a, b) for one, a, b in SPEECH]


@pytest.fixture
def talk(tmp_path):
    return write_results(tmp_path / "talk", SPEECH, faces=FACES, words=WORDS)


def name(*args, status=0):
    assert main(["name", *map(str, args)]) == status


def rerun(folder, speech, **options):
    bring_up_to_date(folder)
    write_results(folder, speech, words=WORDS, **options)
    bring_up_to_date(folder, warn=True)


def edit(folder, old, new):
    text = (folder / "turns.rttm").read_text()
    assert old in text
    (folder / "turns.rttm").write_text(text.replace(old, new))


def test_a_name_shows_in_every_file_and_undo_restores_them(talk):
    before = {file: (talk / file).read_bytes() for file in ("turns.rttm", "timeline.json", "transcript.json")}
    name(talk, "Guest-1", "Zoë  Smith")
    assert turns(talk) == [
        ("Zoë Smith", 0, 5),
        ("guest-2", 6, 10),
        ("Zoë Smith", 12, 15),
        ("guest-2", 13, 14),
    ]
    assert said(talk) == [("Zoë Smith", "One. Two."), ("guest-2", "Three.")]
    summary = read_summary(talk)
    assert summary["talk_time_s"] == {"Zoë Smith": 8, "guest-2": 5}
    assert summary["labels"] == {"guest-1": "Zoë Smith"}
    assert json.loads((talk / "timeline.json").read_text())["faces"]["1"] == "Zoë Smith"
    assert all(path.stat().st_mode & 0o077 == 0 for path in talk.iterdir())
    with Corrected(talk).editing() as results:
        results.undo()
    assert {file: (talk / file).read_bytes() for file in before} == before


def test_names_follow_speech_and_faces_when_a_rerun_numbers_them_anew(talk):
    name(talk, "guest-1", "Ann")
    name(talk, "guest-3", "Silent")
    rerun(talk, SWAPPED, faces={7: ("guest-2", 2), 8: ("guest-9", 198), 9: ("guest-1", 100)})
    assert [one for one, *_ in turns(talk)] == ["Ann", "guest-1", "Ann", "guest-1"]
    assert json.loads((talk / "timeline.json").read_text())["faces"] == {
        "7": "Ann",
        "8": "Silent",
        "9": "guest-1",
    }


@pytest.mark.parametrize("labels", [[1, 1, 1, 1], [1, 2, 3, 4]], ids=["joined", "split"])
def test_a_name_keeps_its_own_speech_when_a_rerun_joins_or_splits_people(talk, labels):
    name(talk, "guest-1", "Ann")
    rerun(talk, [(f"guest-{n}", a, b) for n, (_, a, b) in zip(labels, SPEECH, strict=False)])
    assert [one == "Ann" for one, *_ in turns(talk)] == [True, False, True]


def test_a_merge_survives_and_a_name_can_be_spelt_anew(talk):
    name(talk, "guest-2", "guest-1")
    name(talk, "guest-1", "ann")
    name(talk, "ann", "Ann")
    rerun(talk, SWAPPED)
    assert read_summary(talk)["talk_time_s"] == {"Ann": 12}


def test_edited_turns_become_corrections_exactly(talk):
    edit(talk, "guest-2", "Bob Jones")
    edit(talk, "0.000 5.000 <NA> <NA> guest-1", "0.5 3 <NA> <NA> guest-1")
    with (talk / "turns.rttm").open("a") as file:
        file.write("SPEAKER talk 1 3.9 0.5 <NA> <NA> Cleo <NA> <NA>\r\n")
        file.write("SPEAKER talk 1 4.3 0.7 <NA> <NA> bob jones <NA> <NA>\r\n")
    edit(talk, "12.000 3.000", "12.000 0.700")
    wanted = [(one.title() if " " in one else one, a, b) for one, a, b in turns(talk)]
    rerun(talk, SPEECH, faces=FACES)
    assert sorted(turns(talk)) == sorted(wanted)
    assert said(talk)[1][0] == "Cleo"
    assert json.loads((talk / "timeline.json").read_text())["faces"]["2"] == "Bob Jones"


def test_a_short_stretch_given_to_another_is_not_bridged(talk):
    with Corrected(talk).editing() as results:
        results.add(giving(results.draft, (3.9, 4.4), "guest-1", "guest-2"))
    rerun(talk, SWAPPED)
    assert turns(talk)[:3] == [("guest-2", 0, 3.9), ("guest-1", 3.9, 4.4), ("guest-2", 4.4, 5)]
    assert said(talk)[:2] == [("guest-2", "One."), ("guest-1", "Two.")]


@pytest.mark.parametrize("other", [{"speech": [("guest-1", 17, 19)]}, {"speech": SPEECH, "seconds": 30}])
def test_what_no_longer_fits_is_kept_and_reported(talk, caplog, other):
    name(talk, "guest-2", "Bob")
    rerun(talk, **other)
    assert "no longer fits" in caplog.text and "Bob" not in read_summary(talk)["talk_time_s"]
    assert read_summary(talk)["corrections"] == {"applied": 0, "unfit": ["call guest-2 Bob"]}
    rerun(talk, SPEECH)
    assert read_summary(talk)["talk_time_s"]["Bob"] == 5


def test_an_edit_outlasts_the_guest_whom_it_names(talk):
    edit(talk, "0.000 5.000 <NA> <NA> guest-1", "0.000 5.000 <NA> <NA> guest-2")
    rerun(talk, [one for one in SPEECH if one[0] == "guest-1"])
    assert turns(talk) == [("guest-2", 0, 5), ("guest-1", 12, 15)]


def test_turns_edited_while_a_run_is_under_way_are_set_aside(talk, caplog):
    edit(talk, "guest-2", "Bob")
    write_results(talk, SPEECH)
    (kept,) = talk.glob("edited-*.turns.rttm")
    assert "Bob" in kept.read_text() and kept.name in caplog.text


@pytest.mark.parametrize("file", ["turns.rttm", "corrections.json"])
def test_a_file_that_cannot_be_read_stops_a_replay_and_stays(tmp_path, capsys, models, file):
    source = write(tmp_path / "talk.mkv", video=None, seconds=0.5)
    talk = write_results(tmp_path / "out/talk", SPEECH, source=source)
    (talk / file).write_text("SPEAKER talk 1 soon 2 <NA> <NA> Ann <NA> <NA>\n")
    assert main(["replay", *map(str, [source, "--out", tmp_path / "out", "--models", models])]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert file in line and "soon" in (talk / file).read_text()


def test_emptied_turns_are_not_taken_for_a_correction(talk, capsys):
    (talk / "turns.rttm").write_text("")
    name(talk, "guest-1", "Ann", status=2)
    assert "has no turns" in capsys.readouterr().err
    (talk / "turns.rttm").unlink()
    name(talk, "guest-1", "Ann")
    assert len(turns(talk)) == 4


def test_results_of_format_1_can_be_named_and_edited(tmp_path):
    first, second = (shutil.copytree(Path(__file__).parents[1] / "format-1/talk", tmp_path / n) for n in "ab")
    assert not bring_up_to_date(first)
    name(first, "guest-1", "Ann")
    assert turns(first) == [("Ann", 2.2, 5)]
    edit(second, "2.800", "2.000")
    assert bring_up_to_date(second) and turns(second) == [("guest-1", 2.2, 4.2)]


def test_bad_names_and_labels_get_one_line_and_change_nothing(talk, capsys):
    write_results(talk.with_name("other"), SPEECH)
    for args, cause in [
        ([talk, "guest-7", "Ann"], "nobody is called 'guest-7'"),
        ([talk, "guest-1", "guest-7"], "nobody is called 'guest-7'"),
        ([talk, "guest-1", " "], "cannot be empty"),
        ([talk, "guest-1", "guest-2", "--enroll"], "needs a name"),
        ([talk.parent, "guest-1", "Ann"], "--same-people"),
    ]:
        name(*args, status=2)
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line
    lock = lock_folder(talk)
    name(talk, "guest-1", "Ann", status=1)
    os.close(lock)
    assert not list(talk.parent.rglob("corrections.json"))
