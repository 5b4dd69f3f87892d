"""A user's transcript, its speakers, its exports and its statistics. No recogniser is needed."""

import html
import json
import shutil
import sys
from itertools import pairwise
from pathlib import Path

import pandas
import pympi
import pytest
import webvtt
from playwright.sync_api import expect

import lookwho
from lookwho.commands.cli import main
from lookwho.core.formats.timeline_file import read_timeline
from lookwho.core.timeline.turns import Turn
from lookwho.hardware.cast import TALKERS_DIR
from lookwho.outputs.statistics import conversation_of, figures_of
from lookwho.words.imported import read_wording
from lookwho.words.speakers import with_speakers
from lookwho.words.stored import relabel_words
from lookwho.words.transcript import Word, Wording, read_transcript, text_of, write_transcript
from tests.app.test_score_and_export import write_rttm, write_run

CLIP = TALKERS_DIR / "ada/0.mp4"  # she speaks from 2.2 to 5 s
SRT = "1\n00:00:01,000 --> 00:00:03,000\n<i>Hello</i> there,\nZoë.\n\n2\n00:00:04,000 --> 00:00:06,500\n42\n"
HOSTILE = "=1+1 </script><b>bold</b> --> {\\an8} &amp; 李"


def segments(*rows):
    return json.dumps(
        {"segments": [dict(zip(("start", "end", "text", "words"), row, strict=False)) for row in rows]}
    )


def spoken(text, start_s, step_s=0.4):
    return [Word(one, start_s + n * step_s, start_s + (n + 1) * step_s) for n, one in enumerate(text.split())]


def turns(*rows):
    return [Turn(person, True, start_s, end_s, 1) for person, start_s, end_s in rows]


@pytest.fixture
def command(capsys):
    def run(*args, status=0):
        assert main([*map(str, args)]) == status
        return capsys.readouterr()[bool(status)]

    return run


@pytest.mark.parametrize(
    "text",
    [
        SRT,
        "\ufeff" + SRT.replace("\n", "\r\n"),
        SRT.replace("\n\n", "\n"),
        SRT.replace("\n", "\n\n"),
        SRT.replace("<i>", "Ada: <i>").replace("42", "[SPEAKER_01]: 42"),
        "WEBVTT\n\nSTYLE\n::cue {}\n\na\n00:01.000 --> 00:03.000 line:0\n<v Ada>Hello there, Zo&euml;.\n\n"
        "NOTE unsure\n\nb\n00:04.000 --> 00:06.500\n42",
        "WEBVTT\n\n00:01.000 --> 00:03.000\n \nHello<00:01.500><c> there, Zoë.</c>\n\n"
        "00:04.000 --> 00:06.500\nHello there, Zoë.\n42",
        segments((4, 6.5, " 42"), (1, 3, " Hello there, Zoë.")),
        segments(
            (1, 3, "", [{"word": "Hello", "start": 1, "end": 2}, {"word": "there,"}, {"word": "Zoë."}]),
            (4, 7, "", [{"word": " 4", "start": 4, "end": 6}, {"word": "2", "start": 6, "end": 6.5}]),
        ),
    ],
)
def test_transcripts_are_read_as_programs_save_them(text, tmp_path):
    (tmp_path / "own").write_bytes(text.encode())
    words = read_wording(tmp_path / "own").words
    assert (text_of(words), words[0].start_s, words[-1].end_s) == ("Hello there, Zoë. 42", 1, 6.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Hello there", "no timed words"),
        (SRT.replace("00:00:04,000", "00:00:09,000"), "line 7"),
        (SRT.replace("00:00:04,000 -->", "00:00:04,000 ->"), "line 7"),
        (segments((-1, 3, "Hello")), "Whisper's JSON"),
    ],
)
def test_a_bad_transcript_gets_one_line_before_any_work(text, cause, tmp_path, command):
    (tmp_path / "own").write_text(text)
    error = command("replay", CLIP, "--transcript", tmp_path / "own", "--out", tmp_path / "out", status=2)
    assert cause in error and error.count("\n") == 1 and not (tmp_path / "out").exists()


