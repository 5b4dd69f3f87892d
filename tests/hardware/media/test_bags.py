"""Bags of every kind, read as recordings."""

import sqlite3

import av
import cv2
import numpy as np
import pytest

from lookwho.configs.bag import Bag
from lookwho.configs.rig import Camera, Rig
from lookwho.core.errors import BadInput
from lookwho.core.geometry import Box
from lookwho.core.messages.setup import Setup
from lookwho.hardware.media.recording import Recording
from tests.hardware.media.bagging import BagWriter

ORANGE = np.full((48, 64, 3), (20, 120, 240), np.uint8)
RAMP = np.arange(32_000, dtype="<i2").reshape(-1, 2)  # a second of stereo


def colour(picture):
    assert picture.size == (64, 48)
    return pytest.approx(picture.cut(Box(8, 8, 8, 8), (8, 8), colour=True).mean(axis=(0, 1)), abs=4)


def sound_of(recording):
    """From time zero."""
    return np.hstack([sound.samples for sound in recording.sounds() if sound.samples is not None])[:, 1280:]


def second(path, kind="mcap"):
    with BagWriter(path, kind) as bag:
        bag.lens(64, 60), bag.sound_info(2, 16_000)
        for n in range(10):
            bag.image(n / 10, np.full_like(ORANGE, 20 * n))
            bag.image(n / 10, ORANGE[..., :2], "16UC1", "/camera/depth")
            bag.compressed(n / 10, b"a copy")
            bag.sound(n / 10, RAMP[n * 1600 :][:1600].tobytes(), late_s=0.3)
            bag.sound(n / 10, b"a copy", stamped=False)
            bag.joints(n / 10, shoulder_pan_joint=90, head_pan_joint=5 * n, head_tilt_joint=10)
    return path


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "bag"])
def test_topics_are_found_by_type_and_placed_by_their_stamps(tmp_path, kind):
    recording = Recording(second(tmp_path / f"run.{kind}", kind))
    blocks = list(recording.messages())
    assert len(blocks) == 6 and recording.end_s == pytest.approx(1) and not recording.warnings
    assert np.array_equal(sound_of(recording)[:, :16_000] * 2**15, RAMP.T)
    _, frames, poses = blocks[3]  # from 0.52 s
    assert colour(frames.pictures[0]) == [100] * 3 and poses.poses[0] == pytest.approx((26, -10))
    _, frames, later = next(recording.messages(3))
    assert colour(frames.pictures[0]) == [100] * 3 and later == poses
    assert recording.fitted(Setup()).rig.camera.horizontal_fov_deg == 60
    assert recording.fitted(Setup(rig=Rig(Camera(75)))).rig.camera.horizontal_fov_deg == 75


def test_a_bag_without_definitions_and_one_file_of_a_bag_are_read(tmp_path):
    (file,) = second(tmp_path / "humble", "sqlite3").glob("*.db3")
    database = sqlite3.connect(file)
    database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    database.close()
    for source in (file.parent, *second(tmp_path / "jazzy").glob("*.mcap")):
        assert len(list(Recording(source).messages())) == 6


def test_every_kind_of_image_keeps_its_colour_and_a_broken_one_is_reported(tmp_path):
    mosaic = np.tile(np.array([[240, 120], [120, 20]], np.uint8), (24, 32))
    yuyv = np.tile(np.array([[140, 66], [140, 188]], np.uint8), (48, 32, 1))
    raw = {"rgb8": ORANGE[..., ::-1], "bayer_rggb8": mosaic, "bayer_bggr8": mosaic[::-1, ::-1], "yuyv": yuyv}
    with BagWriter(tmp_path / "run") as bag:
        for n, (encoding, pixels) in enumerate(raw.items()):
            bag.image(n, pixels, encoding, "/raw")
        for n, suffix in enumerate((".jpg", ".png")):
            bag.compressed(n, cv2.imencode(suffix, ORANGE)[1].tobytes(), "/small")
        bag.compressed(2, b"not a picture", "/small")
    with pytest.raises(BadInput, match=r"/raw, /small: name one as bag\.image_topic"):
        Recording(tmp_path / "run")
    for topic, count in (("raw", 4), ("/small", 2)):
        recording = Recording(tmp_path / "run", bag=Bag(image_topic=topic))
        assert [colour(one.picture) for one in recording.timed_pictures()] == [ORANGE[0, 0].tolist()] * count
    assert "part of its picture is unreadable" in recording.warnings[0]


