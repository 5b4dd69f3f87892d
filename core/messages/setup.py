"""Everything that the stages of one run are built from. It travels to each actor as a message does."""

import numpy as np

from lookwho.configs.rig import Rig
from lookwho.configs.settings import Settings
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.base import Record


class Prints(Record, frozen=True):
    """What an engine made of the gallery's faces, or of its voices."""

    owners: tuple[str, ...]  # whose each row is; a person's rows are adjacent
    rows: Floats

    @classmethod
    def empty(cls) -> "Prints":
        return cls((), np.zeros((0, 0), np.float32))


class Enrolled(Record, frozen=True):
    faces: Prints = Prints.empty()
    voices: Prints = Prints.empty()

    @property
    def names(self) -> set[str]:
        return {*self.faces.owners, *self.voices.owners}


class Setup(Record, frozen=True):
    settings: Settings = Settings()
    rig: Rig = Rig()
    models_dir: str | None = None  # the user's own folder; None for the download cache
    enrolled: Enrolled = Enrolled()
    trained: dict[str, Floats] = {}  # the arrays of `settings.trained_file`  # noqa: RUF012
