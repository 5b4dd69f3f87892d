"""What the writers of video files share."""

from collections.abc import Mapping

import av
import cv2

from lookwho.core.messages.arrays import Image
from lookwho.core.messages.clock import FRAME_S

BT601 = 6  # FFmpeg's number for the colour space that OpenCV converts to


class VideoEncoder:
    """An H.264 track at the stages' rate of frames."""

    def __init__(
        self, file: av.container.OutputContainer, size: tuple[int, int], options: Mapping[str, str]
    ) -> None:
        self.size = size[0] + size[0] % 2, size[1] + size[1] % 2  # its colour planes have half the sides
        self._file = file
        self._stream = file.add_stream("libx264", round(1 / FRAME_S), dict(options))
        self._stream.width, self._stream.height = self.size
        self._stream.codec_context.colorspace = BT601

    def add(self, pixels: Image, index: int) -> None:
        """BGR pixels of `size`, as the frame with that number."""
        planes: Image = cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        frame.pts = index
        self._file.mux(self._stream.encode(frame))

    def flush(self) -> None:
        self._file.mux(self._stream.encode(None))


def layout_of(channels: int) -> str:
    return {1: "mono", 2: "stereo"}.get(channels, f"{channels} channels")
