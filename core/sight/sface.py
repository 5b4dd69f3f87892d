"""Face embeddings by SFace (Zhong et al. 2021)."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats, Image, unit
from lookwho.core.messages.setup import Setup
from lookwho.core.models.inference import Network
from lookwho.core.models.pretrained import derived_path, model_hash
from lookwho.core.sight.picture import cut
from lookwho.core.sight.yunet import YuNet

SIDE_PX = 112
CROP_PX = 224  # at this size a face in its `square(2)` is about as large as the network wants it
# Cosines either side of the publisher's threshold for one pair, 0.363.
OTHER_PERSON = 0.22
SAME_PERSON = 0.45
# Where the network expects YuNet's five landmarks: the alignment that ArcFace made usual.
TEMPLATE = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]])
# Where they usually lie in a crop, for a face whose own cannot be found.
USUAL: Floats = CROP_PX * np.array([[0.41, 0.44], [0.59, 0.44], [0.5, 0.54], [0.425, 0.62], [0.575, 0.62]])


class SFace:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.key = f"sface-{model_hash('sface', setup)[:12]}-2"

    @functools.cached_property
    def _network(self) -> Network:
        return Network(derived_path("sface", "folded-2.onnx", self._setup, _folded))

    @functools.cached_property
    def _detector(self) -> YuNet:
        return YuNet(self._setup, min_score=0.3)

    def load(self) -> None:
        """Loads the networks now, which otherwise waits for the first face."""
        _ = self._network, self._detector

    def __call__(self, crops: Sequence[Image]) -> Floats:
        """One row of length one for each crop."""
        rows = [self._network(data=self._aligned(crop))[0][0] for crop in crops]
        return unit(np.array(rows, np.float32).reshape(-1, 128))

    def differ(self, a: Floats, b: Floats) -> bool:
        return bool((a @ b.T).max() < OTHER_PERSON)

    def match(self, a: Floats, b: Floats) -> bool:
        """True when two sets of rows are clearly of one person."""
        return bool((a @ b.T).max() > SAME_PERSON)

    def _aligned(self, crop: Image) -> Floats:
        image = cut(crop, Box(0, 0, crop.shape[1], crop.shape[0]), (CROP_PX, CROP_PX))
        face = cv2.warpAffine(image, _similarity(self._landmarks(image), TEMPLATE), (SIDE_PX, SIDE_PX))
        return np.ascontiguousarray(face[None, :, :, ::-1].transpose(0, 3, 1, 2), np.float32)

    def _landmarks(self, image: Image) -> Floats:
        """Those of the face in the middle: a neighbour may be in it too."""
        for face in self._detector(image):
            central = math.dist(face.box.centre, (CROP_PX / 2, CROP_PX / 2)) < CROP_PX / 6
            if central and face.landmarks is not None:
                return face.landmarks
        return USUAL


def _similarity(points: Floats, targets: Floats) -> Floats:
    """The turn, scale and shift that bring points nearest their targets: a line, in complex numbers."""
    source, target = points @ [1, 1j], targets @ [1, 1j]
    (turn, shift), *_ = np.linalg.lstsq(np.stack([source, np.ones(len(source))], axis=1), target)
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def _folded(source: Path) -> bytes:
    """The published graph with its weights unpacked once, where it unpacks them for every face.

    The last layer holds two thirds of them. It goes back to bytes, in a form that is multiplied as it is,
    which saves each tracker's process 19 MB. PRelu becomes convolutions, because ONNX Runtime would leave its
    fast memory layout for each one.
    """
    import onnx
    from onnx import helper, numpy_helper

    model = onnx.load(source)
    graph = model.graph
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        given, result = list(node.input), node.output[0]
        if node.op_type == "DequantizeLinear":
            options = {option.name: option.i for option in node.attribute}
            packed, axis = arrays[given[0]], options["axis"]
            block = np.arange(packed.shape[axis]) // options["block_size"]
            scale, zero = (arrays[name].take(block, axis) for name in given[1:])
            arrays[result] = (packed.astype(np.float32) - zero) * scale
        elif node.op_type == "Reshape":
            arrays[result] = arrays[given[0]].reshape(arrays[given[1]])
        elif node.op_type == "PRelu":
            slope = arrays[given[1]].reshape(-1, 1, 1, 1)
            positive, low, rest, weak, strong = (f"{result}_{index}" for index in range(5))
            arrays[weak], arrays[strong] = slope, 1 - slope
            nodes += [
                helper.make_node("Relu", given[:1], [positive]),
                helper.make_node("Conv", [given[0], weak], [low], group=len(slope)),
                helper.make_node("Conv", [positive, strong], [rest], group=len(slope)),
                helper.make_node("Add", [low, rest], [result]),
            ]
        elif node.op_type == "Gemm":
            weights = arrays[given[1]].T
            arrays["steps"] = np.abs(weights).max(axis=0) / 127
            arrays["bytes"] = np.round(weights / arrays["steps"] + 128).astype(np.uint8)
            arrays["middle"] = np.array(128, np.uint8)
            nodes += [
                helper.make_node("DynamicQuantizeLinear", given[:1], ["x", "x_step", "x_zero"]),
                helper.make_node("MatMulInteger", ["x", "bytes", "x_zero", "middle"], ["sums"]),
                helper.make_node("Cast", ["sums"], ["real_sums"], to=onnx.TensorProto.FLOAT),
                helper.make_node("Mul", ["x_step", "steps"], ["sum_steps"]),
                helper.make_node("Mul", ["real_sums", "sum_steps"], ["product"]),
                helper.make_node("Add", ["product", given[2]], [result]),
            ]
        else:
            nodes.append(node)
    used = {name for node in nodes for name in node.input}
    tensors = [numpy_helper.from_array(array, name) for name, array in arrays.items() if name in used]
    data = [given for given in graph.input if given.name == "data"]
    folded = helper.make_graph(nodes, "sface", data, list(graph.output), tensors)
    return bytes(
        helper.make_model(folded, opset_imports=model.opset_import, ir_version=10).SerializeToString()
    )
