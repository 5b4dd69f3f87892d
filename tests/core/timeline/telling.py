"""Scripted events, given their revisions as those of a fusion plug-in are."""

from lookwho.core.parts import Inputs
from lookwho.core.pipeline.adapters import FusionAdapter


class Scripted:
    def step(self, inputs):
        return inputs.messages[:1]


def revised(verdicts):
    fusion = FusionAdapter(Scripted())
    for verdict in verdicts:
        yield from fusion.step(Inputs(verdict.tick, [verdict]))
