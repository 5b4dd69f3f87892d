"""The frozen part of a timeline, kept on disk so that a run of any length takes bounded memory."""

import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

import msgspec
from msgspec.structs import replace

from lookwho.core.formats.text import writing
from lookwho.core.messages.fusion import Segment

# Each person is written as a number, so that a new name needs no change to the file.
_Line = tuple[list[tuple[int, Segment]], dict[int, int]]


class Archive:
    """Its file has no name and is made only when needed, so it goes with the process."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._offsets: list[int] = []
        self._labels: list[str] = []  # by number, what that person is called now
        self._numbers: dict[str, int] = {}

    def add(self, segments: Sequence[Segment], faces: Mapping[int, str]) -> None:
        line: _Line = (
            [(self._number(segment.person), replace(segment, person="")) for segment in segments],
            {face: self._number(person) for face, person in faces.items()},
        )
        with writing(Path(tempfile.gettempdir())):
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            offset = self._file.seek(0, 2)
            self._file.write(msgspec.json.encode(line) + b"\n")
            self._file.flush()
        self._offsets.append(offset)

    def rename(self, old: str, new: str) -> None:
        if (number := self._numbers.pop(old, None)) is not None:
            self._numbers.setdefault(new, number)
            self._labels = [new if label == old else label for label in self._labels]

    def segments(self) -> Iterator[Segment]:
        for segments, _ in self._lines():
            yield from (replace(segment, person=self._labels[number]) for number, segment in segments)

    def faces(self) -> dict[int, str]:
        return {face: self._labels[number] for _, faces in self._lines() for face, number in faces.items()}

    def _number(self, person: str) -> int:
        if person not in self._numbers:
            self._numbers[person] = len(self._labels)
            self._labels.append(person)
        return self._numbers[person]

    def _lines(self) -> Iterator[_Line]:
        for offset in self._offsets:
            assert self._file
            self._file.seek(offset)
            yield msgspec.json.decode(self._file.readline(), type=_Line)
