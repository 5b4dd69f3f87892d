"""A study of real voices and faces, from the replay to names and the gallery."""

import shutil
import wave
from unittest.mock import ANY

import numpy as np
import pytest

from lookwho.commands.cli import main
from lookwho.core.formats.results import read_summary
from lookwho.core.gallery.store import Gallery
from lookwho.hardware.media.samples import read_sound
from tests.app.study.making import turns


@pytest.fixture
def command(models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOOKWHO_MODELS", str(models))
    (tmp_path / "in").mkdir()

    def run(line, status=0):
        assert main(line.split()) == status

    return run


def conversation(path, *voices):
    parts = [part for voice in voices for part in (read_sound(voice, 5), np.zeros(16_000))]
    with wave.open(path, "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes((np.concatenate(parts) * 32767).astype("<i2"))


def speakers(folder):
    return list(dict.fromkeys(person for person, *_ in turns(folder)))


def test_a_study_keeps_its_labels_and_names_as_it_grows(command, data, tmp_path, caplog):
    people, later, out = data / "voices/people", data / "voices/test", tmp_path / "out"
    conversation("in/b.wav", people / "ls27/voice.flac", people / "ls1088/voice.flac")
    conversation("in/c.wav", people / "ls118/voice.flac", later / "ls27.flac")
    replay = "replay in --out out --no-gallery --workers 1 --same-people"
    command(replay)
    assert [speakers(out / name) for name in "bc"] == [["guest-1", "guest-2"], ["guest-3", "guest-1"]]
    command("name out guest-1 Ann")
    events = (out / "b/events.jsonl").stat().st_mtime_ns
    conversation("in/a.wav", later / "ls1088.flac", later / "ls27.flac", people / "ls32/voice.flac")
    (tmp_path / "in/c.wav").unlink()
    command(f"{replay} --report", status=1)
    assert "c.wav is missing" in caplog.text
    assert [speakers(out / name) for name in "abc"] == [
        ["guest-2", "Ann", "guest-4"],
        ["Ann", "guest-2"],
        ["guest-3", "Ann"],
    ]
    assert (out / "b/events.jsonl").stat().st_mtime_ns == events  # its report came from the finished results
    assert all('"name": "Ann"' in (out / name / "report.html").read_text() for name in "ab")
    assert {path.suffix for path in out.glob("*/*")} == {".json", ".jsonl", ".rttm", ".html"}
    assert max(path.stat().st_size for path in out.glob("*/*.json")) < 6000  # too small to hold prints
    rttm = out / "a/turns.rttm"
    rttm.write_text(rttm.read_text().replace("guest-2", "guest-9"))
    shutil.rmtree(out / "c")
    command(f"{replay} --again")
    assert [speakers(out / name) for name in "ab"] == [[ANY, "Ann", ANY], ["Ann", speakers(out / "a")[0]]]


def test_a_face_is_shared_named_and_enrolled(command, data, tmp_path):
    clips = [*sorted((data / "people/s1").iterdir())[:2], min((data / "people/s4").iterdir())]
    for name, clip in zip("abc", clips, strict=True):
        shutil.copy(clip, f"in/{name}.mp4")
    out = tmp_path / "out"
    command("replay in --out out --no-gallery --workers 1 --same-people --report")
    assert [speakers(out / name) for name in "abc"] == [["guest-1"], ["guest-1"], ["guest-2"]]
    command("name out guest-1 Ann --enroll --gallery new/g.db")
    assert '"name": "Ann"' in (out / "b/report.html").read_text() and not read_summary(out / "b")["outdated"]
    with Gallery(tmp_path / "new/g.db") as gallery:
        ((name, faces, speech_s),) = gallery.people()
    assert name == "Ann" and faces >= 2 and speech_s > 2
    command("name out guest-2 Ann --enroll --gallery new/g.db", status=2)
    assert speakers(out / "c") == ["guest-2"]
    rttm = out / "c/turns.rttm"
    rttm.write_text(rttm.read_text().replace("guest-2", "Cy"))
    command("replay in --out out --no-gallery --workers 1 --again")
    assert [speakers(out / name) for name in "abc"] == [["Ann"], ["Ann"], ["Cy"]]
    command("export out/c --format video")
    assert (out / "c/annotated.mp4").stat().st_size > 10_000
    command(f"replay {max((data / 'people/s1').iterdir())} --out later --gallery new/g.db")
    assert [speakers(folder) for folder in (tmp_path / "later").iterdir()] == [["Ann"]]
