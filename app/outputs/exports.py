"""Turns, words and faces for other programs: spreadsheets, ELAN and the AVA benchmark."""

import bisect
import csv
import io
import math
import mimetypes
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from lookwho.core.formats.ava import AvaFace
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.fusion import Event
from lookwho.core.timeline.turns import Turn, disjoint
from lookwho.words.transcript import Transcript, Word, text_of

_ELAN_DATE = "1970-01-01T00:00:00Z"  # required; fixed, so that the same turns give the same file
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Cell = str | float | None
Annotation = tuple[int, int, str]  # milliseconds from and to, and the text


class Spoken(NamedTuple):
    """What one recording's exports are made of."""

    turns: Sequence[Turn]
    transcript: Transcript | None = None


def turns_csv(recordings: Mapping[str, Spoken], *, named: bool = False) -> str:
    """A row for each turn. `named` adds a column for the recording."""
    worded = any(spoken.transcript for spoken in recordings.values())
    columns = ["recording", "person", "known", "start_s", "end_s", "duration_s", "confidence", "text"]
    kept = slice(0 if named else 1, None if worded else -1)
    rows = ([name, *row][kept] for name, spoken in recordings.items() for row in _turn_rows(spoken))
    return csv_text(columns[kept], rows)


def words_csv(transcripts: Mapping[str, Transcript]) -> str:
    rows: Iterable[list[Cell]] = (
        [name, turn.label, word.start_s, word.end_s, word.word]
        for name, transcript in transcripts.items()
        for turn in transcript.turns
        for word in turn.words
    )
    return csv_text(["recording", "person", "start_s", "end_s", "word"], rows)


def csv_text(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    """It starts with a byte-order mark, without which Excel misreads accents."""
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(columns)
    writer.writerows([plain_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return "\ufeff" + out.getvalue()


def plain_cell(text: str) -> str:
    """Puts an apostrophe before what looks like a formula, and so, to be reversible, before `'=` too.

    Where semicolons part cells, a spreadsheet would start a new cell after one, whatever the quotes.
    """
    return ";".join(f"'{part}" if _is_formula(part) else part for part in text.split(";"))


def elan(spoken: Spoken, media: Path | None = None) -> str:
    """ELAN's annotation format 3.0, with a tier for each person's turns and one for their words."""
    add = ElementTree.SubElement
    schema = {
        "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
        "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
    }
    root = ElementTree.Element(
        "ANNOTATION_DOCUMENT", schema, AUTHOR="lookwho", DATE=_ELAN_DATE, FORMAT="3.0", VERSION="3.0"
    )
    header, order = add(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds"), add(root, "TIME_ORDER")
    if media:
        kind = mimetypes.guess_type(media.name)[0] or "unknown"
        add(header, "MEDIA_DESCRIPTOR", MEDIA_URL=media.absolute().as_uri(), MIME_TYPE=kind)
    tiers = _tiers(spoken)
    spans = [(key, *annotation) for key, annotations in tiers.items() for annotation in annotations]
    add(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(spans))
    ends = sorted((at, n, side) for n, span in enumerate(spans) for side, at in enumerate(span[1:3]))
    slots = {}
    for number, (at_ms, n, side) in enumerate(ends, 1):
        slots[n, side] = f"ts{number}"
        add(order, "TIME_SLOT", TIME_SLOT_ID=slots[n, side], TIME_VALUE=str(at_ms))
    elements = {}
    for person, kind in tiers:
        name = person if kind == "turn" else f"words@{person}"
        elements[person, kind] = add(root, "TIER", LINGUISTIC_TYPE_REF=kind, PARTICIPANT=person, TIER_ID=name)
    for n, (key, _, _, text) in enumerate(spans):
        where = {"ANNOTATION_ID": f"a{n + 1}", "TIME_SLOT_REF1": slots[n, 0], "TIME_SLOT_REF2": slots[n, 1]}
        annotation = add(add(elements[key], "ANNOTATION"), "ALIGNABLE_ANNOTATION", where)
        add(annotation, "ANNOTATION_VALUE").text = text
    for kind in ("turn", "word") if spoken.transcript else ("turn",):
        add(
            root,
            "LINGUISTIC_TYPE",
            GRAPHIC_REFERENCES="false",
            LINGUISTIC_TYPE_ID=kind,
            TIME_ALIGNABLE="true",
        )
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def ava_faces(video: str, events: Iterable[Event], size: tuple[int, int]) -> Iterator[AvaFace]:
    """The run's own faces, at the middle of each tick."""
    video = plain_cell(video)
    for event in events:
        for face in event.faces:
            x, y, width, height = face.box
            edges = zip((x, y, x + width, y + height), size * 2, strict=True)
            corners = tuple(round(min(max(edge / whole, 0), 1), 4) for edge, whole in edges)
            time_s = round(event.t - TICK_S / 2, 2)
            yield AvaFace(video, time_s, corners, f"{video}:{face.id}", score=face.speaking)


def _is_formula(text: str) -> bool:
    return unicodedata.normalize("NFKC", text).lstrip("'\" \t\r\n").startswith(("=", "+", "-", "@"))


def _turn_rows(spoken: Spoken) -> Iterator[list[Cell]]:
    for turn, words in _worded_turns(spoken):
        times = [f"{seconds:.3f}" for seconds in (turn.start_s, turn.end_s, turn.duration_s)]
        confidence = None if math.isnan(turn.confidence) else turn.confidence
        yield [turn.person, str(turn.known).lower(), *times, confidence, text_of(words)]


def _worded_turns(spoken: Spoken) -> list[tuple[Turn, list[Word]]]:
    """Each word goes into the nearest turn of its speaker. Words without one make turns of their own."""
    rows = [(turn, list[Word]()) for turn in disjoint(spoken.turns)]
    own = defaultdict(list)
    for row in rows:
        own[row[0].person].append(row)
    for said in spoken.transcript.turns if spoken.transcript else ():
        if not (theirs := own.get(said.person or "")):
            rows.append((Turn(said.label, said.known, said.start_s, said.end_s, math.nan), list(said.words)))
            continue
        for word in said.words:
            at_s = (word.start_s + word.end_s) / 2
            after = bisect.bisect(theirs, at_s, key=lambda row: row[0].start_s)
            near = theirs[max(after - 1, 0) : after + 1]
            gaps_s = [max(turn.start_s - at_s, at_s - turn.end_s) for turn, _ in near]
            near[gaps_s.index(min(gaps_s))][1].append(word)
    return sorted(rows, key=lambda row: row[0].start_s)


def _tiers(spoken: Spoken) -> dict[tuple[str, str], list[Annotation]]:
    """By person and kind, each in order and free of overlaps, which ELAN does not allow."""
    tiers = defaultdict(list)
    for turn, words in _worded_turns(spoken):
        text = text_of(words) if spoken.transcript else turn.person
        tiers[turn.person, "turn"].append((turn.start_s, turn.end_s, text))
        for word in words:
            tiers[turn.person, "word"].append((word.start_s, word.end_s, word.word))
    return {key: list(_in_sequence(spans)) for key, spans in tiers.items()}


def _in_sequence(spans: Iterable[tuple[float, float, str]]) -> Iterator[Annotation]:
    end_ms = 0
    for start_s, end_s, text in sorted(spans, key=lambda span: span[0]):
        start_ms = max(round(start_s * 1000), end_ms)
        end_ms = max(round(end_s * 1000), start_ms + 1)
        yield start_ms, end_ms, _NOT_XML.sub("", text)
