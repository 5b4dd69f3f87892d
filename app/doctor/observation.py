"""A take of one person talking, reduced to what the checks need."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lookwho.configs.rig import Rig
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import BLOCK_FRAMES, BLOCK_SAMPLES
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.inputs import Frames, Sound
from lookwho.core.messages.setup import Setup
from lookwho.core.messages.sight import FaceReport
from lookwho.core.pipeline.local import Pipeline

PRESENT_SHARE = 0.5  # of the take, for a face to count


class Observation(NamedTuple):
    samples: Floats  # channels x samples; no channels without sound
    speech: Floats  # the probability in each frame
    size: tuple[int, int] | None  # of the picture
    faces: int
    # Of the only face: how much its mouth moved in each frame, NaN where unseen, and its centre.
    motion: Floats | None = None
    face: tuple[float, float] | None = None


def observe(blocks: Iterable[tuple[Sound, Frames]], setup: Setup) -> Observation:
    seen: defaultdict[int, list[FaceReport]] = defaultdict(list)
    speech: list[Floats] = []

    def keep(message: Message) -> None:
        if isinstance(message, FaceReport) and message.box and message.motion is not None:
            seen[message.tick].append(message)
        elif isinstance(message, Hearing):
            speech.append(np.zeros(BLOCK_FRAMES) if message.speech is None else message.speech)

    pipeline, sounds, size = Pipeline(replace(setup, rig=Rig()), keep), [], None
    for sound, frames in blocks:
        pipeline.step([sound, frames])
        sounds.append(sound.samples)
        size = frames.pictures[-1].size if frames.pictures else size
    channels = max((len(block) for block in sounds if block is not None), default=0)
    silence = np.zeros((channels, BLOCK_SAMPLES), np.float32)
    samples = np.hstack([silence if block is None or len(block) < channels else block for block in sounds])
    counts = sorted(len(seen[tick]) for tick in range(len(sounds)))
    heard = Observation(samples, np.concatenate(speech), size, counts[int(len(counts) * PRESENT_SHARE)])
    if heard.faces != 1:
        return heard
    motion, centres = np.full((len(sounds), BLOCK_FRAMES), np.nan), []
    for report in (reports[0] for reports in seen.values() if len(reports) == 1):
        assert report.box is not None
        motion[report.tick] = report.motion
        centres.append(report.box.centre)
    x, y = np.median(centres, axis=0).tolist()
    return heard._replace(motion=motion.ravel(), face=(x, y))
