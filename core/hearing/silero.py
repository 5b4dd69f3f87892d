"""Speech detection by Silero VAD."""

import numpy as np

from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import BLOCK_FRAMES, RATE_HZ
from lookwho.core.messages.setup import Setup
from lookwho.core.models.inference import Network
from lookwho.core.models.pretrained import model_path

CHUNK = 512
CONTEXT = 64


class Silero:
    """The model's chunks do not divide a block, so what is left over waits for the next one."""

    def __init__(self, setup: Setup) -> None:
        self._network = Network(model_path("silero", setup))
        self._rate = np.array(RATE_HZ, np.int64)
        self._state: Floats = np.zeros((2, 1, 128), np.float32)
        self._waiting: Floats = np.zeros(CONTEXT, np.float32)

    def __call__(self, mono: Floats) -> Floats:
        sound = np.concatenate([self._waiting, mono], dtype=np.float32)
        ends = np.arange(CONTEXT + CHUNK, len(sound) + 1, CHUNK)
        speech = [self._hear(sound[end - CHUNK - CONTEXT : end]) for end in ends]
        # The model answers for the moment at which a chunk ends, so each frame is read at its own end.
        frame_ends = np.linspace(len(self._waiting), len(sound), BLOCK_FRAMES + 1)[1:]
        self._waiting = sound[ends[-1] - CONTEXT :]
        return np.asarray(np.interp(frame_ends, ends, speech), np.float32)

    def _hear(self, chunk: Floats) -> float:
        speech, self._state = self._network(input=chunk[None], state=self._state, sr=self._rate)
        return float(speech[0, 0])
