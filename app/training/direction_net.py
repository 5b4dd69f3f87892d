"""How the direction network learns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookwho.core.hearing.direction_cues import FEATURE_LIMIT, PHASORS, Cues
from lookwho.core.hearing.direction_net import BIN_WEIGHT, LAYERS, WIDTHS, Pass
from lookwho.core.messages.arrays import Floats, softmax
from lookwho.core.models.trained import Fit

BATCH = 8


class Example(NamedTuple):
    """A block with its truth. The cues are kept as bytes, since thousands of blocks are held at once."""

    features: NDArray[np.int8]
    phasors: NDArray[np.int8]
    steer: Floats
    target: Floats  # the share of the speech that comes from each column of `steer`

    @classmethod
    def of(cls, cues: Cues, steer: Floats, target: Floats) -> "Example":
        features = np.rint(cues.features * (127 / FEATURE_LIMIT)).astype(np.int8)
        return cls(features, np.rint(cues.phasors.view(np.float32) * 127).astype(np.int8), steer, target)

    def cues(self) -> Cues:
        phasors = (self.phasors * np.float32(1 / 127)).view(np.complex64)
        return Cues(self.features * np.float32(FEATURE_LIMIT / 127), phasors)


def gradient_of(example: Example, fit: Fit) -> Fit:
    """Of the cross entropy between the example's target and the shares that the network gives."""
    cues = example.cues()
    forward = Pass(fit, cues, example.steer)
    error = softmax(forward.score) - example.target
    gradient = {"scale": forward.support.sum(axis=0, keepdims=True) @ error}
    frames = fit["scale"] * error * (1 - np.exp(-forward.support))
    spectrum = (BIN_WEIGHT * frames @ example.steer.T).view(np.complex64)
    trust = np.broadcast_to(frames.sum(axis=1, keepdims=True) / spectrum.shape[1], spectrum.shape)
    back = np.concatenate([(cues.phasors * spectrum.conj()).real, trust[None]])
    back = back.reshape(PHASORS + 1, -1)
    for layer in reversed(range(LAYERS)):
        gradient[f"weights{layer}"] = back @ forward.inputs[layer].T
        gradient[f"bias{layer}"] = back.sum(axis=1, keepdims=True)
        if layer:
            back = fit[f"weights{layer}"].T @ back
            back *= forward.inputs[layer] > 0
    return gradient


def fit(examples: Sequence[Example], epochs: int, seed: int = 0) -> Fit:
    """Adam, with a step that falls to zero."""
    random = np.random.default_rng(seed)
    arrays = _untrained(random)
    mean = {name: np.zeros_like(array) for name, array in arrays.items()}
    square = {name: np.zeros_like(array) for name, array in arrays.items()}
    order = np.concatenate([random.permutation(len(examples)) for _ in range(epochs)])
    steps = len(order) // BATCH
    for step in range(steps):
        batch = [examples[index] for index in order[step * BATCH : (step + 1) * BATCH]]
        gradients = [gradient_of(example, arrays) for example in batch]
        size = 0.006 * (1 - step / steps) * (1 - 0.99 ** (step + 1))
        for name, array in arrays.items():
            gradient = np.mean([each[name] for each in gradients], axis=0)
            mean[name] += 0.1 * (gradient - mean[name])
            square[name] += 0.01 * (gradient**2 - square[name])
            array -= size * mean[name] / (np.sqrt(square[name]) + 1e-8)
    return arrays


def _untrained(random: np.random.Generator) -> Fit:
    arrays: Fit = {"scale": np.full(1, 0.5, np.float32)}
    for layer in range(LAYERS):
        inputs, outputs = WIDTHS[layer : layer + 2]
        spread = (0.1 if layer == LAYERS - 1 else 1.2) / np.sqrt(inputs)
        arrays[f"weights{layer}"] = random.normal(0, spread, (outputs, inputs)).astype(np.float32)
        arrays[f"bias{layer}"] = np.zeros((outputs, 1), np.float32)
    return arrays
