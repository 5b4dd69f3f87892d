import csv
import html
import json
import shutil
from pathlib import Path

import pandas
import pympi
import pytest
import webvtt
from PIL import Image

from lookwho.commands.cli import main
from lookwho.configs.settings import Settings
from lookwho.core.formats.results import Results
from lookwho.core.messages.fusion import Event, Face, Speaker, Verdict
from lookwho.core.messages.setup import Setup
from lookwho.hardware.cast import TALKERS_DIR
from lookwho.outputs.exports import plain_cell
from lookwho.scoring.runs import runs_in
from tests.core.timeline.telling import revised

ODD_NAME = "<b>Zoë</b> =1+1 李"
FORMULA = '=HYPERLINK("x") --> & $a^$'
TURNS = [(ODD_NAME, 1, 9), (FORMULA, 8, 20), ("guest-1", 3601, 3602)]


def write_run(folder, turns=TURNS[:2], aliases=()):
    """Each person has a face of their own, 100 pixels from the last."""
    with Results(folder, Setup(Settings(engine="classic")), "talk.mp4") as results:
        results.extra["picture_size"] = (400, 200)
        told = []
        for tick in sorted({*range(1, 101), *(n for _, a, b in turns for n in range(5 * a + 1, 5 * b + 1))}):
            on = [start * 5 < tick <= end * 5 for _, start, end in turns]
            names = [name for name, *_ in turns]
            faces = [
                Face(n, (100 * n, 50, 80, 100), name, True, 0.1 + 0.8 * on[n]) for n, name in enumerate(names)
            ]
            speakers = [
                Speaker(name, True, n, None, 0.9, {"lips": 0.6}) for n, name in enumerate(names) if on[n]
            ]
            told.append(Verdict(tick, Event(tick / 5, tuple(speakers), tuple(faces)), aliases=aliases))
        for verdict in revised(told):
            results.add(verdict)
    return folder


def write_rttm(path, turns, recording=None):
    path.parent.mkdir(exist_ok=True, parents=True)
    lines = [
        f"SPEAKER {recording or path.stem} 1 {a} {b - a} <NA> <NA> {who} <NA> <NA>\n" for who, a, b in turns
    ]
    path.write_text("".join(lines))
    return path


@pytest.fixture
def command(capsys):
    def run(*args, status=0):
        assert main([*map(str, args)]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out) if "--json" in args else printed.out

    return run


@pytest.fixture
def boxes(tmp_path):
    """AVA labels of the first two faces and of one that was never found."""
    labels = ["NOT_SPEAKING", "SPEAKING_AUDIBLE"]
    rows = [
        f"talk,{t},{x},0.2,{x + 0.22:.2f},0.8,{labels[a < t < b]},talk:{x}\n"
        for t in (0.5, 2.52, 8.44, 15.0)
        for x, a, b in [(0.0, 1, 9), (0.25, 8, 20), (0.75, 0, 1)]
    ]
    (tmp_path / "boxes.csv").write_text("".join(rows))
    return tmp_path / "boxes.csv"


def test_webvtt_reads_back(tmp_path, command):
    command("export", write_run(tmp_path / "talk", TURNS), "--format", "vtt")
    cues = webvtt.read(tmp_path / "talk" / "turns.vtt")
    assert [(html.unescape(c.text), c.start_in_seconds, c.end_in_seconds) for c in cues] == TURNS
    assert [html.unescape(cue.voice) for cue in cues] == [name for name, *_ in TURNS]


def test_csv_reads_back_and_holds_no_formula(tmp_path, command):
    command("export", write_run(tmp_path / "talk", TURNS), "--format", "csv", "--out", tmp_path / "t.csv")
    table = pandas.read_csv(tmp_path / "t.csv")
    assert list(table.person) == [ODD_NAME, f"'{FORMULA}", "guest-1"]
    assert table.iloc[2].tolist() == ["guest-1", False, 3601, 3602, 1, 0.9]
    assert [plain_cell(text) for text in ("-x", " @x", "'=x", "O'Neil", "a;=1")] == [
        "'-x",
        "' @x",
        "''=x",
        "O'Neil",
        "a;'=1",
    ]


def test_elan_reads_back_and_an_edited_file_is_kept(tmp_path, command):
    arguments = ("export", write_run(tmp_path / "talk", TURNS), "--format", "elan")
    command(*arguments)
    command(*arguments)
    path = tmp_path / "talk" / "turns.eaf"
    eaf = pympi.Eaf(path)
    assert [(tier, eaf.get_annotation_data_for_tier(tier)) for tier in eaf.get_tier_names()] == [
        (name, [(1000 * start, 1000 * end, name)]) for name, start, end in TURNS
    ]
    path.write_text("hours of work")
    assert "--force" in command(*arguments, status=2)
    assert path.read_text() == "hours of work"


def test_own_faces_as_ava(tmp_path, command):
    command("export", write_run(tmp_path / "out" / "talk").parent, "--format", "ava")
    rows = list(csv.reader((tmp_path / "out" / "ava.csv").read_text().splitlines()))
    assert len(rows) == 200
    assert rows[-1] == ["talk", "19.9", "0.25", "0.25", "0.45", "0.75", "SPEAKING_AUDIBLE", "talk:1", "0.9"]


