"""The `[lips]` table of the settings."""

from lookwho.configs.section import Section


class Lips(Section, frozen=True):
    pass
