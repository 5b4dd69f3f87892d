"""LR-ASD (Liao et al., IJCV 2025) as three ONNX graphs: picture, sound, and the head that joins them.

Every convolution is two-dimensional with its batch norm folded in, which is what ONNX Runtime runs fastest.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from lookwho.core.messages.arrays import Floats

Weights = dict[str, Floats]
Shape = Sequence[int | str]

_END = 2**31
_CHANNELS_LAST, _CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)


def picture_graph(weights: Weights, side_px: int) -> bytes:
    """`faces` (frames x side x side, 0-255) and `past0`... give 128 values a frame, and the next pasts.

    Each of the six convolutions over time takes the end of its last input as its past (zeros at a start),
    and zeros for the frames to come.
    """
    graph = _Graph(weights)
    x = graph.input("faces", ["frames", side_px, side_px], TensorProto.UINT8)
    x = graph.node("Unsqueeze", graph.node("Cast", x, to=TensorProto.FLOAT), [1])
    x = graph.node("Sub", graph.node("Mul", x, np.float32(1 / 255 / 0.1688)), np.float32(0.4161 / 0.1688))
    pasts: list[str] = []
    for block in (1, 2, 3):
        name = f"model.visualEncoder.block{block}"
        side_px = (side_px + 1) // 2
        for layer in (1, 2):
            kernel, bias = graph.folded(f"{name}.s_{layer}", f"{name}.s_norm_{layer}")
            x = graph.conv(x, kernel[:, :, 0], bias, strides=[2, 2] if block == layer == 1 else [1, 1])
        channels = len(bias)
        # With channels last, frames x side x side is also 1 x frames x pixels, and nothing moves.
        x = graph.node(
            "Reshape", graph.node("Transpose", x, perm=_CHANNELS_LAST), [1, -1, side_px**2, channels]
        )
        for layer in (1, 2):
            kernel, bias = graph.folded(f"{name}.t_{layer}", f"{name}.t_norm_{layer}")
            reach = kernel.shape[2] // 2
            x = graph.node(
                "Concat", graph.input(f"past{len(pasts)}", [1, reach, side_px**2, channels]), x, axis=1
            )
            pasts.append(graph.node("Slice", x, [-reach], [_END], [1]))
            x = graph.node("Transpose", x, perm=_CHANNELS_FIRST)
            x = graph.conv(x, kernel[..., 0], bias, pads=[0, 0, reach, 0])
            x = graph.node("Transpose", x, perm=_CHANNELS_LAST)
        if block < 3:
            x = graph.node("Reshape", x, [-1, side_px, side_px, channels])
            x = graph.node("Transpose", x, perm=_CHANNELS_FIRST)
            x = graph.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    return graph.model(graph.node("ReduceMax", x, axes=[0, 2], keepdims=0), *pasts)


def sound_graph(weights: Weights) -> bytes:
    """`mfcc` (four rows of 13 a frame) gives 128 values a frame."""
    graph = _Graph(weights)
    x = graph.node("Unsqueeze", graph.input("mfcc", ["rows", 13]), [0, 1])
    for block in (1, 2, 3):
        name = f"model.audioEncoder.block{block}"
        for axis, layer in ("m1", "m2", "t1", "t2"):
            kernel, bias = graph.folded(f"{name}.{axis}_{layer}", f"{name}.{axis}_norm_{layer}")
            x = graph.conv(x, kernel.swapaxes(2, 3), bias)
        if block < 3:
            x = graph.node("MaxPool", x, kernel_shape=[3, 1], strides=[2, 1], pads=[1, 0, 1, 0])
    return graph.model(graph.node("Transpose", graph.node("ReduceMean", x, axes=[0, 3], keepdims=0)))


def head_graph(weights: Weights) -> bytes:
    """`sound` and `picture` (frames x 128) give the logits of not speaking and speaking in each frame."""
    graph = _Graph(weights)

    def gated(x: str, name: str) -> str:
        kernel, bias = graph.folded(f"{name}.attention", f"{name}.bn")
        return graph.node("Mul", x, graph.node("Sigmoid", graph.node("Gemm", x, kernel[..., 0].T, bias)))

    def both_ways(name: str) -> Floats:
        # PyTorch orders the gates reset, update, new; ONNX swaps the first two.
        ways = [
            np.split(weights[f"model.detector.gru_{way}.{name}_l0"], 3) for way in ("forward", "backward")
        ]
        return np.stack([np.concatenate([update, reset, new]) for reset, update, new in ways])

    x = graph.node("Concat", *(graph.input(name, ["frames", 128]) for name in ("sound", "picture")), axis=1)
    x = graph.node(
        "GRU",
        graph.node("Unsqueeze", gated(x, "model.fusion"), [1]),
        both_ways("weight_ih"),
        both_ways("weight_hh"),
        np.hstack([both_ways("bias_ih"), both_ways("bias_hh")]),
        hidden_size=64,
        direction="bidirectional",
        linear_before_reset=1,
    )
    x = gated(graph.node("Reshape", x, [-1, 128]), "model.detector.attention")
    return graph.model(graph.node("Gemm", x, weights["lossAV.FC.weight"].T, weights["lossAV.FC.bias"]))


class _Graph:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._graph = helper.make_graph([], "lrasd", [], [])

    def input(self, name: str, shape: Shape, kind: int = TensorProto.FLOAT) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Adds a node and names its output. An input that is not a name is a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operator}{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def conv(self, x: str, kernel: Floats, bias: Floats, **attributes: Any) -> str:
        attributes.setdefault("pads", [side // 2 for side in kernel.shape[2:]] * 2)
        return self.node("Relu", self.node("Conv", x, kernel, bias, **attributes))

    def folded(self, conv: str, norm: str) -> tuple[Floats, Floats]:
        """The kernel and bias that do a convolution and the batch norm after it."""
        weights = self._weights
        gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-3)
        bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
        return (weights[f"{conv}.weight"].T * gain).T, bias

    def model(self, *outputs: str) -> bytes:
        self._graph.output.extend(helper.make_tensor_value_info(o, TensorProto.FLOAT, None) for o in outputs)
        model = helper.make_model(self._graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name
