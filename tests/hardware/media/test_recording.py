"""Media as people have it gives the blocks of the clean file."""

import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition

from lookwho.configs.rig import Microphones
from lookwho.core.errors import BadInput
from lookwho.hardware.media.recording import Recording
from tests.hardware.media.making import SIZE, assert_pictures, assert_sound, picture_at, time_in, write

PAIR = Microphones(positions_m=((0, 0.1), (0, -0.1)))


def read(*args, **options):
    return tuple(zip(*Recording(*args, **options).blocks(), strict=True))


def lag_s(sounds):
    """How late the sound is, where a container cannot tell of the encoder's delay."""
    mono = np.concatenate([sound.samples[0] for sound in sounds[1:9]])
    times_s = 0.12 + np.arange(len(mono)) / 16_000
    clean = np.sin(2 * np.pi * (200 + 150 * times_s) * times_s)
    match = np.fft.irfft(np.fft.rfft(mono, 65536) * np.fft.rfft(clean, 65536).conj())
    return ((match.argmax() + 32768) % 65536 - 32768) / 16_000


def test_a_clean_file_has_a_block_for_each_tick_and_block_zero(tmp_path, caplog):
    sounds, frames = read(write(tmp_path / "a b: café%d.mkv", seconds=2.1))
    assert [sound.tick for sound in sounds] == [block.tick for block in frames] == list(range(12))
    assert not any(sound.lost_s for sound in sounds)
    assert_sound(sounds, from_s=0, to_s=2.1, error=0.001)
    assert_pictures(frames, within_s=0, to_s=2.1)
    assert not caplog.records


@pytest.mark.parametrize("fps", [10, 15, Fraction(30000, 1001), 30, 60])
def test_any_frame_rate(tmp_path, fps):
    _, frames = read(write(tmp_path / "a.mp4", fps=fps, audio=None))
    assert_pictures(frames, within_s=max(1 / fps - 0.017, 0.018))


def test_a_variable_rate_goes_by_timestamps(tmp_path):
    times_s = [*np.arange(0, 1, 1 / 60), *np.arange(1, 2, 1 / 23.05)]
    assert_pictures(read(write(tmp_path / "a.mp4", fps=60, times_s=times_s, audio=None))[1])


@pytest.mark.parametrize("rate_hz", [8000, 22_050, 44_100, 48_000, 96_000])
def test_any_sample_rate(tmp_path, rate_hz):
    sounds, frames = read(write(tmp_path / "a.mkv", rate_hz=rate_hz, video=None))
    assert_sound(sounds, error=0.01)
    assert len(sounds) == 11 and not any(block.pictures for block in frames)


@pytest.mark.parametrize(
    ("name", "video", "audio"),
    [
        ("a.mp4", "libx264", "aac"),
        ("a.mov", "mjpeg", "pcm_s24le"),
        ("a.webm", "libvpx", "libopus"),
        ("a.avi", "mpeg4", "libmp3lame"),
        ("reordered.avi", "libx264", "pcm_s16le"),
        ("a.ts", "libx264", "aac"),
        ("a.mpg", "mpeg2video", "mp2"),
        ("a.wav", None, "pcm_s16le"),
        ("bytes.wav", None, "pcm_u8"),
        ("floats.wav", None, "pcm_f32le"),
        ("a.flac", None, "flac"),
        ("a.mp3", None, "libmp3lame"),
        ("a.ogg", None, "libopus"),
    ],
)
def test_any_container(tmp_path, caplog, name, video, audio):
    pixel_format = "yuvj422p" if video == "mjpeg" else "yuv420p"
    path = write(tmp_path / name, video=video, audio=audio, rate_hz=48_000, pixel_format=pixel_format)
    sounds, frames = read(path)
    late_s = lag_s(sounds)
    assert abs(late_s) < 0.03
    assert_sound(sounds, late_s=-late_s, error=0.2)
    if video:
        assert_pictures(frames)
    assert len(sounds) in (11, 12) and not any(sound.lost_s for sound in sounds)
    assert not caplog.records


@pytest.mark.parametrize("pixel_format", ["yuv420p10le", "yuvj420p", "yuv444p", "nv12", "bgr0"])
def test_any_pixel_format(tmp_path, pixel_format):
    video = {"nv12": "rawvideo", "bgr0": "ffv1"}.get(pixel_format, "libx264")
    assert_pictures(read(write(tmp_path / "a.nut", video=video, pixel_format=pixel_format, audio=None))[1])


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotated_phone_video_is_upright(tmp_path, degrees, mirrored):
    path = write(
        tmp_path / "a.mp4",
        seconds=0.6,
        audio=None,
        stored=lambda pixels: np.rot90(pixels[:, ::-1] if mirrored else pixels, -degrees // 90),
        prepare=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored),
    )
    _, frames = read(path)
    assert frames[1].pictures[0].size == SIZE
    assert_pictures(frames, to_s=0.5)


def test_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    _, frames = read(write(tmp_path / "a.mp4", size=(96, 72), prepare=widen, audio=None))
    assert frames[1].pictures[0].size == SIZE
    assert_pictures(frames)


def test_4k(tmp_path):
    _, frames = read(write(tmp_path / "a.mov", video="mpeg4", size=(3840, 2160), seconds=0.08, audio=None))
    assert frames[0].pictures[0].size == (3840, 2160)
    assert_pictures(frames, to_s=0.07)


