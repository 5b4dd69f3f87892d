"""Brings a fusion stage up to date with what the user has changed in the gallery, even after a restart."""

from collections.abc import Sequence

from lookwho.core.messages import codec
from lookwho.core.messages.base import Message
from lookwho.core.messages.fusion import GalleryChange, GalleryHistory
from lookwho.core.parts import Inputs, Remembers, Stage


class Amending:
    """A successor starts from the run's first gallery and a snapshot of any age, and is sent the history.

    Changes cannot safely be made twice, since a name may have passed from one person to another. So the
    snapshot counts those that it holds.
    """

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self._made = 0

    def snapshot(self) -> bytes:
        inner = self.stage.snapshot() if isinstance(self.stage, Remembers) else b""
        return codec.encode((self._made, inner))

    def restore(self, snapshot: bytes) -> None:
        self._made, inner = codec.decode(snapshot, tuple[int, bytes])
        if isinstance(self.stage, Remembers):
            self.stage.restore(inner)

    def step(self, inputs: Inputs) -> Sequence[Message]:
        changes = []
        for history in inputs.all(GalleryHistory):
            # With nothing left to do, a change to nobody still hands over the gallery as it is now.
            due = history.changes[self._made :] or (("", None),)
            changes += [GalleryChange(inputs.tick, history.enrolled, old, new) for old, new in due]
            self._made = max(self._made, len(history.changes))
        return self.stage.step(Inputs(inputs.tick, [*inputs.messages, *changes]))