def test_unstamped_sound_follows_on_despite_jitter_and_a_simulated_clock(tmp_path):
    with BagWriter(tmp_path / "run", clock_ns=10**9) as bag:
        bag.image(0, ORANGE)
        for n in range(10):
            bag.sound(n / 10, RAMP[n * 1600 :][:1600].tobytes(), 0.12 + 0.08 * (n % 2), stamped=False)
    with pytest.raises(BadInput, match=r"no AudioInfo.*bag\.sound_rate_hz"):
        Recording(tmp_path / "run")
    recording = Recording(tmp_path / "run", bag=Bag(sound_rate_hz=16_000, sound_channels=2))
    assert np.array_equal(sound_of(recording)[:, :16_000] * 2**15, RAMP.T) and not recording.warnings


def test_mp3_as_audio_capture_sends_it_by_default(tmp_path):
    codec = av.CodecContext.create("mp3", "w")
    codec.sample_rate, codec.layout, codec.format = 16_000, "mono", "fltp"
    tone = np.sin(2 * np.pi * 400 / 16_000 * np.arange(16_000), dtype=np.float32)[None] / 2
    frame = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
    frame.sample_rate = 16_000
    with BagWriter(tmp_path / "run.bag", "bag") as bag:
        bag.sound_info(1, 16_000, coding_format="mp3")
        for n, packet in enumerate(codec.encode(frame) + codec.encode(None)):
            bag.sound(n * 0.036, bytes(packet), stamped=False)
    heard = sound_of(Recording(tmp_path / "run.bag"))[0, 4000:12_000]
    assert np.abs(np.fft.rfft(heard)).argmax() * 2 == 400 and heard.max() == pytest.approx(0.5, abs=0.05)


def test_joints_are_named_where_their_names_do_not_tell(tmp_path):
    with BagWriter(path := tmp_path / "run") as bag:
        bag.image(0, ORANGE)
        bag.joints(0, head_1_joint=30, head_2_joint=10), bag.joints(0, "/goals", head_1_joint=50)
    unasked = Recording(path)
    assert not unasked.has_poses and list(unasked.messages()) and "bag.pan_joint" in unasked.warnings[0]
    with pytest.raises(BadInput, match=r"/goals, /joint_states: name one as bag\.joints_topic"):
        Recording(path, bag=Bag(pan_joint="head_1_joint"))
    with pytest.raises(BadInput, match="'neck', but it has head_1_joint, head_2_joint"):
        Recording(path, bag=Bag(pan_joint="neck"))
    named = Bag(None, None, "/joint_states", "head_1_joint", "head_2_joint", reverse_tilt=True)
    assert next(Recording(path, bag=named).poses()).poses[0] == pytest.approx((30, 10))


def test_what_cannot_be_replayed_gets_one_line(tmp_path):
    (tmp_path / "text.bag").write_text("not a bag")
    whole = next(second(tmp_path / "whole").glob("*.mcap")).read_bytes()
    (tmp_path / "cut.mcap").write_bytes(whole[: len(whole) // 2])
    with BagWriter(tmp_path / "blind") as bag:
        bag.joints(0, pan=0)
    with BagWriter(tmp_path / "clocks") as bag:
        bag.sound_info(2, 16_000), bag.image(0, ORANGE), bag.sound(1e6, RAMP.tobytes(), late_s=-1e6)
    causes = {"text.bag": "not a ROS bag", "cut.mcap": "not a ROS bag", "gone.bag": "No such file"}
    for name, cause in (causes | {"blind": "no sound and no picture", "clocks": "one clock"}).items():
        with pytest.raises(BadInput, match=f"{name}.*{cause}"):
            Recording(tmp_path / name)
