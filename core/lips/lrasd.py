"""LR-ASD on a stream: whether a face's lips move in step with the sound."""

import functools
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lookwho.core.arrays import Floats, Image
from lookwho.core.clock import BLOCK_FRAMES, RATE_HZ
from lookwho.core.errors import BadInput
from lookwho.core.geometry import Box
from lookwho.core.inference import Network
from lookwho.core.models import derived_path
from lookwho.core.picture import cut
from lookwho.core.setup import Setup

RECIPE = 1  # raise it when `lrasd_graphs` changes what it builds
FEATURES = 128
WINDOW_FRAMES = 25  # what the head sees; in a longer window its score outlasts the turn
CATCH_UP_BLOCKS = 2  # how far back a read goes after a pause
SOUND_FRAMES = 10  # in `lips_sound`: the block, and the one before as it sounds with hindsight
SOUND_REACH_FRAMES = 6  # of the sound encoder, either way
MFCC_PER_FRAME = 4
MFCC_OVERLAP_SAMPLES = 240  # by which a 25 ms window outlasts its 10 ms step


class Plan(NamedTuple):
    """How much work the picture encoder does."""

    size: tuple[int, int]  # of its input: width, height
    width: float  # of the crop, in face sides
    redo: tuple[int, ...]  # see `picture_graph`
    future: str

    def crop(self, frame: Image, face: Box) -> Image:
        width = self.width * face.side
        height = width * self.size[1] / self.size[0]
        x, y = face.centre
        return cut(frame, Box(x - width / 2, y + 0.2 * face.side - height / 2, width, height), self.size)


PUBLISHED = Plan((112, 112), 0.7, (2, 3, 5, 6, 8, 9), "zero")
LEAN = Plan((64, 64), 0.5, (2, 3, 5, 5, 5, 5), "zero")


class SoundEncoder:
    """The sound's half of the network, which all faces share."""

    def __init__(self, setup: Setup) -> None:
        from python_speech_features import mfcc  # brings scipy, which face trackers do without

        self._mfcc_of = mfcc
        self._network = network("sound", setup)
        self._overlap: Floats = np.zeros(MFCC_OVERLAP_SAMPLES, np.float32)
        self._mfcc: Floats = np.zeros((0, 13), np.float32)

    def __call__(self, mono: Floats) -> Floats:
        # Windows end, not start, on the block's grid. That delays the sound by 15 ms and needs no future.
        samples = np.concatenate([self._overlap, mono])
        self._overlap = samples[-MFCC_OVERLAP_SAMPLES:]
        rows = self._mfcc_of(samples * 32768, RATE_HZ).astype(np.float32)
        self._mfcc = np.vstack([self._mfcc, rows])[-(SOUND_FRAMES + SOUND_REACH_FRAMES) * MFCC_PER_FRAME :]
        return self._network(mfcc=self._mfcc)[0][-SOUND_FRAMES:]


class PictureEncoder:
    """The picture's half, for one unbroken run of frames."""

    def __init__(self, picture: Network, plan: Plan) -> None:
        self._network = picture
        self._plan = plan
        self.features: Floats = np.zeros((0, FEATURES), np.float32)  # of the latest frames
        self._pasts: list[Floats] = []
        width, height = plan.size
        for channels in (32, 64, 128):
            width, height = (width + 1) // 2, (height + 1) // 2
            self._pasts += [np.zeros((1, reach, width * height, channels), np.float32) for reach in (2, 1)]

    def extend(self, faces: Image) -> None:
        """Take more frames: at first no fewer than the plan does again."""
        pasts = {f"past{index}": past for index, past in enumerate(self._pasts)}
        latest, *self._pasts = self._network(faces=faces, **pasts)
        self.features = _revised(self.features, latest, len(faces))


class SyncReader:
    def __init__(self, setup: Setup, plan: Plan = LEAN) -> None:
        self._plan = plan
        self._picture, self._head = network("picture", setup, plan), network("head", setup)
        self._encoder: PictureEncoder | None = None
        self._unread: deque[tuple[Sequence[Image], Sequence[Box]]] = deque(maxlen=CATCH_UP_BLOCKS)
        self._sound: Floats = np.zeros((0, FEATURES), np.float32)

    def watch(self, frames: Sequence[Image], boxes: Sequence[Box], sound: Floats | None) -> None:
        if len(self._unread) == CATCH_UP_BLOCKS:
            self._encoder = None  # a block goes unseen, so the run is broken
        self._unread.append((frames, boxes))
        self._sound = self._sound[:0] if sound is None else _revised(self._sound, sound, BLOCK_FRAMES)

    def read(self) -> Floats | None:
        if not len(self._sound):
            return None
        self._encoder = self._encoder or PictureEncoder(self._picture, self._plan)
        if self._unread:
            crops = [self._plan.crop(*seen) for block in self._unread for seen in zip(*block, strict=True)]
            self._encoder.extend(np.stack(crops))
            self._unread.clear()
        known = min(len(self._sound), len(self._encoder.features))
        (logits,) = self._head(sound=self._sound[-known:], picture=self._encoder.features[-known:])
        log_odds: Floats = logits[-BLOCK_FRAMES:, 1] - logits[-BLOCK_FRAMES:, 0]
        return log_odds


def _revised(window: Floats, latest: Floats, new_frames: int) -> Floats:
    """The window moved on. Rows of `latest` before its `new_frames` replace the window's last."""
    kept = max(len(window) + new_frames - len(latest), 0)
    return np.vstack([window[:kept], latest])[-WINDOW_FRAMES:]


def network(part: str, setup: Setup, plan: Plan = LEAN) -> Network:
    """The "picture", "sound" or "head" graph, built once per machine and loaded once per process."""

    def build(checkpoint: Path) -> bytes:
        from lookwho.core.lips import lrasd_graphs as graphs
        from lookwho.core.lips.checkpoint import read_checkpoint

        weights = read_checkpoint(checkpoint)
        try:
            if part == "picture":
                return graphs.picture_graph(weights, plan.size, plan.redo, plan.future)
            return graphs.sound_graph(weights) if part == "sound" else graphs.head_graph(weights)
        except (LookupError, ValueError) as error:
            raise BadInput(f"{checkpoint} does not hold LR-ASD's weights") from error

    variant = [*plan.size, *plan.redo, plan.future] if part == "picture" else []
    return _load(derived_path("lrasd", "-".join(map(str, [part, *variant, RECIPE])) + ".onnx", setup, build))


_load = functools.cache(Network)
