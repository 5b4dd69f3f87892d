"""The `[classic]` table of the settings."""

from typing import Annotated

from msgspec import Meta

from lookwho.configs.section import Section


class Classic(Section, frozen=True):
    candidates: Annotated[int, Meta(ge=1, le=100)] = 5  # the paper's M: how many likeliest people are listed
    burn_in_s: Annotated[float, Meta(ge=0, le=1e9)] = 120.0  # until then everyone enrolled is compared
