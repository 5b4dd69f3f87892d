"""Damaged files, files that are not media, and files that point elsewhere."""

import functools
import http.server
import threading
import wave

import av
import numpy as np
import pytest
from PIL import Image

from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import shown
from lookwho.hardware.media.recording import Recording
from tests.hardware.media.making import assert_pictures, assert_sound, write


@pytest.fixture
def server(tmp_path):
    """Serves the test's folder on loopback, and notes what is asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)
    ) as web:
        threading.Thread(target=web.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{web.server_port}", asked
        web.shutdown()


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("a.mkv", {}),
        ("unclosed.mkv", {"options": {"live": "1"}}),
        ("a.mp4", {"audio": "aac", "options": {"movflags": "faststart"}}),
        (
            "pieces.mp4",
            {"audio": "alac", "options": {"movflags": "empty_moov+delay_moov", "frag_duration": "500000"}},
        ),
        ("a.avi", {"video": "mpeg4", "audio": "pcm_s16le"}),
        ("a.ts", {"audio": "aac"}),
        ("a.flac", {"video": None}),
        ("a.wav", {"video": None, "audio": "pcm_s16le"}),
        ("a.mp3", {"video": None, "audio": "libmp3lame"}),
    ],
)
def test_a_recording_that_was_cut_off_is_read_as_far_as_it_goes(tmp_path, caplog, name, how):
    path = write(tmp_path / name, seconds=3, **how)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    sounds, frames = zip(*Recording(path).blocks(), strict=True)
    assert 7 <= len(sounds) <= 14
    assert sounds[4].samples.std() > 0.2
    if how.get("video", True):
        assert_pictures(frames, to_s=1, within_s=0.1)
    assert len(caplog.messages) == 1 and f"{name} is cut off" in caplog.text


def test_a_browsers_webm_states_no_length_and_is_whole_unless_cut(tmp_path, caplog):
    how = {"video": "libvpx", "audio": "libopus", "rate_hz": 48_000, "options": {"live": "1"}}
    recording = Recording(path := write(tmp_path / "a.webm", **how))
    assert recording.duration_s is None and len(list(recording.blocks())) >= 11 and not caplog.messages
    path.write_bytes(path.read_bytes()[:-100])
    list(Recording(path).blocks())
    assert "cut off" in caplog.text


def test_a_wav_file_whose_sizes_were_never_filled_in(tmp_path, caplog):
    content = bytearray(write(tmp_path / "a.wav", video=None, audio="pcm_s16le").read_bytes())
    at = content.index(b"data") + 4
    content[4:8] = content[at : at + 4] = bytes(4)
    (tmp_path / "a.wav").write_bytes(content)
    assert_sound(list(Recording(tmp_path / "a.wav").sounds()))
    assert "never closed" in caplog.text


def test_damage_in_the_middle_costs_only_that_part(tmp_path, caplog):
    path = write(tmp_path / "a.flac", seconds=3, video=None)
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 2000] = bytes(2000)
    path.write_bytes(content)
    sounds = list(Recording(path).sounds())
    assert len(sounds) == 16
    assert_sound(sounds, from_s=2.2, to_s=2.9)
    assert "gaps in its sound add up to" in caplog.text


def test_an_mp4_without_its_index_is_explained(tmp_path):
    path = write(tmp_path / "a.mp4", audio="aac")
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(BadInput, match="has no index"):
        Recording(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.mp3", "a.wav", "a.flac", "a.ts", "a.h264", "a.txt"])
@pytest.mark.parametrize(
    "content", [b"", b"minutes of the meeting\n" * 99, np.random.default_rng(0).bytes(9999)], ids=len
)
def test_what_is_not_media_is_refused_in_one_line(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match=rf"^.*{name}[^\n]*$"):
        list(Recording(tmp_path / name).blocks())


def test_a_photo_or_a_missing_file_is_no_recording(tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "a.jpg")
    with pytest.raises(BadInput, match="not a video or sound recording"):
        Recording(tmp_path / "a.jpg")
    with pytest.raises(BadInput, match="No such file"):
        Recording(tmp_path / "b.mp4")


@pytest.mark.parametrize("suffix", [".mp4", ".m3u8", ".ffconcat"])
@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.ts\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nhttp://{host}/other.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_file_cannot_name_other_files_or_addresses(tmp_path, server, suffix, text):
    host, asked = server
    write(tmp_path / "other.ts", audio="aac", seconds=0.2)
    (path := tmp_path / f"list{suffix}").write_text(text.format(host=host))
    for source in (path, f"http://{host}/{path.name}"):
        with pytest.raises(BadInput, match="not a video or sound recording"):
            Recording(source)
    assert asked == [f"/{path.name}"]


def test_a_name_is_never_a_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.mkv")
    with pytest.raises(BadInput, match="No such file"):
        Recording("concat:a.mkv")
    write(tmp_path / "concat:a.mkv", seconds=1)
    assert len(list(Recording("concat:a.mkv").blocks())) == 6


def test_an_address_that_the_user_names_is_read_and_its_password_kept_quiet(tmp_path, server):
    write(tmp_path / "a.mkv")
    assert_sound(list(Recording(f"http://ada:secret@{server[0]}/a.mkv").sounds()))
    with pytest.raises(BadInput, match="404") as refusal:
        Recording(f"http://ada:secret@{server[0]}/b.mkv?password=secret")
    assert "secret" not in str(refusal.value) and refusal.value.__suppress_context__


@pytest.mark.parametrize(
    "rest", ["a:se@cret@cam/x", "cam/x?pwd=se@cret", "a:se/cret@cam/x", "cam/pwd=secret"]
)
def test_no_part_of_a_password_is_shown(rest):
    assert shown(f"rtsp://{rest}") in ("rtsp://cam", "rtsp://...")


def test_limits(tmp_path):
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W16000 H9000 F25:1 C420\nFRAME\n" + bytes(99))
    with pytest.raises(BadInput, match="over the limit of 37,748,736 pixels"):
        Recording(tmp_path / "huge.y4m")
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((64, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(12_800))
    with pytest.raises(BadInput, match="64 channels; the limit is 32"):
        Recording(tmp_path / "a.wav")
    with pytest.raises(BadInput, match=r"b\.wav: a sample rate of 1000 Hz"):
        Recording(write(tmp_path / "b.wav", video=None, audio="pcm_s16le", rate_hz=1000))


def test_a_tag_that_is_not_utf_8_does_no_harm(tmp_path):
    path = tmp_path / "tagged.wav"
    with av.open(path, "w") as file:
        file.metadata["title"] = "CafX"
        stream = file.add_stream("pcm_s16le", 16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.ones((1, 16_000), np.int16), "s16", "mono")
        frame.sample_rate = 16_000
        file.mux(stream.encode(frame))
    path.write_bytes(path.read_bytes().replace(b"CafX", "Café".encode("latin-1")))
    assert len(list(Recording(path).sounds())) == 6
