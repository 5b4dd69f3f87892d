"""Text files in and whole files out."""

import contextlib
import errno
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from lookwho.core.errors import BadInput, Failure

OPENING_CHARACTERS = 4096

T = TypeVar("T")


def read_text(path: Path) -> str:
    """UTF-8, with or without a byte-order mark, and with any line ending."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            opening = file.read(OPENING_CHARACTERS)  # a video named by mistake fails here, unread
            if "\0" in opening:
                raise UnicodeError
            return opening + file.read()
    except UnicodeError as error:
        raise BadInput(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error


def read_json(path: Path, kind: type[T], what: str) -> T:
    """`what` completes "is not" in the message."""
    try:
        return msgspec.json.decode(read_text(path), type=kind)
    except msgspec.DecodeError as error:
        raise BadInput(f"{path} is not {what}: {error}") from error


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """A write that finds no room does not say to which file, and so on which disk."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise Failure(f"cannot write {path}: {os.strerror(error.errno)}") from error
        raise


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An owner-only file to write, which takes the place of `path` only once it is whole."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".partial-", suffix=path.suffix)
        os.close(descriptor)
        try:
            yield Path(name)
            Path(name).replace(path)
        finally:
            Path(name).unlink(missing_ok=True)
