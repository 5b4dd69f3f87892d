"""Reads NIST's formats: RTTM for who spoke when, and UEM for which times to score."""

import re
import unicodedata
from pathlib import Path
from urllib.parse import unquote

from lookwho.core.errors import BadInput
from lookwho.core.formats.table import Row, read_fields
from lookwho.core.gallery.names import is_guest
from lookwho.core.timeline.turns import Turn

LATEST_S = 7 * 24 * 3600
_OTHER_RECORDS = re.compile(
    "SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[+−-]?[\d.,]*\d[\d.,]*(e[+-]?\d+)?", re.IGNORECASE)
_ABSENT = ("<NA>", "NA", "N/A")

Span = tuple[float, float]


def read_rttm(path: Path) -> dict[str, list[Turn]]:
    """The turns of each recording that the file names, in order of time. An empty file has none."""
    recordings: dict[str, list[Turn]] = {}
    titles = False
    for line, fields in read_fields(path):
        if _OTHER_RECORDS.fullmatch(fields[0]):
            continue
        is_record = fields[0].upper() == "SPEAKER"
        if not recordings and not (
            "<NA>" in fields or (is_record and any(map(_NUMBER.fullmatch, fields[2:])))
        ):
            titles = True
            continue
        row = Row(path, line, dict(zip(("start", "duration"), fields[3:5], strict=False)), " ")
        if not is_record or len(fields) < 8 or _NUMBER.fullmatch(fields[5]):
            raise row.error("expected SPEAKER FILE CHANNEL START DURATION <NA> <NA> NAME <NA> <NA>")
        start_s, end_s = _span(row, row.number("start"), row.number("start") + row.number("duration"))
        person, confidence = _speaker(fields[7:])
        turn = Turn(person, not is_guest(person), start_s, round(end_s, 6), confidence)
        recordings.setdefault(_decoded(fields[1]), []).append(turn)
    if titles and not recordings:
        raise BadInput(f"{path} is not RTTM: it has no SPEAKER line")
    return {name: sorted(turns, key=lambda turn: turn.start_s) for name, turns in recordings.items()}


def read_uem(path: Path) -> dict[str, list[Span]]:
    recordings: dict[str, list[Span]] = {}
    for line, fields in read_fields(path):
        if not recordings and not (len(fields) >= 3 and any(map(_NUMBER.fullmatch, fields[-2:]))):
            continue  # a title or a header
        row = Row(path, line, dict(zip(("start", "end"), fields[2:], strict=False)), " ")
        if len(fields) != 4:
            raise row.error("expected FILE CHANNEL START END")
        recordings.setdefault(_decoded(fields[0]), []).append(
            _span(row, row.number("start"), row.number("end"))
        )
    if not recordings:
        raise BadInput(f"{path} is not UEM: it has no line FILE CHANNEL START END")
    return recordings


def _span(row: Row, start_s: float, end_s: float) -> Span:
    if not 0 <= start_s <= end_s <= LATEST_S:
        raise row.error(f"{start_s:g} s to {end_s:g} s is not a stretch of time between 0 and {LATEST_S} s")
    return start_s, end_s


def _speaker(fields: list[str]) -> tuple[str, float]:
    """The name, which people type with spaces, and the confidence, from the last fields of a line."""
    ends = (at + 2 for at in range(1, len(fields) - 1) if _are_last_fields(*fields[at : at + 2]))
    words, rest = fields[: next(ends, None)], list[str]()
    while len(words) > 1 and len(rest) < 2 and (words[-1].upper() in _ABSENT or _NUMBER.fullmatch(words[-1])):
        rest.insert(0, words.pop())
    if rest and re.fullmatch(r"0*[1-9]\d*", rest[0]) and (len(rest) == 1 or rest[0] != "1"):
        words.append(rest.pop(0))  # as in "Speaker 2"
    confidence = float(rest[0]) if rest and re.fullmatch(r"0(\.\d+)?", rest[0]) else 1.0
    return _decoded(" ".join(words)), confidence


def _are_last_fields(confidence: str, lookahead: str) -> bool:
    """Whatever follows these two is a remark."""
    is_confidence = confidence.upper() in _ABSENT or re.fullmatch(r"0([.,]\d+)?|1[.,]0+", confidence)
    return bool(is_confidence and (lookahead.upper() in _ABSENT or _NUMBER.fullmatch(lookahead)))


def _decoded(field: str) -> str:
    return unicodedata.normalize("NFC", unquote(field))
