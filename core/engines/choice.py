"""Picks the engine that the settings name."""

from lookwho.core.parts import Engine
from lookwho.core.setup import Setup


def engine_for(setup: Setup) -> Engine:
    if setup.settings.engine == "classic":
        from lookwho.core.engines.classic import ClassicEngine

        return ClassicEngine(setup)
    from lookwho.core.engines.neural import NeuralEngine

    return NeuralEngine(setup)
