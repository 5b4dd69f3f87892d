"""What a user has said of a recording, and `corrections.json`. None of it depends on a guest's number."""

from pathlib import Path

import msgspec

from lookwho.core.errors import BadInput
from lookwho.core.formats.labels import Span
from lookwho.core.formats.text import read_json, replacing
from lookwho.core.messages.base import Record
from lookwho.study.sightings import FacePlace

CORRECTIONS = "corrections.json"
VERSION = 1


class Anchor(Record, frozen=True, omit_defaults=True):
    """A person: by name, or as whoever speaks in these spans and has these faces. With neither, a new one."""

    name: str | None = None
    speech: tuple[Span, ...] = ()
    faces: tuple[FacePlace, ...] = ()
    number: int = 1  # a new guest takes the first free number from this one on


class Relabelling(Record, frozen=True):
    who: Anchor
    to: Anchor


class Statement(Record, frozen=True, omit_defaults=True):
    """Who speaks in a span, as indices of the correction's people. Anyone else is silent in it."""

    start_s: float
    end_s: float
    speakers: tuple[int, ...] = ()  # all through it
    others: tuple[int, ...] = ()  # whose speech stays as it was found


class Correction(Record, frozen=True, omit_defaults=True):
    """One step that can be undone."""

    text: str  # what it does, for people to read
    relabellings: tuple[Relabelling, ...] = ()
    people: tuple[Anchor, ...] = ()
    statements: tuple[Statement, ...] = ()
    # Of the recording that it was made on.
    source_sample: str | None = None
    duration_s: float = 0.0

    def __post_init__(self) -> None:
        for one in self.statements:
            if not 0 <= one.start_s < one.end_s or {*one.speakers, *one.others} - {*range(len(self.people))}:
                raise ValueError(f"the statement at {one.start_s:g} s has a bad span or person")


class _Stored(Record, frozen=True):
    format: int
    corrections: list[Correction]


def read_corrections(folder: Path) -> list[Correction]:
    if not (folder / CORRECTIONS).exists():
        return []
    stored = read_json(folder / CORRECTIONS, _Stored, "a list of corrections")
    if stored.format > VERSION:
        raise BadInput(f"{folder / CORRECTIONS} was written by a newer lookwho: upgrade to use it")
    return stored.corrections


def write_corrections(folder: Path, corrections: list[Correction]) -> None:
    with replacing(folder / CORRECTIONS) as path:
        path.write_bytes(msgspec.json.encode(_Stored(VERSION, corrections)) + b"\n")
