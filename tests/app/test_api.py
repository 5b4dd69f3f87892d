import runpy
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest

import lookwho
from lookwho.commands.cli import main
from lookwho.configs.rig import Camera, Rig
from lookwho.core.formats.results import read_events
from lookwho.core.geometry import Box
from lookwho.hardware.media.recording import Recording
from lookwho.hardware.media.samples import read_sound
from lookwho.loading import load_setup
from lookwho.scoring.runs import runs_in
from tests.hardware.media.making import shortened

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
NOON_S = 1_800_000_000


@pytest.fixture(autouse=True)
def at_home(models, monkeypatch, tmp_path):
    monkeypatch.setenv("LOOKWHO_MODELS", str(models))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def clip(data):
    return data / "people/s11/bwaf7a.mp4"


@pytest.fixture(scope="module")
def replay(clip, models):
    return lookwho.replay(clip, models=models)


@pytest.fixture(scope="module")
def updates(replay):
    return list(replay)


def events(updates):
    return [lookwho.Event(update.t, update.speakers, update.faces) for update in updates]


def example(name, *args, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, *map(str, args)])
    runpy.run_path(str(EXAMPLES / name))


def test_importing_is_light_and_every_name_is_there():
    code = "import sys, lookwho; sys.exit(len({'numpy', 'av', 'ray', 'msgspec'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert all(getattr(lookwho, name).__name__ == name for name in lookwho.__all__)


def test_the_command_writes_the_events_that_the_api_gives(clip, replay, updates):
    assert main(["replay", str(clip), "--out", "out"]) == 0
    assert list(read_events(Path("out/bwaf7a/events.jsonl"))) == events(updates)
    run = runs_in(Path("out"))["bwaf7a"]
    assert replay.timeline.final and run.timeline().segments() == replay.timeline.segments()
    assert run.turns() == replay.timeline.turns() != []
    assert [update.t for update in updates] == [round(tick / 5, 1) for tick in range(1, 16)]


def test_a_turn_holds_the_speech(clip, updates):
    (turn,) = [turn for update in updates for turn in update.finished]
    assert [person for update in updates for person in update.started] == [turn.person]
    assert np.sum(turn.sound**2) > 0.95 * np.sum(read_sound(clip) ** 2)


def test_cutting_a_recording_changes_no_earlier_event(clip, updates, tmp_path):
    early = list(lookwho.replay(shortened(clip, tmp_path / "cut.mp4", 1.6)))
    assert events(early[:7]) == events(updates[:7])
    assert early[-1].finished


def test_pushed_input_gives_the_answer_of_the_file_and_follows_the_head(clip, updates):
    feed, pushed = lookwho.Feed(rig=Rig(Camera(30))), []
    mono, buffer = (read_sound(clip) * 32767).astype(np.int16), None
    for index, (picture, time_s) in enumerate(Recording(clip).timed_pictures()):
        pixels = picture.cut(Box(0, 0, *picture.size), picture.size, colour=True)
        buffer = np.empty_like(pixels) if buffer is None else buffer
        buffer[:] = pixels  # as a camera driver reuses its memory
        feed.push_pose(40, 0, NOON_S + time_s)
        pushed += feed.push_picture(buffer, NOON_S + time_s)
        pushed += feed.push_sound(mono[640 * index : 640 * (index + 1)], 16_000, NOON_S + time_s)
    assert len(pushed) == 14
    pushed += feed.finish()
    assert feed.timeline.final and list(feed.timeline.talk_time_s()) == ["guest-1"] and not feed.finish()
    assert [update.t for update in pushed] == [update.t for update in updates]
    assert sum(bool(a.speakers) != bool(b.speakers) for a, b in zip(pushed, updates, strict=True)) <= 1
    assert pushed[8].speakers[0].face == pushed[8].faces[0].id
    assert pushed[8].faces[0].azimuth_deg == pytest.approx(40, abs=5)


def test_a_feed_goes_on_without_pictures_and_ignores_the_robots_voice(clip):
    feed, mono = lookwho.Feed(), read_sound(clip)
    feed.robot_speaking = True
    pushed = [update for chunk in np.split(mono, 30) for update in feed.push_sound(chunk, 16_000)]
    assert 8 <= len(pushed) < 14
    assert not any(update.speakers for update in pushed + feed.finish())


def test_a_feed_names_what_is_wrong():
    feed = lookwho.Feed()
    feed.push_sound(np.zeros(160), 16_000, NOON_S)
    for push, cause in [
        (lambda: feed.push_picture(np.zeros((9, 9, 3)), NOON_S), "uint8"),
        (lambda: feed.push_picture(np.zeros((9, 9), np.uint8), NOON_S * 1000), "give seconds"),
        (lambda: feed.push_sound(np.zeros((2, 160)), 16_000), "160 channels"),
        (lambda: feed.push_pose(np.nan, 0, NOON_S), "finite"),
    ]:
        with pytest.raises(lookwho.BadInput, match=cause):
            push()


@pytest.mark.parametrize(("speakers", "bounds"), [(3, (3, 3)), (" 2-5", (2, 5)), ((2, 5), (2, 5))])
def test_the_number_of_speakers_reaches_the_settings(speakers, bounds, caplog):
    fusion = load_setup(speakers=speakers, engine="classic", gallery=False).settings.fusion
    assert (fusion.min_speakers, fusion.max_speakers) == bounds
    assert "the classic engine takes no number of speakers" in caplog.text


@pytest.mark.parametrize("given", ["--speakers=0", "--speakers=5-2", "--speakers=x", "--settings=s.toml"])
def test_an_impossible_number_of_speakers_gets_one_line(clip, given, capsys):
    Path("s.toml").write_text("[fusion]\nmin_speakers = 5\nmax_speakers = 2")
    for command in (["replay", str(clip), "--out", "out"], ["live", "--source", str(clip)]):
        assert main([*command, given]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert "speakers" in line


def test_a_refused_sample_is_an_error():
    Path("notes.mp4").write_text("not media")
    with pytest.raises(lookwho.BadInput, match=r"notes\.mp4"):
        lookwho.enrol("ada", "notes.mp4", gallery="g.db")


def test_the_example_that_enrols(clip, monkeypatch, capsys):
    example("who_speaks.py", "Zoë", clip, clip, monkeypatch=monkeypatch)
    assert capsys.readouterr().out.endswith(" s  Zoë\n")


def test_the_example_that_pushes(clip, monkeypatch):
    with wave.open("a.wav", "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes((read_sound(clip) * 32767).astype("<i2").tobytes())
    example("own_sound.py", "a.wav", monkeypatch=monkeypatch)
    assert sum(len(read_sound(path)) for path in Path().glob("turn-*.wav")) > 16_000


def test_the_live_example(clip):
    command = [sys.executable, EXAMPLES / "greeter.py", clip]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Hello, guest-1" in done.stdout and "guest-1 spoke for" in done.stdout
