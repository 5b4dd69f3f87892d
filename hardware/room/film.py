"""Writes sound and pictures, at the stages' rates, to a media file."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from lookwho.core.arrays import Floats, Image
from lookwho.core.clock import FRAME_S, RATE_HZ
from lookwho.core.formats.text import replacing

QUICK = {"preset": "ultrafast", "crf": "21", "threads": "1"}
SMALL = {"preset": "slow", "crf": "25", "threads": "1"}


class Film:
    def __init__(
        self, file: av.container.OutputContainer, channels: int, size: tuple[int, int] | None, small: bool
    ) -> None:
        self._file = file
        self._samples = self._frames = 0
        if size:
            self._video = file.add_stream("libx264", round(1 / FRAME_S), SMALL if small else QUICK)
            self._video.width, self._video.height = size
        self._layout = {1: "mono", 2: "stereo"}.get(channels, f"{channels} channels")
        if small:
            self._audio = file.add_stream("aac", RATE_HZ, layout=self._layout, bit_rate=40_000)
        else:  # a lossy codec would disturb the phase between microphones
            self._audio = file.add_stream("pcm_s16le", RATE_HZ, layout=self._layout)

    def add_sound(self, samples: Floats) -> None:
        """Channels x samples."""
        packed = np.rint(samples.T.clip(-1, 1) * 32767).astype(np.int16).reshape(1, -1)
        sound = av.AudioFrame.from_ndarray(packed, "s16", self._layout)
        sound.sample_rate, sound.pts = RATE_HZ, self._samples
        self._samples += samples.shape[1]
        self._file.mux(self._audio.encode(sound))

    def add_frame(self, pixels: Image) -> None:
        planes: Image = cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        frame.pts = self._frames
        self._frames += 1
        self._file.mux(self._video.encode(frame))


@contextlib.contextmanager
def filming(
    path: Path, channels: int, size: tuple[int, int] | None, *, small: bool = False
) -> Iterator[Film]:
    """Without a size there is no picture. `small` trades time and exact sound for a smaller file."""
    with replacing(path) as partial, av.open(str(partial), "w") as file:
        yield Film(file, channels, size, small)
        for video in file.streams.video:
            file.mux(video.encode(None))
        file.mux(file.streams.audio[0].encode(None))
