"""A recording's cues with their truth, whole and as users with worse devices would have them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec.structs import replace as changed

from lookwho.core.geometry import Box
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.hearing import Hearing, Voice
from lookwho.core.messages.setup import Enrolled, Setup
from lookwho.core.messages.sight import FaceReport, View
from lookwho.core.parts import Inputs

UNREADABLE = 0.2  # the share of faces whose motion tells nothing of the sound, as in profile


@dataclass(frozen=True)
class LabelledCues:
    """A recording's cues, with the truth."""

    setup: Setup
    ticks: Sequence[Inputs]  # what fusion received
    speaking: Callable[[float], set[str]]  # who speaks at a time
    face_of: Callable[[float, Box], str | None] = lambda t_s, box: None  # whose face a box is, where labelled

    @cached_property
    def owners(self) -> dict[int, str]:
        """Whose each face track mostly is."""
        votes: defaultdict[int, Counter[str]] = defaultdict(Counter)
        for report in (report for inputs in self.ticks for report in inputs.all(FaceReport)):
            if report.box and (name := self.face_of((report.tick - 0.5) * TICK_S, report.box)):
                votes[report.face][name] += 1
        return {face: names.most_common(1)[0][0] for face, names in votes.items()}

    def shares(self, start_s: float, end_s: float) -> Counter[str]:
        """For how many tenths of a stretch each person speaks."""
        return Counter(
            name for t_s in np.linspace(start_s, end_s, 21)[1::2] for name in sorted(self.speaking(t_s))
        )


def handicaps(recording: LabelledCues, random: np.random.Generator) -> Iterator[LabelledCues]:
    """The recording whole, and as users with fewer devices or no gallery would have it."""
    yield recording
    strangers = replace(recording, setup=changed(recording.setup, enrolled=Enrolled()))
    yield _in_conversation(without(strangers, "direction"), random)
    if any(hearing.direction is not None for inputs in recording.ticks for hearing in inputs.all(Hearing)):
        yield without(recording, "direction")


def _in_conversation(recording: LabelledCues, random: np.random.Generator) -> LabelledCues:
    """Real speakers move their lips less clearly than those who recite, and real listeners keep stiller."""
    habits: defaultdict[int, np.ndarray] = defaultdict(
        lambda: random.uniform([0.3, -1.0, 0.15, 0], [1.0, 0.0, 0.9, 1])
    )

    def blurred(message: Message) -> Message:
        if not isinstance(message, FaceReport):
            return message
        lips_share, lips_shift, motion_share, chance = habits[message.face]
        if message.motion is not None:
            message = changed(message, motion=motion_share * message.motion)
        if message.lips is not None:
            message = changed(message, lips=lips_share * message.lips + lips_shift)
        if message.articulation is not None and chance < UNREADABLE:
            message = changed(message, articulation=random.permuted(message.articulation, axis=1))
        return message

    return replace(
        recording, ticks=[Inputs(one.tick, [*map(blurred, one.messages)]) for one in recording.ticks]
    )


def without(recording: LabelledCues, *cues: str) -> LabelledCues:
    """`cues` are among picture, lips, sound, direction and voice."""

    def reduce(message: Message) -> Message | None:
        match message:
            case View() | FaceReport() if "picture" in cues:
                return None
            case FaceReport() if "lips" in cues:
                return changed(message, lips=None, motion=None, articulation=None)
            case FaceReport() if "sound" in cues:
                return changed(message, lips=None)
            case Hearing() | Voice() if "sound" in cues:
                return None
            case Hearing() if "direction" in cues:
                return changed(message, direction=None)
            case Voice() if "voice" in cues:
                return None
        return message

    ticks = [Inputs(t.tick, [m for m in map(reduce, t.messages) if m is not None]) for t in recording.ticks]
    return replace(recording, ticks=ticks)
