"""The real drivers against a PulseAudio null sink and a camera on loopback."""

import contextlib
import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from lookwho.configs import rig
from lookwho.core.errors import BadInput
from lookwho.core.formats.rigs import read_rig
from lookwho.core.geometry import Box
from lookwho.core.messages.setup import Setup
from lookwho.hardware.devices.camera import watch
from lookwho.hardware.devices.capture import Unplugged
from lookwho.hardware.devices.choice import sources_for
from lookwho.hardware.devices.microphone import named
from lookwho.hardware.devices.source import DeviceContext
from tests.hardware.devices.rigs import PASSWORD, TONES_HZ, NetworkCamera, RtspCamera, SoundServer

PAIR = ((0.0, 0.1), (0.0, -0.1))


@pytest.fixture(scope="module")
def server(tmp_path_factory, program):
    server = SoundServer(tmp_path_factory.mktemp("pulse"), program)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        server.plug()
        yield server
        server.unplug()


@contextlib.contextmanager
def blocks_of(side, source=None, camera=0, **microphones):
    setup = Setup(rig=rig.Rig(rig.Camera(device=camera), rig.Microphones(**microphones)))
    before = set(threading.enumerate())
    device = getattr(sources_for(setup.rig, source), side).open(setup, again=False)
    readers = [thread for thread in set(threading.enumerate()) - before if "_keep_open" in thread.name]
    with contextlib.closing(device.blocks(DeviceContext(time.monotonic()))) as blocks:
        yield in_order(blocks)
    for reader in readers:  # PortAudio takes one user at a time
        reader.join()


def in_order(blocks):
    for tick, block in enumerate(blocks):
        assert block.tick == tick
        yield block


def pitches_hz(blocks):
    """Of each channel, in the next whole and loud block."""
    loud = (
        one.samples
        for one in blocks
        if one.samples is not None and one.samples.std() > 0.1 and not one.lost_s
    )
    peaks_hz = np.abs(np.fft.rfft(next(loud))).argmax(axis=1) * 5
    return pytest.approx(peaks_hz.tolist(), abs=10)  # a busy sound server clicks, which moves a peak


def grey(blocks):
    picture = next(block for block in blocks if block.pictures).pictures[-1]
    assert picture.size == (160, 120)
    return pytest.approx(picture.cut(Box(0, 0, 160, 120), (8, 8), colour=False).mean(), abs=4)


def test_a_microphone_by_name_gives_the_chosen_channels_at_the_right_pitch(server):
    with blocks_of("sound", device=" ARRAY", channels=(3, 0), positions_m=PAIR) as blocks:
        assert pitches_hz(blocks) == [TONES_HZ[3], TONES_HZ[0]]


@pytest.mark.parametrize(("name", "cause"), [("desk", "several.*desk_array"), ("usb", "no such.*desk_array")])
def test_a_name_that_fits_no_one_microphone_is_refused_with_the_choices(server, name, cause):
    with pytest.raises(BadInput, match=cause), blocks_of("sound", device=name):
        pass


def test_an_unplugged_microphone_is_a_counted_gap_and_is_taken_back(server, caplog):
    with blocks_of("sound", channels=(0, 3), positions_m=PAIR) as blocks:
        tones_hz = [TONES_HZ[0], TONES_HZ[3]]
        assert pitches_hz(blocks) == tones_hz
        server.unplug()
        gap = next(block for block in blocks if block.samples is None and "going on without" in caplog.text)
        assert gap.lost_s == pytest.approx(0.2)
        server.plug()
        assert pitches_hz(blocks) == tones_hz
    assert "the microphone is back" in caplog.text


def test_without_portaudio_a_message_says_what_to_install():
    script = """
import ctypes.util
ctypes.util.find_library = lambda name: None
from lookwho.core.messages.setup import Setup
from lookwho.hardware.devices.microphone import Microphone
assert not Microphone().open(Setup(), again=False).present
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "libportaudio2" in done.stderr


def test_a_network_camera_is_taken_back_and_its_password_never_shown(caplog):
    with NetworkCamera() as camera, blocks_of("picture", camera=camera.url("picture")) as blocks:
        assert grey(blocks) == 60
        camera.plugged = False
        next(block for block in blocks if not block.pictures and "going on without" in caplog.text)
        camera.grey, camera.plugged = 200, True
        assert grey(blocks) == 200
        with (
            pytest.raises(BadInput, match="401") as refused,
            blocks_of("picture", camera.url("picture", "wr0ng")),
        ):
            pass
    assert "127.0.0.1" in caplog.text and "is back" in caplog.text
    assert PASSWORD not in caplog.text and "wr0ng" not in str(refused.value)


def test_a_stream_gives_its_sound_too():
    with NetworkCamera() as camera, blocks_of("sound", camera.url("both")) as blocks:
        assert pitches_hz(blocks) == list(TONES_HZ[:2])


def test_an_rtsp_camera_that_udp_does_not_reach_is_heard():
    with RtspCamera() as camera, blocks_of("sound", camera.url) as blocks:
        assert pitches_hz(blocks) == [TONES_HZ[0]]
    assert camera.transports == ["RTP/AVP/TCP"]


def test_each_usb_respeaker_rig_names_its_own_board_only():
    boards = ["ReSpeaker 4 Mic Array (UAC1.0): USB Audio", "reSpeaker XVF3800 4-Mic Array: USB Audio"]
    for name, board in zip(("respeaker-usb", "respeaker-xvf3800"), boards, strict=True):
        wanted = read_rig(name).microphones.device
        assert named(wanted, [{"name": one} for one in boards]) == [{"name": board}]


def test_a_camera_that_opens_and_gives_no_frame_is_explained(tmp_path):
    (tmp_path / "video").write_bytes(b"YUV4MPEG2 W160 H120 F25:1 Cmono\n")
    with pytest.raises(Unplugged, match=r"no frame.*rpicam-vid"):
        next(watch(str(tmp_path / "video")))


def test_a_camera_by_device_path(tmp_path):
    """A named pipe stands in for the device file."""
    os.mkfifo(path := tmp_path / "video")

    def film():
        with contextlib.suppress(OSError), path.open("wb", buffering=0) as pipe:
            pipe.write(b"YUV4MPEG2 W160 H120 F25:1 Cmono\n")
            while True:
                pipe.write(b"FRAME\n" + bytes([90]) * 160 * 120)
                time.sleep(0.04)

    threading.Thread(target=film, daemon=True).start()
    with blocks_of("picture", camera=str(path)) as blocks:
        assert grey(blocks) == 90


def test_a_camera_that_the_rig_names_must_be_there(tmp_path):
    with (
        pytest.raises(BadInput, match="not plugged in"),
        blocks_of("picture", camera=str(tmp_path / "video9")),
    ):
        pass
