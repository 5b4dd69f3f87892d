"""Writes the recording that `lookwho.hardware.media.run_recording` describes."""

import itertools
import os
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, Self

import av
import numpy as np

from lookwho.configs.rig import Rig
from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import BLOCK_FRAMES, BLOCK_SAMPLES, FRAME_S, RATE_HZ, TICK_S, block_start_s
from lookwho.core.messages.inputs import Frames, Poses, Sound
from lookwho.hardware.media.encoding import VideoEncoder, layout_of
from lookwho.hardware.media.run_recording import NOTE, NOTES_TITLE, tags_for

X264 = {"preset": "ultrafast", "tune": "zerolatency", "crf": "20", "g": "50", "threads": "1"}
# After a crash or a power cut the file reads up to its last whole cluster.
MUXER = {"cluster_time_limit": "1000", "flush_packets": "1", "max_interleave_delta": "1000000"}
WAKING_BLOCKS = 5  # how long a file's start waits for a device that has given nothing yet


class Block(NamedTuple):
    sound: Sound
    frames: Frames
    poses: Poses | None


class RunWriter:
    """Takes every block in order. Files are owner-only, and none is overwritten.

    Where a device appears or changes its format, the recording goes on in NAME-2.mkv, and so on.
    """

    def __init__(self, path: Path, rig: Rig) -> None:
        self._path, self._rig = path, rig
        self._part: _Part | None = None
        self._waiting: list[Block] = []
        self._channels = 0
        self._size: tuple[int, int] | None = None

    def add(self, sound: Sound, frames: Frames, poses: Poses | None = None) -> None:
        channels = self._channels if sound.samples is None else len(sound.samples)
        size = frames.pictures[-1].size if frames.pictures else self._size
        changed = self._channels not in (0, channels) or self._size not in (None, size)
        if changed or (self._part and (channels, size) != (self._channels, self._size)):
            self.close()
        self._channels, self._size = channels, size
        self._waiting.append(Block(sound, frames, poses))
        if self._part or (channels and size) or len(self._waiting) >= WAKING_BLOCKS:
            self._write()

    def close(self) -> None:
        self._write()
        part, self._part = self._part, None
        if part:
            part.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _write(self) -> None:
        blocks, self._waiting = self._waiting, []
        for block in blocks if self._channels or self._size else ():
            self._part = self._part or _Part(_claim(self._path), self._rig, self._channels, self._size)
            self._part.add(*block)


def _claim(path: Path) -> Path:
    for number in itertools.count(2):
        try:
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            break
        except FileExistsError:
            path = path.with_stem(f"{path.stem.removesuffix(f'-{number - 1}')}-{number}")
    return path


class _Part:
    def __init__(self, path: Path, rig: Rig, channels: int, size: tuple[int, int] | None) -> None:
        self._file = av.open(f"file:{path.absolute()}", "w", "matroska", container_options=MUXER)
        self._file.metadata.update(tags_for(rig))
        self._tick = 0
        self._video = VideoEncoder(self._file, size, X264) if size else None
        self._sound = self._add_track(RATE_HZ, max(channels, 1))
        self._notes = self._add_track(round(1 / TICK_S), NOTE.itemsize // 4)
        self._notes.metadata["title"] = NOTES_TITLE

    def add(self, sound: Sound, frames: Frames, poses: Poses | None) -> None:
        start_s = block_start_s(self._tick)
        note = np.zeros(1, NOTE)
        note[0] = poses.poses if poses else np.nan, sound.own_voice, sound.lost_s
        samples = sound.samples
        if samples is None:
            samples, note["lost_s"] = np.zeros((self._sound.channels, BLOCK_SAMPLES), np.float32), TICK_S
        first = round(start_s * RATE_HZ)
        self._write(self._notes, note.view("<f4")[:, None], self._tick)
        self._write(self._sound, samples[:, max(-first, 0) :], max(first, 0))
        for index, picture in enumerate(frames.pictures[:BLOCK_FRAMES], round(start_s / FRAME_S)):
            if self._video and index >= 0:
                size = self._video.size
                self._video.add(picture.cut(Box(0, 0, *size), size, colour=True), index)
        self._tick += 1

    def close(self) -> None:
        with self._file:
            if self._video:
                self._video.flush()

    def _add_track(self, rate_hz: int, channels: int) -> av.AudioStream:
        return self._file.add_stream("pcm_f32le", rate_hz, layout=layout_of(channels))

    def _write(self, track: av.AudioStream, samples: Floats, first: int) -> None:
        packet = av.Packet(samples.T.astype("<f4").tobytes())
        packet.stream, packet.time_base = track, Fraction(1, track.rate)
        packet.pts = packet.dts = first
        packet.duration, packet.is_keyframe = samples.shape[1], True
        self._file.mux(packet)