def test_chinese_gains_no_spaces_and_may_change_speaker_within_a_cue(tmp_path):
    (tmp_path / "own").write_text(segments((0, 4, "你好吗？我很好。")))
    said = with_speakers(read_wording(tmp_path / "own"), turns(("a", 0, 2), ("b", 2, 4))).turns
    assert [(one.person, one.text) for one in said] == [("a", "你好吗？"), ("b", "我很好。")]


def test_a_change_of_speaker_is_drawn_to_the_end_of_a_sentence():
    words = spoken("Is it far from here? No, it is quite near.", 0) + spoken("Hm.", 20)
    speech = turns(("ada", 0, 2.35), ("cleo", 0.5, 1), ("ben", 2.35, 4))
    said = with_speakers(Wording("en", words), speech).turns
    assert [(one.person, one.text) for one in said] == [
        ("ada", "Is it far from here?"),
        ("ben", "No, it is quite near."),
        (None, "Hm."),
    ]


def worded_run(folder):
    write_run(folder, [("ada", 1, 15), ("guest-1", 14, 20)])
    words = spoken("and so on, " * 10 + "and so forth.", 1) + spoken(HOSTILE, 16) + spoken("Bye.", 30)
    timeline = read_timeline(folder / "timeline.json")
    write_transcript(folder / "transcript.json", with_speakers(Wording("en", words), timeline.segments()))
    return words


def test_words_follow_a_relabelled_timeline_and_edited_turns(tmp_path, command):
    worded_run(tmp_path)
    timeline = read_timeline(tmp_path / "timeline.json")
    timeline.rename("guest-1", "Ben")
    relabel_words(tmp_path, timeline)
    said = read_transcript(tmp_path / "transcript.json").turns
    assert [(one.person, one.known) for one in said] == [("ada", True), ("Ben", True), (None, False)]
    write_rttm(tmp_path / "turns.rttm", [("ada", 1, 15), ("ada", 14, 20)])
    command("export", tmp_path, "--format", "elan")
    eaf = pympi.Eaf(tmp_path / "turns.eaf")
    ((start_ms, end_ms, text),) = eaf.get_annotation_data_for_tier("ada")
    assert (start_ms, end_ms) == (1000, 20_000) and text.endswith(f"forth. {HOSTILE}")
    words = eaf.get_annotation_data_for_tier("words@ada")
    assert len(words) == 39 and all(a[0] < a[1] <= b[0] for a, b in pairwise(words))


def test_subtitles_are_readable_and_lose_no_word(tmp_path, command):
    words = worded_run(tmp_path)
    for kind in ("vtt", "srt", "txt"):
        command("export", tmp_path, "--format", kind)
    cues = webvtt.read(tmp_path / "turns.vtt")
    texts = [html.unescape(cue.text) for cue in cues]
    assert " ".join(text.split(": ", 1)[1].replace("\n", " ") for text in texts) == text_of(words)
    assert all(text.count("\n") < 2 and max(map(len, text.split("\n"))) <= 42 for text in texts)
    assert all(cue.end_in_seconds - cue.start_in_seconds <= 7 for cue in cues)
    assert [cue.voice for cue in cues[-3:]] == ["ada", "guest-1", "unknown"]
    assert webvtt.from_srt(tmp_path / "turns.srt")[0].text == texts[0]
    assert (
        text_of(read_wording(tmp_path / "turns.srt").words)
        .replace("\u2060", "")
        .startswith(text_of(words[:37]))
    )
    assert not any(mark in (tmp_path / "turns.srt").read_text() for mark in ("<b>", "{\\", "--> {"))
    assert f"\n[00:00:16] guest-1: {HOSTILE}\n" in (tmp_path / "transcript.txt").read_text()


