"""Picks the engine that the settings name. An engine is a choice of parts: see `lookwho.core.parts`."""

from lookwho.core.messages.setup import Setup
from lookwho.core.parts import Engine
from lookwho.core.pipeline.neural import NeuralEngine
from lookwho.core.pipeline.papers import paper_part


def engine_for(setup: Setup) -> Engine:
    name = setup.settings.engine
    engine: Engine = NeuralEngine(setup) if name == "neural" else paper_part(name)(setup)
    return engine
