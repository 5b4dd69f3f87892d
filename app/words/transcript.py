"""Words with their times, the turns that they make up, and `transcript.json`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from lookwho.core.formats.text import read_json, replacing
from lookwho.core.messages.base import Record

UNKNOWN = "unknown"  # what outputs call the speaker of words that are near nobody's speech
SENTENCE_ENDS = tuple(".?!…。？！؟।")
CLAUSE_ENDS = tuple(",;:，、；：،")
CLOSERS = "\"'”’»)]」』"

Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class Word(Record, frozen=True, omit_defaults=True):
    word: str  # with its punctuation
    start_s: Seconds
    end_s: Seconds
    joined: bool = False  # no space comes before it, as in Chinese

    @property
    def bare(self) -> str:
        """For comparing: no punctuation and no capitals."""
        return "".join(filter(str.isalnum, self.word)).casefold()

    @property
    def ends_sentence(self) -> bool:
        return self.word.rstrip(CLOSERS).endswith(SENTENCE_ENDS)

    @property
    def ends_clause(self) -> bool:
        return self.word.rstrip(CLOSERS).endswith(CLAUSE_ENDS)


class Utterance(Record, frozen=True):
    """What one person said before someone else spoke, or before a long pause."""

    person: str | None
    known: bool
    start_s: float
    end_s: float
    text: str
    words: tuple[Word, ...]

    @property
    def label(self) -> str:
        return self.person or UNKNOWN


class Wording(NamedTuple):
    """A recording's words, in order, before they have speakers."""

    language: str | None
    words: Sequence[Word]


class Transcript(Record, frozen=True):
    language: str | None
    turns: tuple[Utterance, ...]

    def wording(self) -> Wording:
        return Wording(self.language, [word for turn in self.turns for word in turn.words])


def text_of(words: Iterable[Word]) -> str:
    return "".join(word.word if word.joined else f" {word.word}" for word in words).strip()


def write_transcript(path: Path, transcript: Transcript) -> None:
    with replacing(path) as partial:
        partial.write_bytes(msgspec.json.encode(transcript) + b"\n")


def read_transcript(path: Path) -> Transcript:
    return read_json(path, Transcript, "a transcript")
