"""What is heard in a block."""

from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.base import Message, Record

SIGNALS = 8  # in each frame of `articulation`
LANES = 3  # voices that the segmentation model tells apart within one window


class Hearing(Message, frozen=True):
    """Without sound every field is None: that is missing evidence, not silence."""

    speech: Floats | None = None  # the probability of speech in each of the block's five frames
    # For each of AZIMUTHS_DEG, in the microphones' frame, this block's evidence of a voice from there.
    # Zero says nothing, and blocks add up. None without microphone positions.
    direction: Floats | None = None
    mono: Floats | None = None  # the block as one channel
    lips_sound: Floats | None = None  # what the lip reader needs of the sound, computed once for all faces
    own_voice: bool = False
    articulation: Floats | None = None  # frames x signals, to compare with `FaceReport.articulation`
    gain: float = 1.0  # by which `mono` was raised to its steady loudness


class VoiceSegment(Record, frozen=True):
    """A stretch of one voice. Two may run at once."""

    start_s: float
    end_s: float
    lane: int | None  # segments close in time are likely to be of one voice if their lanes are the same
    embedding: Floats | None  # of the part in which no other voice is heard
    embedded_s: float  # the length of that part, less where it may not be speech


class Voice(Message, frozen=True):
    """How the latest speech sounds. `span_s` is zero in a block that was not scored."""

    span_s: float = 0.0  # how much speech, up to the end of this block, the rest describes
    embedding: Floats | None = None  # neural engine
    candidates: dict[str, float] | None = None  # classic engine: the likeliest enrolled people
    features: Floats | None = None  # classic engine: this block's cepstra, from which guests are learned
    segments: tuple[VoiceSegment, ...] = ()  # those that have just been settled, some seconds back
    settled_s: float = 0.0  # now and then: no segment that starts before this time is still to come
