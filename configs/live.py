"""The `[live]` table of the settings."""

from lookwho.configs.section import Section


class Live(Section, frozen=True):
    pass
