import numpy as np
import pytest

from lookwho.core.geometry import Box
from lookwho.core.messages.clock import tick_end_s
from lookwho.core.messages.fusion import Event, Face, Speaker
from lookwho.hardware.media.recording import Recording
from lookwho.hardware.media.samples import read_sound
from lookwho.outputs.drawing import LIT, QUIET, draw
from lookwho.outputs.terminal import print_talk
from lookwho.outputs.video import AnnotatedVideo
from tests.hardware.media.making import time_in, write

NAME = "<b>Zoë</b> =1+1 李"
FACES = (Face(1, (40, 40, 50, 50), NAME, True, 0.9), Face(2, (200, 40, 50, 50), "guest-1", False, 0.1))


def drawn(*speakers, faces=FACES):
    pixels = np.zeros((360, 640, 3), np.uint8)
    draw(pixels, Event(1, speakers, faces))
    return pixels


def test_only_the_speakers_face_is_lit():
    pixels = drawn(Speaker(NAME, True, 1, None, 0.9))
    assert tuple(pixels[65, 40]) == LIT and tuple(pixels[65, 200]) == QUIET


@pytest.mark.parametrize("azimuth_deg", [70, -70])
def test_a_speaker_out_of_view_shows_on_their_side(azimuth_deg):
    lit = (drawn(Speaker("ada", True, None, azimuth_deg, 0.9)) == LIT).all(axis=2)
    label_x, needle_x = np.nonzero(lit[:, :595])[1].mean(), 595 + np.nonzero(lit[:, 595:])[1].mean()
    assert not lit[180:].any()  # where a player has its controls
    assert (label_x < 320) == (needle_x < 615) == (azimuth_deg > 0)


def test_names_in_other_scripts_are_told_apart_and_long_ones_fit():
    names = ["Дима", "Саша", "Άννα", "x" * 100]
    pictures = {drawn(faces=(Face(1, (630, -9, 50, 50), name, True, 0),)).tobytes() for name in names}
    assert len(pictures) == len(names)


@pytest.mark.parametrize("video", ["libx264", None])
def test_the_copy_has_the_sound_and_pictures_in_step(tmp_path, video):
    source = write(tmp_path / "a.mkv", video=video, size=(640, 360), seconds=1)
    recording = Recording(source)
    with AnnotatedVideo(tmp_path / "a: b.mp4") as copy:
        for sound, frames in recording.blocks():
            event = Event(tick_end_s(sound.tick), (Speaker(NAME, True, 1, 5, 0.9),), FACES)
            copy.add(sound, frames, event if sound.tick else None, recording.end_s)
    pictures = list(Recording(tmp_path / "a: b.mp4").timed_pictures())
    assert len(pictures) == 25 and (tmp_path / "a: b.mp4").stat().st_mode & 0o077 == 0
    assert np.std(read_sound(tmp_path / "a: b.mp4")[:16_000] - read_sound(source)) < 0.02
    if video:
        assert all(abs(time_in(picture) - time_s) < 0.04 for picture, time_s in pictures)
        blue, green, _ = pictures[12].picture.cut(Box(39, 60, 2, 8), (1, 1), colour=True)[0, 0]
        assert green > blue + 40  # neither the red behind the box nor the grey of a listener


def test_the_table_shows_names_as_plain_text(capsys):
    print_talk({"talk_time_s": {"[red]a[/red] :smile:": 3.0, NAME: 1.0}}, "a\x1b[2J.mp4")
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines == ["a?[2J.mp4", "Person Spoke Share", "[red]a[/red] :smile: 3.0 s 75%", f"{NAME} 1.0 s 25%"]
