"""The protocols of stages, and of the parts that an engine puts in them."""

from collections.abc import Sequence
from typing import Protocol, TypeVar, runtime_checkable

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.base import Message
from lookwho.core.messages.sight import Detection

M = TypeVar("M", bound=Message)


class Inputs:
    """The messages due at a stage in one tick. Live, any of them may have missed the deadline."""

    def __init__(self, tick: int, messages: Sequence[Message] = ()) -> None:
        self.tick = tick
        self.messages = messages

    def all(self, kind: type[M]) -> list[M]:
        return [message for message in self.messages if isinstance(message, kind)]

    def one(self, kind: type[M]) -> M | None:
        return next(iter(self.all(kind)), None)


class Stage(Protocol):
    def step(self, inputs: Inputs) -> Sequence[Message]:
        """Called with rising ticks. Live, ticks may be skipped, and a restarted stage begins at any tick."""


@runtime_checkable
class Remembers(Protocol):
    """A stage whose successor carries on from its last snapshot."""

    def snapshot(self) -> bytes: ...
    def restore(self, snapshot: bytes) -> None: ...


class SpeechDetector(Protocol):
    def __call__(self, mono: Floats) -> Floats:
        """The probability of speech in each of the five frames of the next block."""


class DirectionFinder(Protocol):
    def __call__(self, samples: Floats, speech: Floats) -> Floats:
        """`Hearing.direction` for the next block, microphones x samples."""


class LipsSound(Protocol):
    def __call__(self, mono: Floats) -> tuple[Floats, Floats | None]:
        """`Hearing.lips_sound` and `Hearing.articulation` for the next block."""


class FaceDetector(Protocol):
    def __call__(self, image: Image) -> list[Detection]:
        """The faces in a BGR image of any size."""


class LipReader(Protocol):
    """Reads one face."""

    @property
    def articulation(self) -> Floats | None:
        """`FaceReport.articulation` at the last `read`; None from a reader that has none."""

    def watch(self, frames: Sequence[Image], boxes: Sequence[Box], sound: Floats | None) -> None:
        """Take the next block, cheaply: five grey images, the face's box in each, and `lips_sound`."""

    def read(self) -> Floats | None:
        """Log odds of speaking in each frame of the latest block; None if it cannot tell. Costly."""


class FaceEmbedder(Protocol):
    key: str  # names the model and its use, for the gallery's cache

    def __call__(self, crops: Sequence[Image]) -> Floats:
        """Rows that describe one person, from BGR squares that each have the face's `box.square(2)`."""

    def differ(self, a: Floats, b: Floats) -> bool:
        """True when two sets of rows are clearly of different people."""


class VoiceEmbedder(Protocol):
    key: str

    def __call__(self, speech: Sequence[Floats]) -> Floats:
        """Rows that describe one person, from stretches of their speech."""

    def is_one_voice(self, speech: Floats) -> bool:
        """False when the speech clearly holds several people."""


class Engine(Protocol):
    """Each method makes a new part and loads only what that part needs."""

    def speech_detector(self) -> SpeechDetector: ...
    def direction_finder(self) -> DirectionFinder: ...
    def voice_scorer(self) -> Stage: ...
    def voice_embedder(self) -> VoiceEmbedder: ...
    def face_detector(self) -> FaceDetector: ...
    def face_tracker(self) -> Stage: ...
    def face_embedder(self) -> FaceEmbedder: ...
    def fusion(self) -> Stage: ...
