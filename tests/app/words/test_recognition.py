"""The real recogniser, with the smallest model as its publisher serves it."""

import functools
import http.server
import json
import os
import subprocess
import sys
import threading
import wave

import numpy as np
import pytest
from playwright.sync_api import expect

import lookwho
from lookwho.commands.cli import main
from lookwho.core.messages.clock import RATE_HZ
from lookwho.hardware.media.samples import read_sound
from lookwho.words import weights
from lookwho.words.recogniser import LOOP, whole_words
from lookwho.words.transcript import read_transcript, text_of

SETTINGS = """
words = { model = "tiny", live_model = "tiny" }
live = { deadline_s = 12, sound_deadline_s = 12, hang_s = 60 }  # long enough for a slow machine
"""
FIRST, SECOND = "in all our blood", "the medical man"


@pytest.fixture(scope="module")
def options(models, tmp_path_factory):
    path = tmp_path_factory.mktemp("words") / "settings.toml"
    path.write_text(SETTINGS)
    assert weights.ensure_weights("tiny", None) == weights.find_weights("tiny", str(models))
    return {"settings": path, "models": models, "gallery": False}


@pytest.fixture(scope="module")
def readers(data):
    """Two people, for 3.5 s and 7 s."""
    first, second = (read_sound(data / f"voices/strangers/{name}.flac") for name in ("ls1688", "ls1998"))
    return first[: round(3.5 * RATE_HZ)], second[: 7 * RATE_HZ]


def pause(seconds):
    return np.zeros(round(seconds * RATE_HZ), np.float32)


def write_wav(path, *parts):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
        file.writeframes((np.concatenate(parts) * 32767).astype(np.int16).tobytes())
    return path


def arguments(options):
    return [
        "--transcribe",
        "--no-gallery",
        "--settings",
        str(options["settings"]),
        "--models",
        str(options["models"]),
    ]


def test_replay_says_who_said_what_and_reaches_no_host(options, readers, loopback_only, program, tmp_path):
    """The second reader speaks across the end of the recogniser's first window."""
    path = write_wav(tmp_path / "talk.wav", readers[0], pause(22), readers[1])
    trace = [program("strace"), "-f", "--seccomp-bpf", "-o", tmp_path / "trace", "-e", "trace=connect,sendto"]
    command = [sys.executable, "-m", "lookwho", "replay", path, "--out", tmp_path, "--workers", "1"]
    environment = {name: os.environ[name] for name in ("PATH", "XDG_CACHE_HOME")} | {"HOME": str(tmp_path)}
    subprocess.run([*loopback_only, *trace, *command, *arguments(options)], env=environment, check=True)
    assert "AF_INET" not in (tmp_path / "trace").read_text()
    stored = json.loads((tmp_path / "talk/transcript.json").read_text())
    first, second = stored["turns"]
    assert stored["language"] == "en" and (first["person"], second["person"]) == ("guest-1", "guest-2")
    assert FIRST in first["text"] and SECOND in second["text"]
    assert first["end_s"] < 4 and 25 < second["start_s"] < 26.5
    assert list(first["words"][0]) == ["word", "start_s", "end_s"]


def test_music_gives_no_words_and_the_last_update_has_the_rest(options, readers, data, tmp_path):
    music = read_sound(data / "noise/vibe_ace.ogg")[: 6 * RATE_HZ]
    path = write_wav(tmp_path / "talk.wav", music, pause(1), readers[0])
    run = lookwho.replay(path, transcribe=True, language="en-GB", **options)
    said = [word for update in run for one in update.said for word in one.words]
    assert said == run.transcript().wording().words and FIRST in text_of(said) and said[0].start_s > 6.5
    with pytest.raises(lookwho.BadInput, match="not one of these codes"):
        lookwho.replay(path, transcribe=True, language="english", **options)


def test_a_feed_gives_no_words_for_the_robots_own_voice(options, readers):
    feed = lookwho.Feed(picture=False, transcribe=True, language="en", **options)
    feed.robot_speaking = True
    updates = feed.push_sound(np.concatenate([readers[1], pause(0.5)]), RATE_HZ)
    feed.robot_speaking = False
    updates += feed.push_sound(readers[0], RATE_HZ) + feed.finish()
    text = " ".join(one.text for update in updates for one in update.said)
    assert FIRST in text and "medical" not in text and feed.transcript().turns[0].start_s > 7


def test_live_words_come_as_a_turn_ends(options, readers, page, tmp_path):
    path = write_wav(tmp_path / "talk.wav", readers[0], pause(120))
    with lookwho.Live(path, transcribe=True, **options) as run, lookwho.Dashboard(run) as dashboard:
        page.goto(dashboard.url)
        update = next(update for update in run if update.said)
        assert update.t < 25 and update.said[0].person == "guest-1"  # before a full window forces them out
        expect(page.locator("#said")).to_contain_text(FIRST)
    assert FIRST in run.transcript().turns[0].text


def test_a_batch_adds_words_once(options, readers, tmp_path, capsys):
    (tmp_path / "in").mkdir()
    write_wav(tmp_path / "in/talk.wav", readers[0])
    for state in ("done", "kept"):
        assert main(["replay", str(tmp_path / "in"), "--out", str(tmp_path), *arguments(options)]) == 0
        assert state in capsys.readouterr().out
    assert FIRST in read_transcript(tmp_path / "talk/transcript.json").turns[0].text


def test_the_check_of_the_models_covers_the_recogniser(options, capsys):
    check = ["models", "--check", "--transcribe", "--engine", "classic"]
    assert main([*check, "--settings", str(options["settings"])]) == 0
    assert main(check) == 1 and "missing       Whisper small" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("pieces", "unspaced", "expected"),
    [
        ([" ♪", " An", " e", "-mail:", " 5", " %"], False, ["An", "e-mail:", "5 %"]),
        (["ท", "ี่", "น", "ี่", " OK"], True, ["ที่", "นี่", "OK"]),
    ],
)
def test_pieces_become_whole_words(pieces, unspaced, expected):
    words = whole_words([(piece, n, n + 1) for n, piece in enumerate(pieces)], unspaced=unspaced)
    assert [word.word for word in words] == expected and text_of(words) == "".join(pieces).lstrip(" ♪")


def test_loops_are_told_from_ordinary_repetition():
    assert LOOP.search(" so" + " yeah," * 6) and LOOP.search(" i am in new jersey now." * 3)
    assert not LOOP.search(" no, no, no, it was very, very far: 1000000 miles. that is it, that is it.")


def test_a_changed_download_leaves_nothing(tmp_path, monkeypatch):
    served = tmp_path / "openai/whisper-tiny/resolve" / weights.RELEASES["tiny"].revision
    served.mkdir(parents=True)
    (served / "config.json").write_text("{}")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setattr(weights, "HUB", f"http://127.0.0.1:{server.server_port}")
        with pytest.raises(lookwho.Failure, match="wrong SHA-256"):
            weights.download_weights("tiny", str(tmp_path / "models"))
    assert not list((tmp_path / "models").iterdir())
    with pytest.raises(lookwho.BadInput, match="nor a folder"):
        weights.ensure_weights("large", None)
