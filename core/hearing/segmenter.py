"""Cuts speech into segments of one voice each, a few seconds after it is heard."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view

from lookwho.core.hearing.campplus import CamPlusPlus
from lookwho.core.hearing.segmentation import ANY, BOTH, WINDOW_FRAMES, Segmentation
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import BLOCK_FRAMES, FRAME_S, FRAME_SAMPLES, block_start_s
from lookwho.core.messages.hearing import LANES, Hearing, Voice, VoiceSegment
from lookwho.core.messages.orders import Finish
from lookwho.core.messages.setup import Setup
from lookwho.core.parts import Inputs, Stage
from lookwho.core.pipeline.adapters import Adapter

STEP_FRAMES = 50
SETTLING_FRAMES = 75  # how much later sound a frame waits for
OVERLAP = 0.6  # lower, music and echoes pass for a second voice
DETECTOR_SHARE = 0.35  # of the belief that a frame is speech; the rest is the segmentation model's
ONSET_FRAMES = 3  # the speech detector answers this much after a voice begins
PIECE_FRAMES = 50  # a longer run is cut, in case the model has missed a change of voice
SHORTEST_FRAMES = 3
SHORTEST_PRINT_FRAMES = 8


class _Frame(NamedTuple):
    number: int  # from the start of block 0
    samples: Floats
    alone: bool
    speech: float


class Segmenter(Adapter):
    """Adds `segments` to the `Voice` of the engine's voice stage, or of a plug-in's."""

    def __init__(self, stage: Stage, setup: Setup) -> None:
        super().__init__(stage)
        self._segmentation, self._embed = Segmentation(setup), CamPlusPlus(setup)
        self._sound: deque[Floats] = deque(maxlen=WINDOW_FRAMES)
        self._speech: deque[float] = deque(maxlen=WINDOW_FRAMES)
        self._gains: deque[float] = deque(maxlen=WINDOW_FRAMES)
        self._runs: list[list[_Frame]] = [[] for _ in range(LANES)]
        self._heard = self._judged = self._settled = 0  # the frames' numbers up to which each is done

    def step(self, inputs: Inputs) -> Sequence[Message]:
        last = inputs.one(Finish) is not None
        if not last:
            self._hear(inputs.tick, inputs.one(Hearing))
        sent = [Voice(inputs.tick)] if last else self.stage.step(inputs)
        # In a short window the model hears voices that are not there.
        if not last and (len(self._sound) < WINDOW_FRAMES or self._heard - self._judged < STEP_FRAMES):
            return sent
        segments = self._settle(self._heard - (0 if last else SETTLING_FRAMES))
        segments += [segment for lane in range(LANES) if last for segment in self._close(lane)]
        settled_s = _time_s(min((run[0].number for run in self._runs if run), default=self._settled))
        found = {"segments": tuple(segments), "settled_s": settled_s}
        return [replace(message, **found) if isinstance(message, Voice) else message for message in sent]

    def _hear(self, tick: int, hearing: Hearing | None) -> None:
        """Silence stands in for sound that is lost, and for the robot's own voice."""
        missed = min(tick * BLOCK_FRAMES - self._heard, WINDOW_FRAMES)
        heard = hearing if hearing and not hearing.own_voice else Hearing(tick)
        silence = np.zeros(FRAME_SAMPLES, np.float32)
        self._sound += [silence] * missed
        self._sound += [silence] * BLOCK_FRAMES if heard.mono is None else np.split(heard.mono, BLOCK_FRAMES)
        self._speech += [0.0] * missed + (
            [0.0] * BLOCK_FRAMES if heard.speech is None else heard.speech.tolist()
        )
        self._gains += [1.0] * missed + [heard.gain] * BLOCK_FRAMES
        self._heard = (tick + 1) * BLOCK_FRAMES

    def _settle(self, until: int) -> list[VoiceSegment]:
        if not self._sound:
            return []
        new_frames, self._judged = min(self._heard - self._judged, WINDOW_FRAMES), self._heard
        # The model hears voices in the noise that the leveller raises in pauses, so that is undone.
        window = (np.array(self._sound) / np.array(self._gains, np.float32)[:, None]).ravel()
        voices = self._segmentation(window / (10 * window.std() + 1e-9), new_frames)
        detected = sliding_window_view(
            np.pad(np.array(self._speech), (0, ONSET_FRAMES - 1), "edge"), ONSET_FRAMES
        ).max(axis=1)
        # Each makes up for the other: the detector misses far voices, and the model runs on through pauses.
        speech = DETECTOR_SHARE * detected + (1 - DETECTOR_SHARE) * voices[:, ANY]
        onsets = np.diff(detected > 0.5, prepend=True) & (detected > 0.5)
        counts = (speech > 0.5) * (1 + (voices[:, BOTH] > OVERLAP))
        first, segments = self._heard - len(voices), []
        for number in range(max(self._settled, first), until):
            speaking = np.argsort(-voices[number - first, :LANES])[: counts[number - first]]
            for lane, run in enumerate(self._runs):
                if (run and (lane not in speaking or run[-1].number < number - 1)) or (
                    onsets[number - first] and len(run) >= 2 * SHORTEST_PRINT_FRAMES
                ):
                    segments += self._close(lane)
                elif len(run) >= 1.5 * PIECE_FRAMES:
                    segments += self._close(lane, PIECE_FRAMES)
                if lane in speaking:
                    run.append(
                        _Frame(
                            number,
                            self._sound[number - first],
                            len(speaking) == 1,
                            float(speech[number - first]),
                        )
                    )
        self._settled = max(self._settled, until)
        return segments

    def _close(self, lane: int, count: int | None = None) -> list[VoiceSegment]:
        frames = self._runs[lane][:count]
        del self._runs[lane][:count]
        if len(frames) < SHORTEST_FRAMES:
            return []
        alone = [frame for frame in frames if frame.alone]
        start_s, end_s = _time_s(frames[0].number), _time_s(frames[-1].number + 1)
        if len(alone) < SHORTEST_PRINT_FRAMES:
            return [VoiceSegment(start_s, end_s, lane, None, 0.0)]
        embedding = self._embed(np.concatenate([frame.samples for frame in alone]))
        return [
            VoiceSegment(start_s, end_s, lane, embedding, FRAME_S * sum(frame.speech**2 for frame in alone))
        ]


def _time_s(frame: int) -> float:
    return round(max(block_start_s(0) + frame * FRAME_S, 0), 2)
