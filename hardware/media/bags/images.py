"""A bag's `Image` or `CompressedImage` topic as pictures."""

import math
from typing import Any

import av
import cv2
import numpy as np

from lookwho.configs.rig import MAX_PIXELS
from lookwho.core.errors import BadInput
from lookwho.core.messages.clock import FRAME_S
from lookwho.core.sight.picture import ArrayPicture, Picture
from lookwho.hardware.media.bags.reader import BagReader
from lookwho.hardware.media.picture import FramePicture

# By ROS's name: the bytes of a pixel, and the conversion to BGR. OpenCV names Bayer patterns otherwise.
ENCODINGS = {
    **dict.fromkeys(("bgr8", "8UC3"), (3, None)),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    **dict.fromkeys(("mono8", "8UC1"), (1, cv2.COLOR_GRAY2BGR)),
    **dict.fromkeys(("yuv422", "uyvy"), (2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, cv2.COLOR_YUV2BGR_YUY2)),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2BGR),
}
DEPTHS = ("16UC1", "32FC1")


def image_topic(bag: BagReader, wanted: str | None) -> str | None:
    """Unasked, it passes over depth images and the compressed copy of another topic."""
    topics = bag.topics("Image", "CompressedImage")
    if wanted is None:
        topics = [one for one in topics if not _format(bag.first(one).body).startswith(DEPTHS)]
        topics = [one for one in topics if one.rpartition("/compressed")[0] not in topics]
    return bag.choose(topics, wanted, "image_topic")


class ImageTopic:
    def __init__(self, bag: BagReader, topic: str) -> None:
        self.topic, self.first = topic, bag.first(topic)
        self.end_s, self.decoded, self.damaged = 0.0, False, False
        encoding = getattr(self.first.body, "encoding", None)
        if encoding is not None and encoding not in ENCODINGS:
            raise BadInput(f"{bag.path}: {topic} is encoded as {encoding!r}, not as {', '.join(ENCODINGS)}")
        info = bag.beside(topic, "CameraInfo")
        focal_px = float((info.k if hasattr(info, "k") else info.K)[0]) if info else 0  # zero if uncalibrated
        fov_deg = math.degrees(2 * math.atan(info.width / 2 / focal_px)) if focal_px > 0 else 0
        self.fov_deg = round(fov_deg, 2) if 1 < fov_deg < 179 else None

    def place(self, time_s: float) -> None:
        self.end_s = max(self.end_s, time_s + FRAME_S)

    def decode(self, image: Any) -> Picture | None:
        try:
            picture = _raw(image) if hasattr(image, "encoding") else _compressed(bytes(image.data))
        except (av.FFmpegError, cv2.error, LookupError, ValueError):
            self.damaged = True
            return None
        self.decoded = True
        return picture


def _format(image: Any) -> str:
    return str(image.encoding if hasattr(image, "encoding") else image.format)


def _raw(image: Any) -> Picture:
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise ValueError
    pixel_bytes, conversion = ENCODINGS[image.encoding]
    rows = image.data.reshape(image.height, image.step)[:, : image.width * pixel_bytes]
    pixels = rows.reshape(image.height, image.width, pixel_bytes)
    return ArrayPicture(np.array(pixels) if conversion is None else cv2.cvtColor(pixels, conversion))


def _compressed(data: bytes) -> Picture:
    codec: Any = av.CodecContext.create("png" if data.startswith(b"\x89PNG") else "mjpeg", "r")
    codec.options, codec.thread_count = {"max_pixels": str(MAX_PIXELS)}, 1
    return FramePicture(codec.decode(av.Packet(data))[0])
