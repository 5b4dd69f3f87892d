"""The voice scorer of the neural engine: embeds the last second of speech since a pause."""

from collections import deque

import numpy as np

from lookwho.core.hearing.campplus import CamPlusPlus
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import BLOCK_FRAMES, FRAME_S
from lookwho.core.messages.hearing import Hearing, Voice
from lookwho.core.messages.setup import Setup
from lookwho.core.parts import Inputs

WINDOW_FRAMES = 28
SHORTEST_FRAMES = 10  # less than this says nothing about a voice
PAUSE_FRAMES = 6  # after such a pause someone else may be speaking
STEP_FRAMES = 12  # new speech that is worth another pass
SPEECH_PROBABILITY = 0.3


class VoiceScorer:
    def __init__(self, setup: Setup) -> None:
        self._embed = CamPlusPlus(setup)
        self._window: deque[Floats] = deque(maxlen=WINDOW_FRAMES)
        self._quiet_frames = 0
        self._unscored_frames = 0

    def step(self, inputs: Inputs) -> list[Message]:
        hearing = inputs.one(Hearing)
        if hearing is None or hearing.mono is None or hearing.speech is None or hearing.own_voice:
            self._window.clear()
            return [Voice(inputs.tick)]
        for frame, speech in zip(np.split(hearing.mono, BLOCK_FRAMES), hearing.speech, strict=True):
            if speech < SPEECH_PROBABILITY:
                self._quiet_frames += 1
                continue
            if self._quiet_frames >= PAUSE_FRAMES:
                self._window.clear()
                self._unscored_frames = 0
            self._window.append(frame)
            self._quiet_frames = 0
            self._unscored_frames += 1
        # While the window still grows, each block makes the answer much surer.
        step_frames = STEP_FRAMES if len(self._window) == WINDOW_FRAMES else 3
        if len(self._window) < SHORTEST_FRAMES or self._unscored_frames < step_frames:
            return [Voice(inputs.tick)]
        self._unscored_frames = 0
        return [Voice(inputs.tick, len(self._window) * FRAME_S, self._embed(np.concatenate(self._window)))]
