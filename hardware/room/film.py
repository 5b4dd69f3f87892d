"""Writes sound and pictures, at the stages' rates, to a media file."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from lookwho.core.formats.text import replacing
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.clock import RATE_HZ
from lookwho.hardware.media.encoding import VideoEncoder, layout_of

QUICK = {"preset": "ultrafast", "crf": "21", "threads": "1"}
SMALL = {"preset": "slow", "crf": "25", "threads": "1"}


class Film:
    def __init__(
        self, file: av.container.OutputContainer, channels: int, size: tuple[int, int] | None, small: bool
    ) -> None:
        self._file = file
        self._samples = self._frames = 0
        self._video = VideoEncoder(file, size, SMALL if small else QUICK) if size else None
        self._layout = layout_of(channels)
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
        assert self._video is not None
        self._video.add(pixels, self._frames)
        self._frames += 1

    def flush(self) -> None:
        if self._video:
            self._video.flush()
        self._file.mux(self._audio.encode(None))


@contextlib.contextmanager
def filming(
    path: Path, channels: int, size: tuple[int, int] | None, *, small: bool = False
) -> Iterator[Film]:
    """Without a size there is no picture. `small` trades time and exact sound for a smaller file."""
    with replacing(path) as partial, av.open(str(partial), "w") as file:
        yield (film := Film(file, channels, size, small))
        film.flush()
