"""The settings file: how lookwho decides, as opposed to the rig that it runs on."""

from typing import Literal

from lookwho.configs.attention import Attention
from lookwho.configs.classic import Classic
from lookwho.configs.fusion import Fusion
from lookwho.configs.lips import Lips, ReaderName
from lookwho.configs.live import LiveSettings
from lookwho.configs.plugins import Plugins
from lookwho.configs.section import Section
from lookwho.configs.sight import Sight
from lookwho.configs.words import Words

EngineName = Literal["neural", "classic"]


class Settings(Section, frozen=True):
    engine: EngineName = "neural"
    trained_file: str | None = None  # written by `lookwho train`; what it lacks comes from the shipped fits
    sight: Sight = Sight()
    lips: Lips = Lips()
    fusion: Fusion = Fusion()
    classic: Classic = Classic()
    attention: Attention = Attention()
    live: LiveSettings = LiveSettings()
    words: Words = Words()
    plugins: Plugins = Plugins()

    @property
    def lip_reader(self) -> ReaderName:
        """The one that `lips.reader` names, or else the engine's own."""
        return self.lips.reader or ("lrasd" if self.engine == "neural" else "beta-binomial")
