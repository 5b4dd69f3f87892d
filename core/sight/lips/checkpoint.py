"""Reads the tensors of a PyTorch checkpoint without PyTorch, and without running anything in it.

The file is a zip of raw storages and one pickle. The pickle is only parsed: the few opcodes that a
dictionary of tensors needs are acted on here, on plain data, and any other is refused.
"""

import math
import pickletools
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from lookwho.core.errors import BadInput
from lookwho.core.messages.arrays import Floats

MAX_BYTES = 64 << 20  # of all tensors; LR-ASD has 3 MB
MAX_PICKLE_BYTES = 1 << 20  # LR-ASD's has 29 KB

_DTYPES = {"torch FloatStorage": "<f4", "torch LongStorage": "<i8"}
_DICTIONARY, _TENSOR = "collections OrderedDict", "torch._utils _rebuild_tensor_v2"
_LITERALS = {"BINUNICODE", "BININT", "BININT1", "BININT2"}
_CONSTANTS = {"NEWFALSE": False, "NEWTRUE": True, "EMPTY_TUPLE": ()}
_TUPLES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
# What parsing a damaged zip, or acting on opcodes in a wrong order, raises.
_DAMAGE = (ValueError, TypeError, LookupError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


def read_checkpoint(path: Path) -> dict[str, Floats]:
    try:
        with zipfile.ZipFile(path) as archive:
            return _Reader(archive).tensors()
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror or 'cannot be read'}") from error
    except _DAMAGE as error:
        raise BadInput(f"{path} is damaged, or is not a checkpoint of plain tensors") from error


class _Reader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        (self._pickle,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        self._bytes_left = MAX_BYTES
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def tensors(self) -> dict[str, Floats]:
        for opcode, argument, _ in pickletools.genops(self._member(self._pickle, MAX_PICKLE_BYTES)):
            self._act(opcode.name, argument)
        (tensors,) = self._stack
        if not isinstance(tensors, dict) or not all(isinstance(t, np.ndarray) for t in tensors.values()):
            raise ValueError("not a dictionary of tensors")
        return tensors

    def _act(self, opcode: str, argument: Any) -> None:
        stack = self._stack
        if opcode in _LITERALS or (opcode == "GLOBAL" and argument in (*_DTYPES, _DICTIONARY, _TENSOR)):
            stack.append(argument)
        elif opcode in _CONSTANTS:
            stack.append(_CONSTANTS[opcode])
        elif opcode == "EMPTY_DICT":
            stack.append({})
        elif opcode == "MARK":
            self._marks.append(len(stack))
        elif opcode in ("BINPUT", "LONG_BINPUT"):
            self._memo[argument] = stack[-1]
        elif opcode in ("BINGET", "LONG_BINGET"):
            stack.append(self._memo[argument])
        elif opcode == "TUPLE" or opcode in _TUPLES:
            stack.append(self._pop_from(self._marks.pop() if opcode == "TUPLE" else -_TUPLES[opcode]))
        elif opcode in ("SETITEM", "SETITEMS"):
            items = self._pop_from(self._marks.pop() if opcode == "SETITEMS" else -2)
            for key, value in zip(items[::2], items[1::2], strict=True):
                _only(dict, stack[-1])[_only(str, key)] = value
        elif opcode == "BINPERSID":
            stack.append(self._storage(*_only(tuple, stack.pop())))
        elif opcode == "REDUCE":
            function, arguments = self._pop_from(-2)
            make: Any = {_DICTIONARY: _dictionary, _TENSOR: _tensor}[_only(str, function)]
            stack.append(make(*_only(tuple, arguments)))
        elif opcode == "BUILD":
            stack.pop()  # the versions of the layers
        elif opcode not in ("PROTO", "STOP"):
            raise ValueError(f"{opcode} is not allowed")

    def _pop_from(self, start: int) -> tuple[Any, ...]:
        items = tuple(self._stack[start:])
        del self._stack[start:]
        return items

    def _storage(self, _tag: str, kind: str, key: str, _device: str, _size: int) -> Floats:
        raw = self._member(f"{self._pickle.removesuffix('.pkl')}/{_only(str, key)}", self._bytes_left)
        self._bytes_left -= len(raw)
        return np.frombuffer(raw, _DTYPES[_only(str, kind)])

    def _member(self, name: str, limit: int) -> bytes:
        member = self._archive.getinfo(name)
        if member.file_size > limit or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} is too large")
        with self._archive.open(member) as file:
            return file.read(member.file_size)


def _only(kind: type, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}")
    return value


def _dictionary() -> dict[str, Any]:
    return {}


def _tensor(storage: Any, offset: Any, shape: Any, strides: Any, *_gradient: Any) -> Floats:
    """A view of the storage, so no memory is taken however many tensors the file claims."""
    if len(_only(tuple, shape)) > 8 or min(_only(int, number) for number in (offset, *shape)) < 0:
        raise ValueError("not a shape")
    tensor: Floats = _only(np.ndarray, storage)[offset : offset + math.prod(shape)].reshape(shape)
    for size, stride, step in zip(shape, strides, tensor.strides, strict=True):
        if size > 1 and _only(int, stride) * tensor.itemsize != step:
            raise ValueError("not in row order")
    return tensor
