"""Picks the lip reader that the settings name. Imports are late so that only that one is loaded."""

from lookwho.core.messages.setup import Setup
from lookwho.core.parts import LipReader, LipsSound
from lookwho.core.pipeline.papers import paper_part


def lip_reader(setup: Setup) -> LipReader:
    """A fresh reader for one face. Readers in one process share their networks."""
    if setup.settings.lip_reader == "lrasd":
        from lookwho.core.sight.lips.lrasd import LrAsdReader

        return LrAsdReader(setup)
    reader: LipReader = paper_part(setup.settings.lip_reader)(setup)
    return reader


def lips_sound(setup: Setup) -> LipsSound | None:
    """None for a reader that does not listen."""
    if setup.settings.lip_reader != "lrasd":
        return None
    from lookwho.core.sight.lips.lrasd import SoundEncoder

    return SoundEncoder(setup)
