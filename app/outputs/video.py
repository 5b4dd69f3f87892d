"""Writes an MP4 file of what lookwho saw and heard, with its decisions drawn in."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from msgspec.structs import replace

from lookwho.core.formats.text import writing
from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Image
from lookwho.core.messages.clock import (
    BLOCK_FRAMES,
    BLOCK_SAMPLES,
    FRAME_S,
    RATE_HZ,
    block_start_s,
    frame_times_s,
)
from lookwho.core.messages.fusion import Event
from lookwho.core.messages.inputs import Frames, Sound
from lookwho.core.sight.picture import Picture
from lookwho.hardware.media.encoding import VideoEncoder
from lookwho.outputs.drawing import DARK, draw

LONGEST_SIDE = 1920
BLANK_SIZE = (640, 360)  # for an input without a picture


class AnnotatedVideo:
    """A context manager that takes a run block by block. The file is owner-only, as it shows people."""

    def __init__(self, path: Path, size: tuple[int, int] | None = None, crf: int = 23) -> None:
        """`size` is the video's; without it, the first block's. A higher `crf` makes a smaller file."""
        self._path = path
        self._size = size
        self._options = {"preset": "superfast", "crf": str(crf)}
        self._previous = Event(0)

    def __enter__(self) -> Self:
        self._path.touch(0o600)
        self._file = av.open(f"file:{self._path.absolute()}", "w", "mp4", {"movflags": "faststart"})
        self._video: VideoEncoder | None = None  # from the first block, which may give its size
        return self

    def add(self, sound: Sound, frames: Frames, event: Event | None, end_s: float | None = None) -> None:
        """Block 0 has no event. What lies past `end_s`, the input's length, is left out."""
        self._video = video = self._video or self._start(frames)
        end_s, event = end_s or np.inf, event or self._previous
        with writing(self._path):
            for index, time_s in enumerate(frame_times_s(frames.tick)):
                if -FRAME_S / 2 < time_s < end_s - FRAME_S / 2:
                    moment = _between(self._previous, event, (index + 1) / BLOCK_FRAMES)
                    picture = frames.pictures[index] if frames.pictures else None
                    video.add(self._render(picture, moment, *video.size), round(time_s / FRAME_S))
            self._add_sound(sound, end_s)
        self._previous = event

    def __exit__(self, *_: object) -> None:
        playable = False  # without the index that is written last, an MP4 file only takes room
        try:
            with writing(self._path), self._file:
                if self._video:
                    self._video.flush()
                    self._file.mux(self._audio.encode(None))
            playable = self._video is not None
        finally:
            if not playable:
                self._path.unlink()

    def _start(self, frames: Frames) -> VideoEncoder:
        size = self._size or (frames.pictures[0].size if frames.pictures else BLANK_SIZE)
        scale = min(LONGEST_SIDE / max(size), 1)
        width, height = (max(round(side * scale), 1) for side in size)
        video = VideoEncoder(self._file, (width, height), self._options)
        self._audio = self._file.add_stream("aac", RATE_HZ, layout="mono")
        return video

    def _render(self, picture: Picture | None, event: Event, width: int, height: int) -> Image:
        if picture is None:
            pixels = np.full((height, width, 3), DARK, np.uint8)
            draw(pixels, replace(event, faces=()))
            return pixels
        scale = min(width / picture.size[0], height / picture.size[1])
        size = max(round(picture.size[0] * scale), 1), max(round(picture.size[1] * scale), 1)
        pixels = picture.cut(Box(0, 0, *picture.size), size, colour=True)
        draw(pixels, event, scale)
        if size == (width, height):
            return pixels
        spare_x, spare_y = width - size[0], height - size[1]
        margins = spare_y // 2, spare_y - spare_y // 2, spare_x // 2, spare_x - spare_x // 2
        return cv2.copyMakeBorder(pixels, *margins, cv2.BORDER_CONSTANT)

    def _add_sound(self, sound: Sound, end_s: float) -> None:
        mono = np.zeros(BLOCK_SAMPLES) if sound.samples is None else sound.samples.mean(axis=0)
        first = round(block_start_s(sound.tick) * RATE_HZ)
        mono = mono[max(-first, 0) : round(np.clip(end_s * RATE_HZ - first, 0, BLOCK_SAMPLES))]
        if len(mono):
            frame = av.AudioFrame.from_ndarray(mono[None].astype(np.float32), "fltp", "mono")
            frame.pts, frame.time_base, frame.sample_rate = max(first, 0), Fraction(1, RATE_HZ), RATE_HZ
            self._file.mux(self._audio.encode(frame))


def _between(before: Event, after: Event, share: float) -> Event:
    """`after`, with each box only `share` of the way from where it was, so that boxes glide."""
    was = {face.id: face.box for face in before.faces}
    faces = []
    for face in after.faces:
        x, y, width, height = (
            round(old + share * (new - old))
            for old, new in zip(was.get(face.id, face.box), face.box, strict=True)
        )
        faces.append(replace(face, box=(x, y, width, height)))
    return replace(after, faces=tuple(faces))
