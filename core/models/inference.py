"""ONNX Runtime as every neural part uses it: silent, and on one thread, since actors share out the cores."""

import functools
from pathlib import Path

import lookwho.core.privacy  # noqa: F401

# isort: split
import onnxruntime

from lookwho.core.messages.arrays import Floats


class Network:
    """A file is loaded once per process, however many faces and recordings use it."""

    def __init__(self, model: Path | bytes) -> None:
        self._session = _shared_session(model) if isinstance(model, Path) else _session(model)

    def __call__(self, **inputs: object) -> list[Floats]:
        outputs: list[Floats] = self._session.run(None, inputs)
        return outputs


def _session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # A user asks for an accelerator by installing its build of ONNX Runtime. Azure's provider is remote.
    providers = [name for name in onnxruntime.get_available_providers() if name in _PROVIDERS]
    return onnxruntime.InferenceSession(model, options, providers=providers)


_PROVIDERS = {f"{name}ExecutionProvider" for name in ("CUDA", "ROCM", "MIGraphX", "OpenVINO", "Dml", "CPU")}
_shared_session = functools.cache(_session)
