"""The network that turns a pair's cues into a score for each direction, and how it learns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookwho.core.arrays import Floats, softmax
from lookwho.core.hearing.direction_cues import FEATURE_LIMIT, FEATURES, FRAMES, PHASORS, Cues
from lookwho.core.trained import Fit

WIDTHS = FEATURES, 32, 24, PHASORS + 1  # the last output says how far to trust the frame as a whole
LAYERS = len(WIDTHS) - 1
BIN_WEIGHT = 0.1
BATCH = 8


class Pass:
    """One block through the network. `score` is the log likelihood of each column of `steer`."""

    def __init__(self, fit: Fit, cues: Cues, steer: Floats) -> None:
        self._fit, self._cues, self._steer = fit, cues, steer
        self._inputs: list[Floats] = []
        values: Floats = cues.features.reshape(FEATURES, -1)
        for layer in range(LAYERS):
            self._inputs.append(np.maximum(values, 0, out=values) if layer else values)
            values = fit[f"weights{layer}"] @ values
            values += fit[f"bias{layer}"]
        values = values.reshape(PHASORS + 1, FRAMES, -1)
        spectrum = (values[:-1] * cues.phasors).sum(axis=0)
        self._frames = BIN_WEIGHT * spectrum.view(np.float32) @ steer + values[-1].mean(axis=1, keepdims=True)
        # A frame speaks for its own peak and not against the others, so two voices can share a block.
        self._support = np.logaddexp(0, self._frames)
        self.score: Floats = fit["scale"] * self._support.sum(axis=0)

    def gradient(self, target: Floats) -> Fit:
        """Of the cross entropy between `target` and the shares that `score` gives."""
        error = softmax(self.score) - target
        gradient = {"scale": self._support.sum(axis=0, keepdims=True) @ error}
        frames = self._fit["scale"] * error * (1 - np.exp(-self._support))
        spectrum = (BIN_WEIGHT * frames @ self._steer.T).view(np.complex64)
        trust = np.broadcast_to(frames.sum(axis=1, keepdims=True) / spectrum.shape[1], spectrum.shape)
        back = np.concatenate([(self._cues.phasors * spectrum.conj()).real, trust[None]])
        back = back.reshape(PHASORS + 1, -1)
        for layer in reversed(range(LAYERS)):
            gradient[f"weights{layer}"] = back @ self._inputs[layer].T
            gradient[f"bias{layer}"] = back.sum(axis=1, keepdims=True)
            if layer:
                back = self._fit[f"weights{layer}"].T @ back
                back *= self._inputs[layer] > 0
        return gradient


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

    def through(self, fit: Fit) -> Pass:
        phasors = (self.phasors * np.float32(1 / 127)).view(np.complex64)
        return Pass(fit, Cues(self.features * np.float32(FEATURE_LIMIT / 127), phasors), self.steer)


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
        gradients = [example.through(arrays).gradient(example.target) for example in batch]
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
