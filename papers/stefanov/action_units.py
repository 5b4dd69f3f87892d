"""The 17 facial action units of Stefanov et al. 2016, taken from MediaPipe's blendshapes."""

import contextlib
import functools
import math
import os
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from lookwho.core.errors import BadInput
from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.setup import Setup
from lookwho.core.models.pretrained import model_path
from lookwho.core.sight.picture import cut
from lookwho.papers.stefanov.units import UNITS

MESH_PX = 256
MESH_MARGIN = 1.35  # the mesh's input, in sides of the face
EYE_CORNERS = (33, 263)
# The points of the mesh that the blendshape model takes.
# fmt: off
BLENDSHAPE_POINTS = [
    0, 1, 4, 5, 6, 7, 8, 10, 13, 14, 17, 21, 33, 37, 39, 40, 46, 52, 53, 54, 55, 58, 61, 63, 65, 66, 67, 70,
    78, 80, 81, 82, 84, 87, 88, 91, 93, 95, 103, 105, 107, 109, 127, 132, 133, 136, 144, 145, 146, 148, 149,
    150, 152, 153, 154, 155, 157, 158, 159, 160, 161, 162, 163, 168, 172, 173, 176, 178, 181, 185, 191, 195,
    197, 234, 246, 249, 251, 263, 267, 269, 270, 276, 282, 283, 284, 285, 288, 291, 293, 295, 296, 297, 300,
    308, 310, 311, 312, 314, 317, 318, 321, 323, 324, 332, 334, 336, 338, 356, 361, 362, 365, 373, 374, 375,
    377, 378, 379, 380, 381, 382, 384, 385, 386, 387, 388, 389, 390, 397, 398, 400, 402, 405, 409, 415, 454,
    466, 468, 469, 470, 471, 472, 473, 474, 475, 476, 477,
]
# fmt: on


class UnitFinder:
    """Measures one face, frame after frame."""

    def __init__(self, setup: Setup) -> None:
        self._mesh, self._blendshapes = _load(model_path("landmarker", setup))
        self._roll_deg = 0.0  # the mesh wants an upright face; each frame levels the next

    def __call__(self, grey: Image, face: Box) -> Floats:
        """The units in the order of `UNITS`; NaN where the mesh finds no face."""
        square = cut(grey, face.square(MESH_MARGIN), (MESH_PX, MESH_PX))
        turn = cv2.getRotationMatrix2D((MESH_PX / 2, MESH_PX / 2), self._roll_deg, 1)
        upright = cv2.warpAffine(square, turn, (MESH_PX, MESH_PX), borderMode=cv2.BORDER_REPLICATE)
        mesh, presence, _ = self._mesh(cv2.cvtColor(upright, cv2.COLOR_GRAY2RGB) / np.float32(255))
        if presence.item() < 0:
            self._roll_deg = 0.0
            return np.full(len(UNITS), np.nan, np.float32)
        points = mesh.reshape(-1, 3)[:, :2]
        across, down = points[EYE_CORNERS[1]] - points[EYE_CORNERS[0]]
        self._roll_deg += math.degrees(math.atan2(down, across))
        (shapes,) = self._blendshapes(points[BLENDSHAPE_POINTS])
        units = np.array([shapes[unit.shape] - (shapes[unit.less] if unit.less else 0) for unit in UNITS])
        # Blendshapes crowd near zero, which Gaussians describe badly; their roots spread more evenly.
        roots: Floats = np.sign(units) * np.sqrt(np.abs(units))
        return roots


class _TfliteModel:
    def __init__(self, content: bytes) -> None:
        from ai_edge_litert.interpreter import Interpreter

        with _without_notices():
            self._interpreter = Interpreter(model_content=content, num_threads=1)
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def __call__(self, values: Floats) -> list[Floats]:
        self._interpreter.set_tensor(self._input, values[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index) for index in self._outputs]


@contextlib.contextmanager
def _without_notices() -> Iterator[None]:
    """LiteRT announces its delegate on standard error, and has no switch for that. Other lines pass."""
    with tempfile.TemporaryFile() as caught, os.fdopen(os.dup(2), "wb") as stderr:
        os.dup2(caught.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
            caught.seek(0)
            stderr.writelines(line for line in caught if not line.startswith(b"INFO: "))


@functools.cache
def _load(path: Path) -> tuple[_TfliteModel, _TfliteModel]:
    try:
        with zipfile.ZipFile(path) as bundle:
            mesh, blendshapes = (
                bundle.read(f"face_{name}.tflite") for name in ("landmarks_detector", "blendshapes")
            )
        return _TfliteModel(mesh), _TfliteModel(blendshapes)
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise BadInput(f"{path} is damaged, or is not MediaPipe's face landmarker") from error
