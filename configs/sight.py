"""The `[sight]` table of the settings."""

from lookwho.configs.section import Section


class Sight(Section, frozen=True):
    pass
