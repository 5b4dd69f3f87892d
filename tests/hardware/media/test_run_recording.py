"""A run's own recording, written and read back."""

import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lookwho as api
from lookwho.configs.head import Head
from lookwho.configs.rig import Camera, Microphones, Rig
from lookwho.core.errors import BadInput
from lookwho.core.geometry import Bearing, Box
from lookwho.core.messages.clock import BLOCK_SAMPLES, TICK_S
from lookwho.core.messages.inputs import Frames, Poses, Sound
from lookwho.core.sight.picture import ArrayPicture
from lookwho.hardware.media import run_recording
from lookwho.hardware.media.recording import Recording
from lookwho.hardware.media.run_writer import RunWriter

# Two seconds of the built-in Ada, who stands at 40 degrees while the head turns to her.
VERSION_1 = Path(__file__).with_name("version-1.mkv")


def block(tick, channels=2, size=(64, 48)):
    rng = np.random.default_rng(tick)
    samples = rng.uniform(-1, 1, (channels, BLOCK_SAMPLES)).astype(np.float32) if channels else None
    greys = [20 + 4 * (5 * tick + frame) % 200 for frame in range(5)] if size else []
    return (
        Sound(tick, samples, 0.05 * (tick == 2), own_voice=tick == 3),
        Frames(tick, tuple(ArrayPicture(np.full((*size[::-1], 3), grey, np.uint8)) for grey in greys)),
        Poses(tick, tuple(Bearing(tick + frame / 4, -frame) for frame in range(5))),
    )


def write(folder, blocks, rig=None):
    with RunWriter(folder / "recording.mkv", rig or Rig()) as writer:
        for one in blocks:
            writer.add(*one)
    return folder / "recording.mkv"


def grey(picture):
    return picture.cut(Box(0, 0, 8, 8), (8, 8), colour=False).mean()


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.integers(1, 8), st.tuples(st.integers(16, 65), st.integers(16, 65)), st.integers(1, 6))
def test_blocks_come_back_from_any_tick(tmp_path_factory, channels, size, first):
    blocks = [block(tick, channels, size) for tick in range(8)]
    recording = Recording(write(tmp_path_factory.mktemp("run"), blocks))
    read = zip(recording.sounds(first), recording.frames(first), recording.poses(first), strict=False)
    for (sound, frames, poses), (heard, seen, posed) in zip(blocks[first:], read, strict=False):
        assert np.array_equal(heard.samples, sound.samples) and posed == poses
        assert (heard.tick, heard.lost_s, heard.own_voice) == (sound.tick, sound.lost_s, sound.own_voice)
        assert [*map(grey, seen.pictures)] == pytest.approx([*map(grey, frames.pictures)], abs=2)
    assert heard.tick == 7 and not recording.warnings


def test_the_file_is_private_and_needs_no_rig(tmp_path):
    microphones = Microphones(((0, 0.1), (0, -0.1)), "base", channels=(3, 1), playback_channel=5, delay_s=0.4)
    rig = Rig(Camera(75, device="rtsp://me:s3cret@camera"), microphones, Head("ptu", "/dev/ttyUSB0"))
    path = write(tmp_path, map(block, range(4)), rig)
    assert path.stat().st_mode & 0o077 == 0 and b"s3cret" not in path.read_bytes()
    recording = Recording(path, microphones)  # whose channels and delay must not be applied twice
    assert recording.rig == Rig(Camera(75), Microphones(microphones.positions_m, "base"))
    assert np.array_equal(list(recording.sounds())[2].samples, block(2)[0].samples)


def test_a_gap_stays_missing_and_a_new_device_starts_a_new_file(tmp_path):
    blocks = [block(tick, 2 * (tick != 6), (64, 48) if tick >= 8 else None)[:2] for tick in range(12)]
    first, second = Recording(write(tmp_path, blocks)), Recording(tmp_path / "recording-2.mkv")
    assert (first.has_picture, first.has_poses, second.has_picture) == (False, False, True)
    assert [sound.tick for sound in first.sounds() if sound.samples is None and sound.lost_s == TICK_S] == [6]
    before = first.source.read_bytes()
    write(tmp_path, blocks[:2])
    assert first.source.read_bytes() == before and (tmp_path / "recording-3.mkv").exists()


def test_a_recording_that_was_never_closed_plays_up_to_its_last_seconds(tmp_path):
    with RunWriter(tmp_path / "open.mkv", Rig()) as writer:
        for tick in range(30):
            writer.add(*block(tick))
        shutil.copy(tmp_path / "open.mkv", tmp_path / "crashed.mkv")
    recording = Recording(tmp_path / "crashed.mkv")
    read = list(zip(recording.blocks(), recording.poses(), strict=False))
    assert len(read) > 20 and read[18][1] == block(18)[2] and "never closed" in recording.warnings[0]


def test_a_newer_format_and_a_copy_without_poses_are_refused(tmp_path, monkeypatch):
    with av.open(VERSION_1) as source, av.open(tmp_path / "copy.mkv", "w") as copy:
        copy.metadata.update(source.metadata)
        video = copy.add_stream_from_template(source.streams.video[0])
        for packet in (one for one in source.demux(video=0) if one.size):
            packet.stream = video
            copy.mux(packet)
    with pytest.raises(BadInput, match="without the head's poses"):
        Recording(tmp_path / "copy.mkv")
    with monkeypatch.context() as patch:
        patch.setattr(run_recording, "FORMAT", 2)
        path = write(tmp_path, [block(0)])
    with pytest.raises(BadInput, match="newer lookwho"):
        Recording(path)


def test_version_1_replays_with_its_moving_head():
    pans_deg = [
        poses.poses[-1].azimuth_deg for _, poses in zip(range(15), Recording(VERSION_1).poses(), strict=False)
    ]
    assert (pans_deg[0], pans_deg[-1]) == (20, 40)
    faces = [
        face for update in api.replay(VERSION_1, engine="classic", gallery=False) for face in update.faces
    ]
    assert np.ptp([face.box[0] for face in faces]) > 50
    assert [face.azimuth_deg for face in faces] == pytest.approx([40] * len(faces), abs=3)