def test_a_users_boxes_are_scored_as_the_official_evaluation_needs_them(tmp_path, command, boxes, caplog):
    results, out = write_run(tmp_path / "talk"), tmp_path / "predictions.csv"
    command("export", results, "--format", "ava", "--boxes", boxes, "--out", out)
    truth, predictions = (pandas.read_csv(path, header=None) for path in (boxes, out))
    assert predictions[[0, 1, 2, 3, 4, 5, 7]].equals(truth[[0, 1, 2, 3, 4, 5, 7]])
    assert set(predictions[6]) == {"SPEAKING_AUDIBLE"}
    assert list(predictions[8][3:6]) == [0.9, 0.1, 0]
    assert "4 of 12 boxes" in caplog.text
    for scored in (results, out):
        figures = command("score", scored, boxes, "--json")["faces"]["/all"]
        assert figures["ava_map"] == pytest.approx(4 / 5 + 1 / 5 * 5 / 12)


def test_score_pairs_by_path_pools_by_time_and_honours_uem(tmp_path, command, caplog):
    for name in ("a/talk", "b/talk"):
        write_run(tmp_path / "out" / name, [("ada", 0, 10)])
    write_rttm(tmp_path / "a" / "talk.rttm", [("Ada", 0, 10)])
    write_rttm(tmp_path / "b" / "talk.rttm", [("bo", 0, 30)])
    write_rttm(tmp_path / "unplayed.rttm", [("bo", 0, 30)])
    (tmp_path / "list.csv").write_text("media\ntalk.mp4\n")
    pooled = command("score", tmp_path / "out", tmp_path, "--json")["turns"]["/all"]
    assert (pooled["diarization_error"], pooled["identification_error"], pooled["step_accuracy"]) == (
        0.5,
        0.75,
        0.25,
    )
    assert "'unplayed'" in caplog.text
    (tmp_path / "b" / "talk.uem").write_text("talk 1 0 10\n")
    assert "b/talk        10  0.000" in command("score", tmp_path / "out", tmp_path)


def test_causal_scoring_has_no_hindsight(tmp_path, command):
    results = write_run(tmp_path / "talk", [("guest-1", 0, 5), ("ada", 5, 10)], aliases=(("guest-1", "ada"),))
    truth = write_rttm(tmp_path / "reference.rttm", [("ada", 0, 10)], "talk")
    for options, error in [([], 0), (["--causal"], 0.5)]:
        assert (
            command("score", results, truth, "--json", *options)["turns"]["talk"]["identification_error"]
            == error
        )


def test_two_runs_are_compared(tmp_path, command):
    turns = [("ab"[n % 2], 10 * n, 10 * n + 8) for n in range(20)]
    truth, same = (write_rttm(tmp_path / folder / "talk.rttm", turns) for folder in ("truth", "same"))
    worse = write_rttm(tmp_path / "worse.rttm", turns[:10], "talk")
    gap = command("score", same, truth, "--against", worse, "--json")["against"]["diarization_error"]
    assert -0.8 < gap["low"] < gap["difference"] == -0.5 < gap["high"] < -0.2
    assert command("score", same, truth, "--against", same, "--json")["against"]["step_accuracy"]["high"] == 0


def test_plots_take_any_name(tmp_path, command, boxes):
    truth = write_rttm(tmp_path / "talk.rttm", [("$\\nonsense{$", 0, 7), ("bo", 8, 20)])
    results = write_run(tmp_path / "talk")
    report = command(
        "score", results, truth, boxes, "--against", results, "--plots", tmp_path / "plots", "--json"
    )
    assert report["against"]["ava_map"]["difference"] == 0
    pictures = sorted((tmp_path / "plots").rglob("*.png"))
    assert [path.stem for path in pictures] == ["descriptors", "faces", "roc", "confusion", "timeline"]
    assert all(len(Image.open(path).getcolors(1 << 20)) > 50 for path in pictures)


def test_bad_input_gets_one_line(tmp_path, command):
    results, truth = (
        write_run(tmp_path / "out" / "talk").parent,
        write_rttm(tmp_path / "talk.rttm", [("a", 0, 1)]),
    )
    write_run(tmp_path / "out" / "other")
    for arguments, cause in [
        (["score", tmp_path / "absent", truth], "no such folder"),
        (["score", results, results], "no RTTM or AVA labels"),
        (["score", results, write_rttm(tmp_path / "x.rttm", [("a", 0, 1)])], "none of the recordings"),
        (["score", results, truth, write_rttm(tmp_path / "v2" / "talk.rttm", [])], "name just one"),
        (["score", results, truth, "--strangers", "b"], "not in the labels"),
        (["export", results, "--format", "vtt", "--out", tmp_path / "one.vtt"], "holds 2"),
    ]:
        error = command(*arguments, status=2)
        assert cause in error
        assert error.count("\n") == 1


def test_results_in_format_1_are_scored_exported_and_replaced(command, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format-1") / "talk", tmp_path / "out/talk")
    run = runs_in(folder)["talk"]
    (turn,) = run.turns()
    assert [(one.person, one.start_s, one.end_s) for one in run.timeline().turns()] == [
        (turn.person, turn.start_s, turn.end_s)
    ]
    assert list(run.timeline().faces().values()) == [turn.person]
    labels = write_rttm(tmp_path / "talk.rttm", [("ada", turn.start_s, turn.end_s)])
    assert "0.000" in command("score", folder, labels)
    for kind in ("vtt", "csv", "elan", "ava"):
        written = Path(command("export", folder, "--format", kind).strip())
        assert ("talk:" if kind == "ava" else turn.person) in written.read_text()
    (tmp_path / "in").mkdir()
    shutil.copy(TALKERS_DIR / "ada/0.mp4", tmp_path / "in/talk.mp4")
    command("replay", tmp_path / "in", "--out", tmp_path / "out", "--engine", "classic")
    assert json.loads((folder / "summary.json").read_text())["format"] == 2
    assert runs_in(tmp_path / "out")["talk"].timeline().final and (folder / "turns.eaf").exists()
