"""The YuNet face detector (Wu, Peng and Yu 2023), on images of any size."""

import functools
from pathlib import Path

import cv2
import numpy as np

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Image
from lookwho.core.messages.setup import Setup
from lookwho.core.messages.sight import Detection
from lookwho.core.models.inference import Network
from lookwho.core.models.pretrained import derived_path

STRIDES = (8, 16, 32)
SURE_SCORE = 0.7  # for a face that nobody expects; hands, ears and patterns score lower
SAME_FACE_OVERLAP = 0.3


class YuNet:
    """Landmarks are the eyes, the nose and the mouth's corners, each pair from the picture's left."""

    def __init__(self, setup: Setup, min_score: float = SURE_SCORE) -> None:
        self._network = Network(derived_path("yunet", "any-size-1.onnx", setup, _any_size))
        self._min_score = min_score

    def __call__(self, image: Image) -> list[Detection]:
        """The faces, best first."""
        height, width = (side + -side % STRIDES[-1] for side in image.shape[:2])
        planes = np.zeros((1, 3, height, width), np.float32)
        planes[0, :, : image.shape[0], : image.shape[1]] = image.transpose(2, 0, 1)
        (cells,) = self._network(input=planes)
        scores = np.sqrt(cells[0, :, 0] * cells[0, :, 1])
        hits = np.flatnonzero(scores >= self._min_score)
        cells, scores, grid = cells[0, hits], scores[hits], _grid(height, width)[hits]
        corners, strides = grid[:, :2], grid[:, 2:]
        sizes = np.exp(cells[:, 4:6]) * strides
        boxes = np.hstack([corners + cells[:, 2:4] * strides - sizes / 2, sizes]).tolist()
        return [
            Detection(Box(*boxes[i]), float(scores[i]), corners[i] + cells[i, 6:].reshape(5, 2) * strides[i])
            for i in cv2.dnn.NMSBoxes(boxes, scores.tolist(), 0, SAME_FACE_OVERLAP)
        ]


@functools.lru_cache(maxsize=16)
def _grid(height: int, width: int) -> Image:
    """For each of the network's output cells: x and y of its corner, and its side."""
    levels = [
        np.mgrid[:height:stride, :width:stride, stride : stride + 1].reshape(3, -1) for stride in STRIDES
    ]
    return np.hstack(levels)[[1, 0, 2]].T.astype(np.float32)


def _any_size(source: Path) -> bytes:
    """The published graph without its fixed size, and with one output: a row of 16 values for each cell."""
    import onnx
    from onnx import helper

    model = onnx.load(source)
    graph = model.graph
    for stride in STRIDES:
        parts = [f"{part}_{stride}" for part in ("cls", "obj", "bbox", "kps")]
        graph.node.append(helper.make_node("Concat", parts, [f"cells_{stride}"], axis=2))
    graph.node.append(
        helper.make_node("Concat", [f"cells_{stride}" for stride in STRIDES], ["cells"], axis=1)
    )
    del graph.input[:], graph.output[:], graph.value_info[:]
    graph.input.append(
        helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, [1, 3, "height", "width"])
    )
    graph.output.append(helper.make_tensor_value_info("cells", onnx.TensorProto.FLOAT, [1, "count", 16]))
    return bytes(model.SerializeToString())