def test_size_rate_and_channels_may_change_midway(tmp_path):
    first = write(tmp_path / "1.ts", seconds=1, audio="aac", rate_hz=48_000)
    times_s = np.arange(1, 2, 0.04)
    later = {"size": (256, 144), "rate_hz": 44_100, "layout": "5.1"}
    second = write(tmp_path / "2.ts", times_s=times_s, spans_s=[(1, 2)], audio="aac", **later)
    first.write_bytes(first.read_bytes() + second.read_bytes())
    sounds, frames = read(first, PAIR)
    assert [frames[tick].pictures[0].size for tick in (2, 8)] == [SIZE, (256, 144)]
    assert_pictures(frames, within_s=0.1)
    assert sounds[8].samples.shape == (2, 3200) and sounds[8].samples.std() > 0.03


def test_joined_recordings_follow_each_other(tmp_path):
    path = write(tmp_path / "a.ts", audio="aac", rate_hz=48_000)
    path.write_bytes(path.read_bytes() * 2)
    sounds, frames = read(path)
    assert len(sounds) in (21, 22)
    assert time_in(frames[15].pictures[2]) == pytest.approx(1.0, abs=0.1)
    assert sounds[15].samples.std() > 0.2


def test_time_counts_from_the_first_stream_to_start(tmp_path, caplog):
    path = write(
        tmp_path / "a.mkv", offset_s=100, times_s=np.arange(0.6, 1.2, 0.04), seconds=3, audio="pcm_s16le"
    )
    sounds, frames = read(path)
    assert_sound(sounds, to_s=3)
    assert_pictures(frames, from_s=0.6, to_s=1.2)
    assert [block.tick for block in frames if block.pictures] == list(range(3, 12))  # held for a second
    assert not caplog.records


def test_sound_that_starts_late_has_a_gap_and_ends_early(tmp_path):
    sounds, _ = read(write(tmp_path / "a.mkv", audio="pcm_s16le", spans_s=[(0.4, 0.8), (1.3, 1.6)]))
    assert [sound.tick for sound in sounds if sound.samples is not None] == [2, 3, 4, 6, 7, 8]
    assert sum(sound.lost_s for sound in sounds) == pytest.approx(0.5)
    assert_sound(sounds, from_s=0.4, to_s=0.8)
    assert_sound(sounds, from_s=1.3, to_s=1.6)


@pytest.mark.parametrize(("layout", "channels"), [("mono", 1), ("5.1", 6), ("hexadecagonal", 16)])
def test_without_positions_any_channels_do(tmp_path, layout, channels):
    sounds, _ = read(write(tmp_path / "a.wav", video=None, audio="pcm_s16le", layout=layout))
    assert len(sounds[1].samples) == channels
    assert_sound(sounds)


def test_a_rig_takes_mono_but_no_other_mismatch(tmp_path):
    assert len(read(write(tmp_path / "a.flac", video=None, layout="mono"), PAIR)[0][1].samples) == 1
    with pytest.raises(BadInput, match=r"b\.flac: the sound has 6 microphone channels, but the rig has 2"):
        Recording(write(tmp_path / "b.flac", video=None, layout="5.1"), PAIR)


@pytest.mark.parametrize("delay_s", [-0.3, 0.25])
def test_the_rig_corrects_an_offset(tmp_path, delay_s):
    sounds, frames = read(write(tmp_path / "a.mkv"), Microphones(delay_s=delay_s))
    assert_sound(sounds, late_s=delay_s, from_s=0.4, to_s=1.6)
    assert_pictures(frames)


def test_cover_art_is_no_picture(tmp_path):
    song = write(tmp_path / "plain.mp3", video=None, audio="libmp3lame")
    with av.open(song) as plain, av.open(tmp_path / "a.mp3", "w") as file:
        sound = file.add_stream_from_template(plain.streams[0])
        cover = file.add_stream("png", width=SIZE[0], height=SIZE[1], pix_fmt="rgb24")
        cover.disposition = Disposition.attached_pic.value
        file.mux([*cover.encode(av.VideoFrame.from_ndarray(picture_at(0))), *cover.encode(None)])
        for packet in filter(lambda packet: packet.size, plain.demux()):
            packet.stream = sound
            file.mux(packet)
    with av.open(tmp_path / "a.mp3") as file:
        assert file.streams.video
    recording = Recording(tmp_path / "a.mp3")
    assert recording.has_sound and not recording.has_picture
    assert not any(block.pictures for block in recording.frames())


def test_sound_from_a_separate_file(tmp_path):
    video = write(tmp_path / "a.mkv", layout="mono")
    sounds, frames = read(video, PAIR, audio=write(tmp_path / "a.flac", video=None, seconds=3))
    assert len(sounds) == 16 and len(sounds[1].samples) == 2
    assert_sound(sounds, to_s=3)
    assert_pictures(frames)
    with pytest.raises(BadInput, match=r"silent\.mkv has no sound"):
        Recording(video, audio=write(tmp_path / "silent.mkv", audio=None))


def test_each_half_alone_has_every_block_and_can_start_late(tmp_path):
    path = write(tmp_path / "a.mkv", seconds=3, spans_s=[(0, 2.2)], rate_hz=48_000)
    sounds, frames = list(Recording(path).sounds(8)), list(Recording(path).frames(8))
    assert [sound.tick for sound in sounds] == [block.tick for block in frames] == list(range(8, 16))
    assert_sound(sounds, from_s=1.52, to_s=2.1)
    assert_pictures(frames, from_s=1.52, to_s=2.9)


def test_listening_does_not_load_opencv(tmp_path):
    code = (
        "import sys; from lookwho.hardware.media.recording import Recording;"
        "list(Recording(sys.argv[1]).sounds()); sys.exit('cv2' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, write(tmp_path / "a.mkv")]).returncode == 0
