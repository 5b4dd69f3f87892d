import fcntl
import json
import os
import re
import signal
import struct
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from lookwho.batch.plan import plan
from lookwho.commands.cli import main
from lookwho.core.errors import BadInput
from lookwho.core.formats.results import read_events
from lookwho.hardware.cast import TALKERS_DIR
from lookwho.hardware.media.recording import Recording
from tests.hardware.media.making import write


@pytest.fixture
def replay(models, tmp_path):
    return lambda *args: main(
        ["replay", *map(str, args), "--out", str(tmp_path / "out"), "--models", str(models)]
    )


def test_results_are_named_by_stem_and_by_path_where_stems_clash(tmp_path):
    expected = {
        "a/Talk.mp4": "a/Talk",
        "a/other.v2.mp4": "other.v2",
        "b/talk.mp4": "b/talk.mp4",
        "b/talk.wav": "b/talk.wav",
        "c/x.MP4": "c/x.MP4-5",
        "c/x.mp4": "c/x.mp4-6",
    }
    for name in [*expected, "out/old/annotated.mp4", "out/old/events.jsonl"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    jobs = plan([tmp_path, tmp_path / "a/../b/talk.wav"])
    assert {str(Path(job.source).relative_to(tmp_path)): job.name for job in jobs} == expected
    assert plan([tmp_path / "...mp4"])[0].name == "...mp4"
    with pytest.raises(BadInput, match="--audio goes with one recording"):
        plan([tmp_path], audio=tmp_path / "b/talk.wav")
    with pytest.raises(BadInput, match="holds no video or sound"):
        plan([tmp_path / "out"])


def test_a_bad_file_is_reported_at_the_end_and_stops_nothing_else(tmp_path, replay, caplog):
    (tmp_path / "in/sub").mkdir(parents=True)
    (tmp_path / "in/.DS_Store").write_text("stray")
    (tmp_path / "in/a 100%.mp4").write_text("not media")
    write(tmp_path / "in/sub/b: é.flac", video=None, seconds=0.5)
    write(tmp_path / "in/silent.mp4", audio=None, seconds=1)
    assert replay(tmp_path / "in") == 1
    assert (
        caplog.messages[-2] == "1 of 3 recordings failed:"
        and "a 100%.mp4: not a video" in caplog.messages[-1]
    )
    ticks = {
        folder.name: len(list(read_events(folder / "events.jsonl"))) for folder in tmp_path.glob("out/*")
    }
    assert ticks == {"b: é": 3, "silent": 5}


def test_what_is_not_media_gets_one_line_and_status_2(tmp_path, replay, capsys):
    (tmp_path / "notes.mp4").write_text("not media")
    assert replay(tmp_path / "notes.mp4") == 2
    assert len(capsys.readouterr().err.splitlines()) == 1 and not (tmp_path / "out").exists()


def test_separate_sound_and_an_annotated_copy(tmp_path, replay, data, capsys):
    clip = data / "people/s11/bwaf7a.mp4"
    assert replay(write(tmp_path / "a.mp4", audio=None, seconds=3), "--audio", clip, "--video") == 0
    summary = json.loads((tmp_path / "out/a/summary.json").read_text())
    assert summary["talk_time_s"]["guest-1"] > 0.5 and "guest-1" in capsys.readouterr().out
    assert (summary["duration_s"], summary["picture_size"]) == (3.0, [128, 72])
    copy = Recording(tmp_path / "out/a/annotated.mp4")
    assert copy.has_sound and copy.duration_s == pytest.approx(3, abs=0.1)


def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_output(tmp_path, data, models):
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    command = [
        sys.executable,
        "-m",
        "lookwho",
        "replay",
        data / "scenes/pair.mkv",
        "--out",
        tmp_path,
        "--video",
    ]
    with (
        subprocess.Popen([*command, "--models", models], stderr=theirs) as process,
        os.fdopen(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        while b"/60 s" not in shown:
            shown += screen.read(999)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert not json.loads((tmp_path / "pair/summary.json").read_text())["complete"]
    assert 0 < len(list(read_events(tmp_path / "pair/events.jsonl"))) < 300


@pytest.mark.parametrize("option", ["--video", "--report"])
def test_a_full_disk_is_named_and_the_earlier_results_stay(lookwho, small_disk, option):
    command = ["replay", TALKERS_DIR / "ben/0.mp4", "--out", small_disk.path, "--engine", "classic"]
    lookwho(*command)
    before = {path: path.read_bytes() for path in (small_disk.path / "0").iterdir()}
    small_disk.fill(spare_bytes=20_000)
    errors = lookwho(*command, option, status=1).stderr
    assert re.search(r"cannot write \S+\.mp4: No space left on device\n$", errors)
    assert before == {path: path.read_bytes() for path in before}
    assert not list(small_disk.path.rglob("*.mp4"))
