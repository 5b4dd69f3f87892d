"""Wrappers for stages that know nothing of the timeline or of `Finish`: plug-ins and the classic engine's."""

from collections.abc import Sequence

from msgspec.structs import replace

from lookwho.core.messages.base import Message
from lookwho.core.messages.fusion import GalleryChange, LastPass, Verdict
from lookwho.core.messages.hearing import Voice
from lookwho.core.messages.orders import Finish
from lookwho.core.parts import Inputs, Remembers, Stage
from lookwho.core.timeline.events import EventSegmenter


class Adapter:
    """A stage around another, whose snapshots it hands on."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage

    def snapshot(self) -> bytes:
        return self.stage.snapshot() if isinstance(self.stage, Remembers) else b""

    def restore(self, snapshot: bytes) -> None:
        if isinstance(self.stage, Remembers):
            self.stage.restore(snapshot)


class VoiceAdapter(Adapter):
    """Answers `Finish` for a voice stage that has nothing to flush."""

    def step(self, inputs: Inputs) -> Sequence[Message]:
        return [Voice(inputs.tick)] if inputs.one(Finish) else self.stage.step(inputs)


class FusionAdapter(Adapter):
    """Makes the timeline of a fusion stage's events, in place of any that it gives, and answers `Finish`."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage)
        self._segmenter = EventSegmenter()

    def step(self, inputs: Inputs) -> Sequence[Message]:
        # A stage announces the user's new name only for someone whom it still remembers.
        renamed = tuple((change.old, change.new) for change in inputs.all(GalleryChange) if change.new)
        if inputs.one(Finish):
            return [LastPass(inputs.tick, renamed)]
        made = self.stage.step(inputs)
        return [self._revised(one, renamed) if isinstance(one, Verdict) else one for one in made]

    def _revised(self, verdict: Verdict, renamed: tuple[tuple[str, str], ...]) -> Verdict:
        if not verdict.tick:  # block 0 has no event
            return verdict
        aliases = (*renamed, *(alias for alias in verdict.aliases if alias not in renamed))
        if aliases:  # a label may now be someone else's
            self._segmenter = EventSegmenter()
        revision = replace(self._segmenter.add(verdict.event), sound_delay_s=verdict.revision.sound_delay_s)
        return replace(verdict, aliases=aliases, revision=revision)
