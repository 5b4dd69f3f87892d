"""One stream of a container: puts its packets on the recording's clock and decodes them."""

from __future__ import annotations

import abc
import collections
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import av
import numpy as np

from lookwho.configs.rig import MAX_PIXELS
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import FRAME_S

if TYPE_CHECKING:  # a process that only listens need not load OpenCV
    from lookwho.core.sight.picture import Picture
    from lookwho.hardware.media.picture import Orientation

# Timestamps that jump further than this have restarted, as where two recordings were joined.
LONGEST_STEP_BACK_S = 1.0
LONGEST_GAP_S = 3600.0
MOST_REORDERED = 16  # H.264's limit on the pictures that a decoder holds back


class TimedSound(NamedTuple):
    samples: Floats  # channels x samples
    rate_hz: int
    time_s: float


class TimedPicture(NamedTuple):
    picture: Picture
    time_s: float


class MediaTrack(abc.ABC):
    def __init__(self, stream: Any, start_s: float) -> None:
        self.stream = stream
        self.end_s = 0.0  # of the packets so far
        self.decoded = self.damaged = 0
        self._unit_s = float(stream.time_base or 1)
        self._shift = -round(start_s / self._unit_s)
        self._next_s = 0.0  # for a frame without a timestamp
        stream.codec_context.thread_count = 1

    def place(self, packet: Any) -> None:
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None:
            stamp = round(self.end_s / self._unit_s) - self._shift
        step_s = (stamp + self._shift) * self._unit_s - self.end_s
        went_back = step_s < -LONGEST_STEP_BACK_S and packet.is_keyframe  # other pictures come out of order
        if self.end_s > 0 and (went_back or step_s > LONGEST_GAP_S):
            self._shift -= round(step_s / self._unit_s)
        packet.pts, packet.dts = stamp + self._shift, None
        length_s = min((packet.duration or 0) * self._unit_s, LONGEST_GAP_S)
        if not packet.is_discard:
            self.end_s = max(self.end_s, packet.pts * self._unit_s + length_s)

    def decode(self, packet: Any) -> Iterator[TimedSound | TimedPicture]:
        """None asks for what the decoder still holds."""
        try:
            frames = self.stream.codec_context.decode(packet)
        except av.FFmpegError:
            self.damaged += 1
            return
        for frame in frames:
            self.decoded += 1
            yield self._convert(frame, self._next_s if frame.pts is None else frame.pts * self._unit_s)

    @abc.abstractmethod
    def _convert(self, frame: Any, time_s: float) -> TimedSound | TimedPicture: ...


class AudioTrack(MediaTrack):
    def __init__(self, stream: av.AudioStream, start_s: float) -> None:
        super().__init__(stream, start_s)
        self.channels, self.rate_hz = stream.channels, stream.rate

    def _convert(self, frame: av.AudioFrame, time_s: float) -> TimedSound:
        raw = frame.to_ndarray()
        samples: Floats = (raw if frame.format.is_planar else raw.reshape(frame.samples, -1).T).astype("f4")
        if raw.dtype.kind != "f":
            samples = samples / 2 ** (frame.format.bits - 1) - (raw.dtype.kind == "u")
        if len(samples) != self.channels:  # broadcasts switch between stereo and 5.1
            samples = np.tile(samples.mean(axis=0), (self.channels, 1))
        self._next_s = time_s + frame.samples / frame.sample_rate
        return TimedSound(samples, frame.sample_rate, time_s)


class VideoTrack(MediaTrack):
    def __init__(self, stream: av.VideoStream, start_s: float) -> None:
        super().__init__(stream, start_s)
        # Smoothing the block edges of a frame that no other is built on changes only that frame, slightly.
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS), "skip_loop_filter": "noref"}
        self._pixel_aspect = min(max(float(stream.sample_aspect_ratio or 1), 0.25), 4)
        self._orientations: dict[int, Orientation] = {}
        # These stamp pictures in the order stored, which is not the order shown.
        self._stamps_stored_order = stream.container.format.name in ("avi", "h264", "hevc")
        self._stamps: collections.deque[float] = collections.deque(maxlen=MOST_REORDERED + 1)

    def place(self, packet: Any) -> None:
        if self._stamps_stored_order:
            packet.pts = packet.dts
        super().place(packet)
        self._stamps.append(packet.pts * self._unit_s)

    def _convert(self, frame: av.VideoFrame, time_s: float) -> TimedPicture:
        from lookwho.hardware.media.picture import FramePicture, Orientation

        if self._stamps_stored_order and self._stamps:
            time_s = self._stamps.popleft()
        if frame.rotation not in self._orientations:
            self._orientations[frame.rotation] = Orientation.of(frame)
        self._next_s = time_s + FRAME_S
        picture = FramePicture(frame, self._orientations[frame.rotation], self._pixel_aspect)
        return TimedPicture(picture, time_s)
