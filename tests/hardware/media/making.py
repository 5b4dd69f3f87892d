"""Small recordings whose sound and pictures are known functions of time, stored in any way."""

from fractions import Fraction

import av
import cv2
import numpy as np

from lookwho.core.geometry import Box
from lookwho.core.messages.clock import BLOCK_SAMPLES, RATE_HZ, block_start_s, frame_times_s

SIZE = (128, 72)
ENCODING = {"preset": "veryfast", "threads": "1"}
RED, BLUE = (40, 40, 220), (220, 60, 40)


def sound_at(times_s, channels=2):
    """A rising tone for each channel, so that a shift in time shows."""
    return np.stack(
        [0.4 * np.sin(2 * np.pi * (200 + 90 * n + 150 * times_s) * times_s) for n in range(channels)]
    )


def picture_at(time_s, size=SIZE):
    """Red at the top left, blue at the top right, and below a grey that tells the time."""
    pixels = np.full((2, 2, 3), round(20 + 70 * time_s) % 256, np.uint8)
    pixels[0] = RED, BLUE
    return cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST)


def time_in(picture):
    width, height = picture.size
    return (picture.cut(Box(0, 0.7 * height, width, 0.2 * height), (8, 2), colour=False).mean() - 20) / 70


def write(
    path,
    *,
    seconds=2.0,
    video="libx264",
    audio="flac",
    fps=25,
    times_s=None,
    size=SIZE,
    pixel_format="yuv420p",
    stored=lambda pixels: pixels,
    prepare=lambda stream: None,
    rate_hz=16_000,
    layout="stereo",
    spans_s=None,
    offset_s=0,
    options=None,
):
    """`times_s` are the pictures' times and `spans_s` the stretches that have sound."""
    with av.open(f"file:{path}", "w", options=options) as file:
        packets = []
        if video:
            pictures = file.add_stream(video, Fraction(fps), ENCODING)
            pictures.height, pictures.width = stored(picture_at(0, size)).shape[:2]
            pictures.pix_fmt = pixel_format
            pictures.codec_context.time_base = unit = 1 / Fraction(fps if times_s is None else 1000)
            if video == "mpeg4":
                pictures.codec_context.qmax = 2  # by default too coarse to read the time
            prepare(pictures)
        sound = file.add_stream(audio, rate_hz, layout=layout) if audio else None
        if video:
            for time_s in np.arange(0, seconds - 1e-6, 1 / float(fps)) if times_s is None else times_s:
                frame = av.VideoFrame.from_ndarray(
                    np.ascontiguousarray(stored(picture_at(time_s, size))), "bgr24"
                )
                frame.pts, frame.time_base = round((time_s + offset_s) / unit), unit
                packets += pictures.encode(frame)
            packets += pictures.encode(None)
        if audio:
            for start_s, end_s in spans_s or [(0, seconds)]:
                for first in range(round(start_s * rate_hz), round(end_s * rate_hz), rate_hz // 10):
                    times = (first + np.arange(rate_hz // 10)) / rate_hz
                    samples = sound_at(times, sound.channels).T.astype(np.float32).reshape(1, -1)
                    frame = av.AudioFrame.from_ndarray(samples, "flt", layout)
                    frame.sample_rate, frame.time_base = rate_hz, Fraction(1, rate_hz)
                    frame.pts = first + round(offset_s * rate_hz)
                    packets += sound.encode(frame)
            packets += sound.encode(None)
        file.mux(packets)
    return path


def assert_pictures(blocks, *, within_s=0.04, from_s=0.0, to_s=1.9):
    checked = 0
    for frames in blocks:
        for index, time_s in enumerate(frame_times_s(frames.tick)):
            if from_s <= time_s < to_s:
                picture = frames.pictures[index]
                assert abs(time_in(picture) - time_s) < within_s + 0.03, time_s  # grey is coarse
                top = picture.cut(Box(0, 0, *picture.size), (8, 8), colour=True)[1]
                assert np.abs(top[[1, 6]] - np.array([RED, BLUE])).max() < 12
                checked += 1
    assert checked >= (to_s - from_s) * 25 - 1


def assert_sound(blocks, *, late_s=0.0, from_s=0.1, to_s=1.9, error=0.1):
    samples = np.concatenate([sound.samples for sound in blocks if sound.samples is not None], axis=1)
    times_s = np.concatenate(
        [block_start_s(s.tick) + np.arange(BLOCK_SAMPLES) / RATE_HZ for s in blocks if s.samples is not None]
    )
    inside = (times_s >= from_s) & (times_s < to_s)
    assert inside.sum() >= (to_s - from_s) * RATE_HZ - 1
    difference = samples[:, inside] - sound_at(times_s[inside] + late_s, len(samples))
    assert np.sqrt(np.mean(difference**2)) < error * 0.28


def shortened(source, path, seconds):
    """The start of a recording, not encoded again."""
    with av.open(source) as whole, av.open(path, "w") as part:
        streams = [part.add_stream_from_template(stream) for stream in whole.streams]
        for packet in whole.demux():
            if (
                packet.size
                and (packet.pts if packet.dts is None else packet.dts) * packet.time_base < seconds
            ):
                packet.stream = streams[packet.stream.index]
                part.mux(packet)
    return path
