"""Picks the lip reader that the settings name. Imports are late so that only that one is loaded."""

from lookwho.configs.lips import ReaderName
from lookwho.core.parts import LipReader, LipsSound
from lookwho.core.setup import Setup


def reader_name(setup: Setup) -> ReaderName:
    return setup.settings.lips.reader or ("lrasd" if setup.settings.engine == "neural" else "beta-binomial")


def lip_models(setup: Setup) -> list[str]:
    """The pretrained models that the reader needs."""
    return {"lrasd": ["lrasd"], "hmm": ["landmarker"], "beta-binomial": []}[reader_name(setup)]


def lip_reader(setup: Setup) -> LipReader:
    """A fresh reader for one face. Readers in one process share their networks."""
    if reader_name(setup) == "lrasd":
        from lookwho.core.lips.lrasd import LrAsdReader

        return LrAsdReader(setup)
    if reader_name(setup) == "hmm":
        from lookwho.core.lips.hmm_reader import HmmReader

        return HmmReader(setup)
    from lookwho.core.classic.lips import BetaBinomialReader

    return BetaBinomialReader(setup)


def lips_sound(setup: Setup) -> LipsSound | None:
    """None for a reader that does not listen."""
    if reader_name(setup) != "lrasd":
        return None
    from lookwho.core.lips.lrasd import SoundEncoder

    return SoundEncoder(setup)