def test_one_csv_and_one_table_hold_a_study(tmp_path, command):
    words = worded_run(tmp_path / "study/a")
    write_run(tmp_path / "study/b", [("guest-1", 0, 4), ("ada", 5, 11)])
    command("export", tmp_path / "study", "--format", "csv", "--out", tmp_path / "all.csv")
    table = pandas.read_csv(tmp_path / "all.csv")
    assert list(table.recording) == ["a", "a", "a", "b", "b"] and table.text[1] == f"'{HOSTILE}"
    assert "has no words" in command("export", tmp_path / "study", "--format", "words", status=2)
    command("export", tmp_path / "study/a", "--format", "words")
    assert len(pandas.read_csv(tmp_path / "study/a/words.csv")) == len(words)

    assert "ada follows b/guest-1 (1)" in command("stats", tmp_path / "study", "--out", tmp_path)
    figures = pandas.read_csv(tmp_path / "stats.csv")
    study = figures[figures.recording.isna()].fillna({"person": "all"}).set_index("person")
    assert study.talk_s.to_dict() == {"ada": 20, "a/guest-1": 6, "b/guest-1": 4, "all": 30}
    assert study.words_per_min["ada"] == pytest.approx(33 / 14 * 60, abs=0.1)
    assert pandas.read_csv(tmp_path / "follows.csv").iloc[0].tolist() == ["a", "guest-1", "ada", 1]
    assert (tmp_path / "stats.png").read_bytes().startswith(b"\x89PNG")


def test_the_figures_are_as_the_manual_defines_them():
    talk = turns(("a", 0, 10), ("b", 3, 4), ("b", 9, 15), ("a", 14.8, 17), ("a", 19, 20), ("b", 20.6, 22))
    conversation = conversation_of(talk)
    people, everyone = figures_of(conversation)
    assert people["b"] == {
        "talk_s": 8.4,
        "share": 0.3889,
        "turns": 3,
        "median_turn_s": 1.4,
        "longest_turn_s": 6,
        "median_gap_s": 0.6,
        "overlap_s": 2.2,
        "interruptions": 1,
        "interrupted": 0,
        "words": None,
        "words_per_min": None,
    }
    assert (conversation["b"].follows, conversation["a"].follows) == ({"a": 2}, {"b": 1})
    assert (people["a"]["interrupted"], everyone["interruptions"], everyone["turns"]) == (1, 1, 6)


def test_results_in_format_1_take_words_and_give_figures(tmp_path, command):
    folder = shutil.copytree(Path(__file__).parents[1] / "format-1/talk", tmp_path / "talk")
    (folder / "turns.srt").write_text(SRT)
    own = ("--transcript", folder / "turns.srt")
    command("export", folder, *own, "--format", "txt")
    assert "guest-1: Hello there" in (folder / "transcript.txt").read_text()
    assert "your own transcript" in command("export", folder, *own, "--format", "srt", "--force", status=2)
    assert "guest-1" in command("stats", folder)


def test_own_words_need_no_recogniser_outlast_a_rerun_and_show_in_the_report(
    tmp_path, command, page, monkeypatch
):
    monkeypatch.setitem(sys.modules, "faster_whisper", None)
    replay = ("replay", CLIP, "--engine", "classic", "--out", tmp_path)
    assert "pip install '.[transcribe]'" in command(*replay, "--transcribe", status=2)
    (tmp_path / "own.json").write_text(segments((2.4, 3, "Good day."), (3, 5, HOSTILE)))
    command(*replay, "--transcript", tmp_path / "own.json")
    command(*replay, "--report")
    run = lookwho.replay(CLIP, engine="classic", transcript=tmp_path / "own.json")
    assert list(run) and run.transcript() == read_transcript(tmp_path / "0/transcript.json")

    page.goto((tmp_path / "0/report.html").as_uri())
    expect(page.locator("#said p")).to_have_text(f"Good day. {HOSTILE}")
    expect(page.locator("#figures tbody th")).to_have_text("guest-1")
    expect(page.locator("video")).to_have_js_property("readyState", 4)
    page.locator("#said button").click()
    expect(page.locator("#said .now")).to_have_text("Good")
    expect(page.locator("#said p")).to_have_text(f"Good day. {HOSTILE}")
    assert page.locator("b").count() == 0
