"""Tells whether a sample of speech is of one voice, with the segments and the clustering of a run."""

import itertools
from collections.abc import Sequence

import numpy as np

from lookwho.core.hearing.segmenter import Segmenter
from lookwho.core.identity.clustering import SPEAKER_S, Clustering
from lookwho.core.identity.likeness import Likeness
from lookwho.core.identity.units import TALK_S, VOICE, VOICE_S, Unit
from lookwho.core.messages.arrays import Floats, unit
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import BLOCK_FRAMES, BLOCK_SAMPLES
from lookwho.core.messages.hearing import Hearing, Voice, VoiceSegment
from lookwho.core.messages.orders import Finish
from lookwho.core.messages.setup import Setup
from lookwho.core.parts import Inputs

SAME_VOICE = 0.66  # a cosine: the two most unlike parts of one person's clear speech are more alike
ODD_S, ODD_SHARE = 0.6, 0.05  # less of a sample than this is a cough or a laugh, and no second voice


class _Unscored:
    """The voice stage that a segmenter goes around, where only its segments are wanted."""

    def step(self, inputs: Inputs) -> list[Message]:
        return [Voice(inputs.tick)]


def segments_of(speech: Floats, setup: Setup) -> list[VoiceSegment]:
    """`speech` has had its pauses taken out."""
    blocks = np.pad(speech, (0, -len(speech) % BLOCK_SAMPLES)).reshape(-1, BLOCK_SAMPLES)
    heard: list[Message] = [Hearing(n, np.ones(BLOCK_FRAMES), mono=block) for n, block in enumerate(blocks)]
    segmenter, inputs = Segmenter(_Unscored(), setup), [*heard, Finish(len(heard))]
    sent = (message for one in inputs for message in segmenter.step(Inputs(one.tick, [one])))
    segments = (segment for voice in sent if isinstance(voice, Voice) for segment in voice.segments)
    return sorted(segments, key=lambda segment: segment.start_s)


def are_one_voice(segments: Sequence[VoiceSegment]) -> bool:
    """Clusters them into two speakers, and compares those."""
    units, likeness = list[Unit](), Likeness()
    odd_s = ODD_SHARE * sum(segment.embedded_s for segment in segments)
    for segment in segments:
        if segment.embedding is not None:
            units.append(heard := Unit(len(units), segment.start_s, segment.end_s, lane=segment.lane))
            heard.hear(segment.embedding, segment.embedded_s)
            heard.sums[TALK_S] = segment.embedded_s * min(SPEAKER_S / odd_s, 1)
    for one, other in itertools.pairwise(units):
        if one.lane == other.lane:
            likeness.learn(one.sums, other.sums)
    if len(units) < 2:
        return True
    clustering = Clustering(units, likeness)
    groups = clustering.sums[clustering.merge(range(len(units)), least=2, most=2)]
    voices = unit(groups[groups[:, VOICE_S] >= max(ODD_S, odd_s), VOICE])
    # A room or noise makes a voice less like itself.
    return len(voices) < 2 or bool(voices[0] @ voices[1] > SAME_VOICE * likeness.clarity**0.5)
