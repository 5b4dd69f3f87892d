"""The `[attention]` table of the settings."""

from lookwho.configs.section import Section


class Attention(Section, frozen=True):
    pass
