import json
import shutil
import wave

import av
import numpy as np
import pytest
from PIL import Image

import lookwho
from lookwho.commands.cli import main
from lookwho.configs.settings import Settings
from lookwho.core.errors import BadInput
from lookwho.core.gallery.prints import load_enrolled
from lookwho.core.gallery.store import default_gallery_path
from lookwho.core.geometry import Box
from lookwho.core.messages.setup import Setup
from lookwho.core.pipeline.engines import engine_for
from lookwho.hardware.media.samples import read_pictures, read_sound
from lookwho.people.enrolment import Enroller, enrol

ODD_NAME = "<b>Zoë</b> =1+1 李"


def first_picture(clip):
    return next(read_pictures(clip, 1)).picture


def photo(path, *clips):
    """The first frames of the clips, side by side."""
    pictures = map(first_picture, clips)
    frames = [picture.cut(Box(0, 0, *picture.size), picture.size, colour=True) for picture in pictures]
    Image.fromarray(np.hstack(frames)[..., ::-1]).save(path)
    return path


def sound(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.ndim, 2, 16_000, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return path


@pytest.fixture(scope="module")
def clips(data):
    return {name: sorted((data / "people" / name).iterdir()) for name in ("s1", "s4")}


@pytest.fixture
def command(capsys, caplog, models, monkeypatch, tmp_path):
    """Runs on a default gallery of this test's own."""
    monkeypatch.setenv("LOOKWHO_MODELS", str(models))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))

    def run(*args, status=0):
        caplog.clear()
        assert main([*map(str, args)]) == status
        return "".join(capsys.readouterr()) + caplog.text

    return run


def test_a_folder_of_people_is_enrolled_once_for_every_engine(tmp_path, clips, command, setup):
    for name in ("s1", "s4"):
        (tmp_path / "people" / name).mkdir(parents=True)
        shutil.copy(clips[name][0], tmp_path / "people" / name / "clip.MP4")
    for stray in (".DS_Store", "s1/._clip.mp4", "s1/Thumbs.db", "s4/notes.txt"):
        (tmp_path / "people" / stray).write_text("stray")
    assert "s4: added 3 face crops" in command("enroll", "--from", tmp_path / "people")
    before = default_gallery_path().read_bytes()
    assert command("enroll", "--from", tmp_path / "people") == "s1: nothing new\ns4: nothing new\n"
    enrolled = load_enrolled(None, setup)
    assert default_gallery_path().read_bytes() == before

    later = engine_for(setup).voice_embedder()([read_sound(clips["s4"][1])])
    assert enrolled.voices.owners[(enrolled.voices.rows @ later[0]).argmax()] == "s4"
    classic = load_enrolled(None, Setup(Settings(engine="classic")))
    assert set(classic.faces.owners) == set(classic.voices.owners) == {"s1", "s4"}


def test_a_face_alone_or_a_very_quiet_voice_alone_will_do(tmp_path, clips, command):
    command("enroll", ODD_NAME, photo(tmp_path / "me.jpg", clips["s1"][0]))
    command("enroll", "Bo", sound(tmp_path / "me.wav", 0.01 * read_sound(clips["s4"][0])))
    face, voice = json.loads(command("people", "list", "--json"))
    assert face == {"name": ODD_NAME, "faces": 1, "speech_s": 0}
    assert voice["faces"] == 0
    assert 1 < voice["speech_s"] < 2.5


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_photo_that_is_not_upright_gives_the_same_face(tmp_path, clips, setup, quarters):
    enroller, upright = Enroller(setup), photo(tmp_path / "upright.png", clips["s1"][0])
    Image.open(upright).crop((10, 0, 256, 230)).rotate(90 * quarters, expand=True).save(
        tmp_path / "turned.png"
    )
    assert enroller.read(upright).face[0] @ enroller.read(tmp_path / "turned.png").face[0] > 0.85


def test_stereo_in_opposite_phase_does_not_cancel(tmp_path, clips, command, models):
    voice = read_sound(clips["s4"][0])
    stereo = np.stack([voice, -voice], axis=1)
    assert "0 face crops, 1." in command("enroll", "Ada", sound(tmp_path / "ada.wav", stereo))
    feed = lookwho.Feed(picture=False, gallery=False, models=models)
    turns = [turn for update in feed.push_sound(stereo, 16_000) + feed.finish() for turn in update.finished]
    assert max(turn.sound.max() for turn in turns) == pytest.approx(voice.max())


