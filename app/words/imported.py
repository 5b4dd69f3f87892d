"""Reads a user's own transcript: SRT, WebVTT or Whisper's JSON."""

import html
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from lookwho.core.errors import BadInput
from lookwho.core.formats.text import read_json, read_text
from lookwho.words.transcript import Seconds, Word, Wording

_TIME = r"(?:(\d{1,4}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,9}))?"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_MARKUP = re.compile(
    r"</?(?:[bcisuv]|font|lang|ruby|rt)(?:[ .][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}", re.IGNORECASE
)
_SPEAKER = re.compile(r"[^:.,?!]{1,40}: +")
_CJK = "\u3040-\u30ff\u3400-\u9fff"
_PIECE = re.compile(rf"\s*(?:[{_CJK}][^\w\s]*|[^\s{_CJK}]+)")  # a word, or a character where none are spaced
_UNSPACED = re.compile(f"[{_CJK}\u0e00-\u0eff\u1000-\u109f]")  # with Thai, Lao and Burmese
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\ufffe\uffff]")


class Cue(NamedTuple):
    start_s: float
    end_s: float
    text: str


class _JsonWord(msgspec.Struct):
    word: str
    start: Seconds | None = None  # whisperX gives numerals no times
    end: Seconds | None = None


class _JsonSegment(msgspec.Struct):
    start: Seconds
    end: Seconds
    text: str
    words: list[_JsonWord] | None = None


class _WhisperJson(msgspec.Struct):
    segments: list[_JsonSegment] | None = None
    words: list[_JsonWord] | None = None  # where OpenAI's service puts them
    language: str | None = None


def read_wording(path: Path) -> Wording:
    """Where only a cue has times, its words share them by their lengths."""
    text, language = read_text(path), None
    if text.lstrip().startswith(("{", "[")):
        whole = read_json(path, _WhisperJson, "Whisper's JSON")
        language, groups = whole.language and whole.language.strip().lower(), list(_json_words(whole))
    else:
        groups = [_spread(cue) for cue in _without_speakers(list(_cues(path, text)))]
    groups = sorted(filter(None, groups), key=lambda words: words[0].start_s)
    if not groups:
        raise BadInput(f"{path} holds no timed words: a transcript is SRT, WebVTT or Whisper's JSON")
    return Wording(language, list(itertools.chain(*groups)))


def _cues(path: Path, text: str) -> Iterator[Cue]:
    lines = [line.strip() for line in _CONTROL.sub("", text).split("\n")]
    rolling = bool(
        re.search(r"<[\d:.]+><c>", text)
    )  # automatic captions show each line again in the next cue
    starts = [n for n, line in enumerate(lines) if re.match(r"-?\d[\d:.,;]*\s*(?:[-–—]+ ?>|→)", line)]
    shown: list[str] = []
    for first, after in itertools.pairwise([*starts, len(lines)]):
        if not (timing := _TIMING.fullmatch(lines[first])):
            raise BadInput(f"{path}, line {first + 1}: times are written 00:01:02,500 --> 00:01:04,000")
        start_s, end_s = _seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:])
        if end_s < start_s:
            raise BadInput(f"{path}, line {first + 1}: this cue ends before it starts")
        own = [
            html.unescape(_MARKUP.sub("", line))
            for line in _body(lines[first + 1 : after], after < len(lines))
        ]
        new = [line for line in own if not (rolling and line in shown)]
        shown = own
        yield Cue(start_s, end_s, " ".join(new))


def _body(lines: list[str], followed: bool) -> list[str]:
    """A cue's text, from the lines up to the next cue's times: without notes or that cue's number."""
    if followed and lines[-3::2] == ["", ""] and lines[-2].isdigit() and any(lines[:-2]):
        lines = lines[:-2]  # every line ending was doubled
    elif followed and lines and (lines[-1].isdigit() or lines[-2:-1] == [""]):
        lines = lines[:-1]
    blocks = [list(block) for filled, block in itertools.groupby(lines, bool) if filled]
    return [
        line for n, block in enumerate(blocks) if not (n and block[0].startswith("NOTE")) for line in block
    ]


def _without_speakers(cues: Sequence[Cue]) -> Sequence[Cue]:
    """Where nearly every cue starts with "Someone: ", that was not said."""
    names = [_SPEAKER.match(cue.text) for cue in cues]
    if sum(map(bool, names)) <= 0.8 * len(cues):
        return cues
    return [
        cue._replace(text=cue.text[name.end() if name else 0 :])
        for cue, name in zip(cues, names, strict=True)
    ]


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(_CONTROL.sub("", text).split()))


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return 3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction or 0}")


def _spread(cue: Cue) -> list[Word]:
    pieces = _PIECE.findall(_tidy(cue.text))
    marks = [0, *itertools.accumulate(map(len, pieces))]
    times_s = [
        round(cue.start_s + max(cue.end_s - cue.start_s, 0) * mark / (marks[-1] or 1), 3) for mark in marks
    ]
    return [
        Word(
            piece.strip(),
            times_s[n],
            times_s[n + 1],
            not piece[0].isspace() and bool(n or _UNSPACED.match(piece)),
        )
        for n, piece in enumerate(pieces)
    ]


def _json_words(whole: _WhisperJson) -> Iterator[list[Word]]:
    if whole.words:
        yield _timed(whole.words, 0.0)
        return
    for one in whole.segments or ():
        yield _timed(one.words, one.start) if one.words else _spread(Cue(one.start, one.end, one.text))


def _timed(given: Sequence[_JsonWord], at_s: float) -> list[Word]:
    spaced = any(one.word.startswith(" ") for one in given)
    words: list[Word] = []
    for one in given:
        start_s = at_s if one.start is None else one.start
        at_s = max(one.end or 0, start_s)
        if text := _tidy(one.word):
            joined = not one.word.startswith(" ") and bool((spaced and words) or _UNSPACED.match(text))
            words.append(Word(text, start_s, at_s, joined))
    return words
