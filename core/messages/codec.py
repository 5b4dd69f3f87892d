"""Messages as msgpack: a version byte, then the message, with arrays as raw bytes."""

import functools
import typing
from typing import Any, TypeVar

import msgspec
import numpy as np

from lookwho.core.errors import BadInput

VERSION = b"\x01"
MAX_BYTES = 1 << 30
_DTYPES = frozenset({"|u1", "|b1", "<i2", "<i4", "<i8", "<f2", "<f4", "<f8"})

T = TypeVar("T")


def encode(message: object) -> bytes:
    return VERSION + _within_limit(_ENCODER.encode(message))


def decode(data: bytes, kind: type[T]) -> T:
    """`kind` may be a union of messages. Arrays come back read-only."""
    if _within_limit(data)[:1] != VERSION:
        raise BadInput("a message comes from another version of lookwho: install the same one on every node")
    try:
        return typing.cast(T, _decoder(typing.cast(Any, kind)).decode(memoryview(data)[1:]))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise BadInput(f"a message is damaged: {error}") from error


def _within_limit(data: bytes) -> bytes:
    if len(data) > MAX_BYTES:
        raise BadInput(f"a message of {len(data):,} bytes is over the limit of {MAX_BYTES:,}")
    return data


def _pack(value: object) -> object:
    if isinstance(value, np.ndarray) and value.dtype.str in _DTYPES:
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(f"a message cannot hold {type(value).__name__}")


def _unpack(_kind: object, packed: Any) -> object:
    dtype, shape, raw = packed
    if dtype not in _DTYPES:
        raise ValueError(f"unknown array type {dtype!r}")
    return np.frombuffer(raw, dtype).reshape(shape)


@functools.cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_unpack)


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_pack)
