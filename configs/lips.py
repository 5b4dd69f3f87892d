"""The `[lips]` table of the settings."""

from typing import Literal

from lookwho.configs.section import Section

ReaderName = Literal["lrasd", "hmm", "beta-binomial"]


class Lips(Section, frozen=True):
    reader: ReaderName | None = None  # unset: "lrasd" in the neural engine, "beta-binomial" in the classic
    hmm_window_s: float = 0.2
