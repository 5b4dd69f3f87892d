"""The `[lips]` table of the settings."""

from typing import Annotated, Literal

import msgspec

from lookwho.configs.section import Section

ReaderName = Literal["lrasd", "hmm", "beta-binomial"]


class Lips(Section, frozen=True):
    reader: ReaderName | None = None  # unset: "lrasd" in the neural engine, "beta-binomial" in the classic
    hmm_window_s: Annotated[float, msgspec.Meta(ge=0.04, le=2)] = 0.2  # the paper tries 0.2, 0.5 and 1
