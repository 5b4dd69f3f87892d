"""The `[classic]` table of the settings."""

from lookwho.configs.section import Section


class Classic(Section, frozen=True):
    pass
