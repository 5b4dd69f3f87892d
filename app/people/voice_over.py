"""Tells when a video's voice is not its face's, as when whoever holds the camera does the talking."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
from msgspec.structs import replace

from lookwho.configs.rig import Rig
from lookwho.core.hearing.localiser import Localiser
from lookwho.core.messages.inputs import Frames, Sound
from lookwho.core.messages.setup import Setup
from lookwho.core.parts import Engine, Inputs
from lookwho.core.sight.lips.choice import lip_reader
from lookwho.people.picking import main_faces

FEWEST_READS, MOST_READS = 5, 15  # blocks of speech
SPEAKING_SHARE = 0.2
STEADY_OVERLAP = 0.6  # a box that follows each detection would look like moving lips
REGION_PX = 192


def is_voice_over(blocks: Iterable[tuple[Sound, Frames]], setup: Setup, engine: Engine) -> bool:
    """True only when the one face in view clearly keeps silent during speech."""
    reads = speaking = 0
    for log_odds in islice(_lips_during_speech(blocks, setup, engine), MOST_READS):
        reads, speaking = reads + 1, speaking + (log_odds > 0)
        if speaking >= SPEAKING_SHARE * MOST_READS:
            break
    return reads >= FEWEST_READS and speaking < SPEAKING_SHARE * reads


def _lips_during_speech(
    blocks: Iterable[tuple[Sound, Frames]], setup: Setup, engine: Engine
) -> Iterator[float]:
    localiser, detector = Localiser(replace(setup, rig=Rig()), engine), engine.face_detector()
    box, reader = None, lip_reader(setup)
    for sound, frames in blocks:
        (hearing,) = localiser.step(Inputs(sound.tick, [sound]))
        heard = hearing.speech is not None and hearing.speech.mean() > 0.5
        faces = main_faces(frames.pictures[-1], detector) if heard and frames.pictures else []
        if len(faces) != 1:
            box = None
            continue
        settled = box is not None and box.overlap(faces[0].box) > STEADY_OVERLAP
        if box is None or not settled:
            box, reader = faces[0].box, lip_reader(setup)
        region = box.square(1.5)
        inside = box.shifted(-region.x, -region.y).scaled(REGION_PX / region.side)
        images = [picture.cut(region, (REGION_PX, REGION_PX), colour=False) for picture in frames.pictures]
        reader.watch(images, [inside] * len(images), hearing.lips_sound)
        if settled and (log_odds := reader.read()) is not None:
            yield float(np.mean(log_odds))
