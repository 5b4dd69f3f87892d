"""LR-ASD on a stream: whether a face moves like speech while there is speech to hear.

It does about a sixth of the work of the published network streamed exactly. The crop is the middle of the
published one at 64 pixels, and no frame is encoded twice: each block ends as a clip does, in zeros.
"""

from collections import deque
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lookwho.core.errors import BadInput
from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.clock import BLOCK_FRAMES
from lookwho.core.messages.setup import Setup
from lookwho.core.models.inference import Network
from lookwho.core.models.pretrained import derived_path
from lookwho.core.models.trained import fit_of
from lookwho.core.sight.lips.mfcc import CEPSTRA, mfcc
from lookwho.core.sight.lips.synchrony import mouth_signals, sound_signals
from lookwho.core.sight.picture import cut

RECIPE = 2  # raise it when `lrasd_graphs` changes what it builds
MOUTH_PX = 64
MOUTH_SIDE, MOUTH_DROP = 0.5, 0.2  # the crop, and its centre below the face's, in sides of the face
WINDOW_BLOCKS = 2  # what the head sees; in a longer window its score outlasts the turn
WINDOW_FRAMES = WINDOW_BLOCKS * BLOCK_FRAMES
MFCC_PER_FRAME = 4
MFCC_OVERLAP_SAMPLES = 400  # a whole window, so that pre-emphasis leaves no seam between blocks


def mouth_of(frame: Image, face: Box) -> Image:
    return cut(frame, face.square(MOUTH_SIDE).shifted(0, MOUTH_DROP * face.side), (MOUTH_PX, MOUTH_PX))


def mfcc_of(samples: Floats) -> Floats:
    """Four rows for each whole frame of the samples after the first MFCC_OVERLAP_SAMPLES.

    So windows end, not start, on the frames' grid. That delays the sound by 15 ms and needs no future.
    """
    rows: Floats = mfcc(samples * 32768)[1:].astype(np.float32)
    rows[:, 0] = np.maximum(rows[:, 0], 0)  # digital silence would be far below anything recorded
    return rows


def frame_cepstra(mfcc: Floats) -> Floats:
    return np.asarray(mfcc.reshape(-1, MFCC_PER_FRAME, CEPSTRA).mean(axis=1))


class SoundEncoder:
    """The sound's half, which all faces share: features for each frame of the window, and its signals."""

    def __init__(self, setup: Setup) -> None:
        self._network = network("sound", setup)
        self._fit = fit_of("synchrony", setup)
        self._overlap: Floats = np.zeros(MFCC_OVERLAP_SAMPLES, np.float32)
        self._mfcc: Floats = np.zeros((0, CEPSTRA), np.float32)

    def __call__(self, mono: Floats) -> tuple[Floats, Floats | None]:
        samples = np.concatenate([self._overlap, mono])
        self._overlap = samples[-MFCC_OVERLAP_SAMPLES:]
        self._mfcc = np.vstack([self._mfcc, mfcc_of(samples)])[-WINDOW_FRAMES * MFCC_PER_FRAME :]
        features = self._network(mfcc=self._mfcc)[0]
        whole = len(features) == WINDOW_FRAMES
        return features, sound_signals(frame_cepstra(self._mfcc), self._fit) if whole else None


class PictureEncoder:
    """The picture's half, for one unbroken run of frames."""

    def __init__(self, picture: Network, side_px: int = MOUTH_PX) -> None:
        self._network = picture
        self._pasts: list[Floats] = []
        for channels in (32, 64, 128):
            side_px = (side_px + 1) // 2
            self._pasts += [np.zeros((1, reach, side_px**2, channels), np.float32) for reach in (2, 1)]

    def __call__(self, faces: Image) -> Floats:
        """The features of the next frames."""
        pasts = {f"past{index}": past for index, past in enumerate(self._pasts)}
        features, *self._pasts = self._network(faces=faces, **pasts)
        return features


class LrAsdReader:
    """A read costs one block, or two after a pause."""

    def __init__(self, setup: Setup) -> None:
        self._picture, self._head = network("picture", setup), network("head", setup)
        self._fit = fit_of("synchrony", setup)
        self.articulation: Floats | None = None
        self._encoder = PictureEncoder(self._picture)
        self._unread: deque[tuple[Sequence[Image], Sequence[Box]]] = deque(maxlen=WINDOW_BLOCKS)
        self._read: deque[tuple[Image, Floats]] = deque(maxlen=WINDOW_BLOCKS)  # mouths and their features
        self._sound: Floats | None = None
        self._log_odds: Floats | None = None

    def watch(self, frames: Sequence[Image], boxes: Sequence[Box], sound: Floats | None) -> None:
        if len(self._unread) == WINDOW_BLOCKS and self._read:  # a block goes unseen, so the run is broken
            self._encoder = PictureEncoder(self._picture)
            self._read.clear()
        self._unread.append((frames, boxes))
        self._sound, self._log_odds = sound, None

    def read(self) -> Floats | None:
        whole = len(self._read) + len(self._unread) >= WINDOW_BLOCKS
        if self._unread and whole and self._sound is not None and len(self._sound) == WINDOW_FRAMES:
            self._log_odds = self._score(self._sound)
        return self._log_odds

    def _score(self, sound: Floats) -> Floats:
        while self._unread:
            block = np.stack([mouth_of(*seen) for seen in zip(*self._unread.popleft(), strict=True)])
            self._read.append((block, self._encoder(block)))
        mouths, picture = (np.concatenate(blocks) for blocks in zip(*self._read, strict=True))
        (logits,) = self._head(sound=sound, picture=picture)
        self.articulation = mouth_signals(mouths, self._fit)
        return (logits[:, 1] - logits[:, 0])[-BLOCK_FRAMES:]


def network(part: str, setup: Setup, side_px: int = MOUTH_PX) -> Network:
    """The "picture", "sound" or "head" graph, built once per machine and loaded once per process."""

    def build(checkpoint: Path) -> bytes:
        from lookwho.core.sight.lips import lrasd_graphs as graphs
        from lookwho.core.sight.lips.checkpoint import read_checkpoint

        weights = read_checkpoint(checkpoint)
        try:
            if part == "picture":
                return graphs.picture_graph(weights, side_px)
            return graphs.sound_graph(weights) if part == "sound" else graphs.head_graph(weights)
        except (LookupError, ValueError) as error:
            raise BadInput(f"{checkpoint} does not hold LR-ASD's weights") from error

    return Network(derived_path("lrasd", f"{part}-{side_px}-{RECIPE}.onnx", setup, build))
