"""The `[fusion]` table of the settings."""

from lookwho.configs.section import Section


class Fusion(Section, frozen=True):
    pass
