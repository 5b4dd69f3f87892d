"""Past each stated limit lookwho refuses in one line, with far less memory than the input claims."""

import resource
import struct
import subprocess
import sys
import wave
import zlib
from fractions import Fraction

import av
import numpy as np
import pytest

from lookwho.core.geometry import Box
from lookwho.hardware.cast import PEOPLE_DIR
from lookwho.hardware.media.samples import read_pictures

CAP_BYTES = 600 << 20
CAP_CPU_S = 60  # against work without end; it times nothing


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_CPU_S, CAP_CPU_S))


def black_png(width, height):
    """Whole and valid, at a thousandth of its size in memory."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0)
    rows = zlib.compress(bytes((1 + width // 8) * height), 1)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def film_of(path, stated_size, pngs):
    with av.open(path, "w") as file:
        stream = file.add_stream("png", 25, width=64, height=64, pix_fmt="monob")
        stream.width, stream.height = stated_size
        for index, png in enumerate(pngs):
            packet = av.Packet(png)
            packet.stream, packet.pts, packet.dts, packet.time_base = stream, index, index, Fraction(1, 25)
            file.mux(packet)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, huge = tmp_path_factory.mktemp("limits"), black_png(16_000, 16_000)
    (folder / "huge.png").write_bytes(huge)
    film_of(folder / "huge.mov", (16_000, 16_000), [huge] * 2)
    film_of(folder / "grows.mov", (64, 64), [black_png(64, 64)] * 10 + [huge] * 2)
    with wave.open(str(folder / "many.wav"), "wb") as file:
        file.setparams((500, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(100_000))
    with (folder / "film.toml").open("wb") as file:
        file.truncate(3 << 30)  # a video named as the rig; it takes no room
    (folder / "crowd.toml").write_text("[sight]\nmax_faces = 100000")
    return folder


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("replay huge.mov --out out", "over the limit of 37,748,736 pixels"),
        ("live --source huge.mov", "over the limit of 37,748,736 pixels"),
        ("enroll ada huge.png --gallery g.db", "over 120,000,000 pixels"),
        ("replay many.wav --out out", "500 channels; the limit is 32"),
        ("replay grows.mov --out out --rig film.toml", "not UTF-8"),
        ("replay grows.mov --out out --settings crowd.toml", "<= 64"),
        (f"enroll {'x' * 100_000} huge.png --gallery g.db", "longer than 100 characters"),
    ],
    ids=lambda text: text[:32],
)
def test_a_command_refuses(lookwho, folder, command, cause):
    done = lookwho(*command.split(), "--engine", "classic", status=2, cwd=folder, preexec_fn=capped)
    assert cause in done.stderr and done.stderr.count("\n") == 1 and len(done.stderr) < 200


def test_pictures_that_outgrow_their_header_are_passed_over(lookwho, folder):
    done = lookwho(
        "replay", "grows.mov", "--out", "out", "--engine", "classic", cwd=folder, preexec_fn=capped
    )
    assert "part of its picture is unreadable" in done.stderr


def test_the_api_and_the_codec_refuse():
    script = """
import mmap, numpy as np, pytest, lookwho
from lookwho.core.messages.codec import MAX_BYTES, VERSION, decode
feed = lookwho.Feed(engine="classic", gallery=False)
with pytest.raises(lookwho.BadInput, match="over the limit"):
    feed.push_picture(np.broadcast_to(np.uint8(0), (30_000, 30_000, 3)), 0)
with pytest.raises(lookwho.BadInput, match="the limit is 32"):
    feed.push_sound(np.broadcast_to(np.int16(0), (2, 160_000_000)), 16_000)
with pytest.raises(lookwho.BadInput, match="over the limit"):
    decode(mmap.mmap(-1, MAX_BYTES + 1, prot=mmap.PROT_READ), bytes)
with pytest.raises(lookwho.BadInput, match="damaged"):
    decode(VERSION + b"\\xdd\\xff\\xff\\xff\\xff", list[int])  # claims four billion items
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, preexec_fn=capped)
    assert done.returncode == 0, done.stderr


def test_of_two_hundred_faces_the_stated_number_is_followed(models, tmp_path):
    picture, _ = next(read_pictures(PEOPLE_DIR / "ada/0.mp4", 1))
    tile = picture.cut(Box(0, 0, *picture.size).square(0.7), (72, 72), colour=True)
    np.save(tmp_path / "crowd.npy", np.tile(tile, (10, 20, 1)))
    script = f"""
import numpy as np, lookwho
feed, pixels = lookwho.Feed(gallery=False, sound=False, models={str(models)!r}), np.load("crowd.npy")
print(max(len(update.faces) for n in range(8) for update in feed.push_picture(pixels, n / 5)))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path, preexec_fn=capped
    )
    assert done.stdout == "16\n" and done.stderr.count("more than 16 faces") == 1, done.stderr
