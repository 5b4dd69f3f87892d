"""The network that turns a pair's cues into a score for each direction."""

import numpy as np

from lookwho.core.hearing.direction_cues import FEATURES, FRAMES, PHASORS, Cues
from lookwho.core.messages.arrays import Floats
from lookwho.core.models.trained import Fit

WIDTHS = FEATURES, 32, 24, PHASORS + 1  # the last output says how far to trust the frame as a whole
LAYERS = len(WIDTHS) - 1
BIN_WEIGHT = 0.1


class Pass:
    """One block through the network. `score` is the log likelihood of each column of `steer`.

    Training also reads each layer's `inputs` and each frame's `support`.
    """

    def __init__(self, fit: Fit, cues: Cues, steer: Floats) -> None:
        self.inputs: list[Floats] = []
        values: Floats = cues.features.reshape(FEATURES, -1)
        for layer in range(LAYERS):
            self.inputs.append(np.maximum(values, 0, out=values) if layer else values)
            values = fit[f"weights{layer}"] @ values
            values += fit[f"bias{layer}"]
        values = values.reshape(PHASORS + 1, FRAMES, -1)
        spectrum = (values[:-1] * cues.phasors).sum(axis=0)
        frames = BIN_WEIGHT * spectrum.view(np.float32) @ steer + values[-1].mean(axis=1, keepdims=True)
        # A frame speaks for its own peak and not against the others, so two voices can share a block.
        self.support = np.logaddexp(0, frames)
        self.score: Floats = fit["scale"] * self.support.sum(axis=0)