def test_bad_samples_are_refused_by_name_and_cost_no_others(tmp_path, clips, data, command):
    voices = [read_sound(path, 4) for path in sorted((data / "voices" / "people").glob("*/*.flac"))[:2]]
    Image.new("RGB", (300, 200), "grey").save(tmp_path / "wall.png")
    (tmp_path / "text.mp4").write_text("not a video")
    refused = {
        photo(tmp_path / "both.jpg", clips["s1"][0], clips["s4"][0]): "it shows several people",
        photo(tmp_path / "other.jpg", clips["s4"][0]): "it shows another face",
        sound(tmp_path / "two.wav", np.concatenate(voices)): "several people speak",
        sound(tmp_path / "silence.wav", np.zeros(16_000)): "no face and no speech",
        tmp_path / "wall.png": "no face and no speech",
        tmp_path / "text.mp4": "not a video",
        tmp_path / "absent.jpg": "no such file",
    }
    good = [photo(tmp_path / f"{n}.jpg", clips["s1"][n]) for n in range(2)]
    printed = command("enroll", "Ada", *refused, *good, status=1)
    for path, cause in refused.items():
        assert f"{path}: {cause}" in printed
    assert "Ada: added 2 face crops, 0.0 s" in printed
    assert "another face" in command("enroll", "ada", tmp_path / "other.jpg", status=2)


def test_another_voice_is_not_added_to_a_person(tmp_path, clips, command):
    command("enroll", "Ada", clips["s4"][0])
    own, other = (sound(tmp_path / f"{name}.wav", read_sound(clips[name][1])) for name in ("s4", "s1"))
    printed = command("enroll", "ada", own, other, status=1)
    assert f"{other}: it holds another voice than the other samples of Ada" in printed
    assert "Ada: added 0 face crops, 1." in printed


def test_of_two_different_faces_neither_is_taken_on_trust(tmp_path, clips, setup):
    photos = [photo(tmp_path / f"{name}.jpg", clips[name][0]) for name in clips]
    assert all(outcome.refusal for outcome in enrol({"Ada": photos}, tmp_path / "g.db", setup))
    cut = [first_picture(clips[name][0]) for name in ("s1", "s1", "s4", "s4")]
    with pytest.raises(BadInput, match="one after another"):
        Enroller(setup).pick(cut, np.zeros(0))


def test_a_voice_over_is_not_taken_for_the_silent_face(tmp_path, clips, command):
    with av.open(str(tmp_path / "filmed.mkv"), "w") as out:
        still = av.VideoFrame.from_image(Image.open(photo(tmp_path / "still.png", clips["s1"][0])))
        video = out.add_stream("mpeg4", 25, width=still.width, height=still.height)
        audio = out.add_stream("flac", 16_000, layout="mono")
        voice = av.AudioFrame.from_ndarray(read_sound(clips["s4"][0])[None], "flt", "mono")
        voice.sample_rate, voice.pts = 16_000, 0
        for still.pts in range(75):
            out.mux(video.encode(still))
        out.mux([*video.encode(), *audio.encode(voice), *audio.encode()])
    printed = command("enroll", "Ada", tmp_path / "filmed.mkv")
    assert "3 face crops, 0.0 s of speech" in printed
    assert "that voice is left out" in printed


def test_people_commands(tmp_path, clips, command):
    assert "Nobody" in command("people", "list")
    me = photo(tmp_path / "me.jpg", clips["s1"][0])
    assert "name first" in command("enroll", me, me, status=2)
    assert "reserved" in command("enroll", "guest-1", me, status=2)
    command("enroll", "Ada", me)
    command("people", "rename", "ada", ODD_NAME)
    command("people", "export", tmp_path / "backup.db")
    command("people", "forget", ODD_NAME)
    assert "Nobody" in command("people")
    other = tmp_path / "other.db"
    assert "no gallery" in command("people", "list", "--gallery", other, status=2)
    command("people", "import", tmp_path / "backup.db", "--gallery", other)
    assert ODD_NAME in command("people", "--gallery", other, "list")


def test_a_neighbour_who_is_cut_off_by_the_edge_does_not_count(data, models, tmp_path):
    both = Image.open(
        photo(tmp_path / "both.png", *(min((data / "people" / n).iterdir()) for n in ("s1", "s4")))
    )
    both.crop((0, 0, round(0.78 * both.width), both.height)).save(tmp_path / "loose.png")
    assert (
        main(
            [
                "enroll",
                "Ada",
                *map(str, [tmp_path / "loose.png", "--gallery", tmp_path / "g.db", "--models", models]),
            ]
        )
        == 0
    )
