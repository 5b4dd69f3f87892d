"""Cameras by index or device path, through OpenCV."""

import functools
import time
from collections.abc import Iterator
from pathlib import Path

from lookwho.core.errors import BadInput
from lookwho.core.messages.setup import Setup
from lookwho.hardware.devices.capture import PictureCapture, Seen, Unplugged
from lookwho.hardware.devices.source import Device, Source
from lookwho.hardware.devices.timing import PictureTimeline

SIZE = (1280, 720)  # asked for; a camera gives the nearest that it has
RATE_HZ = 25
NO_FRAME = (
    "it opens but gives no frame. A Raspberry Pi ribbon camera does that: run `rpicam-vid -t 0 -n "
    "--codec libav --libav-format mpegts -o udp://127.0.0.1:8554` and give that address as camera.device"
)


class CameraSource(Source, frozen=True):
    """The rig's `camera.device`. A run may start without the default one."""

    def open(self, setup: Setup, *, again: bool) -> Device:
        device = setup.rig.camera.device
        if isinstance(device, str) and device.strip().isdecimal():
            device = int(device)
        if isinstance(device, str) and Path(device).is_file():
            raise BadInput(f"the rig's camera.device {device!r} is a file: give it as --source")
        name = "the camera" if device == 0 else f"the camera {device!r}"
        return PictureCapture(name, functools.partial(watch, device), required=device != 0 and not again)


def watch(device: int | str) -> Iterator[Seen]:
    import cv2  # not in the driver, which only describes the camera

    from lookwho.core.sight.picture import ArrayPicture

    cv2.utils.logging.setLogLevel(0)  # or each attempt to reopen adds to the log
    camera = cv2.VideoCapture(device)
    try:
        if not camera.isOpened():
            raise Unplugged("it is not plugged in, another program has it, or this user may not use it")
        # USB 2 carries 720p at full rate only when it is compressed.
        camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, SIZE[0])
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, SIZE[1])
        camera.set(cv2.CAP_PROP_FPS, RATE_HZ)
        timeline, filmed = PictureTimeline(), False
        while camera.grab():
            time_s = timeline(camera.get(cv2.CAP_PROP_POS_MSEC) / 1000, time.monotonic())
            decoded, pixels = camera.retrieve()
            if decoded:
                filmed = True
                yield ArrayPicture(pixels), time_s
        if not filmed:
            raise Unplugged(NO_FRAME)
    finally:
        camera.release()
