"""ONNX Runtime as every neural part uses it: silent, and on one thread, since actors share out the cores."""

from pathlib import Path

import lookwho.core.privacy  # noqa: F401

# isort: split
import onnxruntime

from lookwho.core.arrays import Floats


class Network:
    def __init__(self, model: Path | bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def __call__(self, **inputs: object) -> list[Floats]:
        outputs: list[Floats] = self._session.run(None, inputs)
        return outputs
