"""The `[plugins]` table of the settings: your own stages in place of the built-in ones."""

import re

import msgspec

from lookwho.configs.section import Section


def is_plugin(text: str) -> bool:
    return bool(re.fullmatch(r".+:\w+", text))


class Plugins(Section, frozen=True):
    """Each is `FILE.py:NAME` or `MODULE:NAME`. It is called with the run's `Setup` and returns a stage."""

    localiser: str | None = None
    voice: str | None = None
    camera: str | None = None
    finder: str | None = None
    tracker: str | None = None
    fusion: str | None = None

    def __post_init__(self) -> None:
        for stage, reference in self.chosen().items():
            if not is_plugin(reference):
                raise ValueError(f"{stage} must be written FILE.py:NAME or MODULE:NAME")

    def chosen(self) -> dict[str, str]:
        return {stage: one for stage, one in msgspec.structs.asdict(self).items() if one is not None}
