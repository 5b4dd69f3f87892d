"""Turns and faces for other programs: subtitles, spreadsheets, ELAN and the AVA benchmark."""

import csv
import html
import io
import mimetypes
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from lookwho.core.formats.ava import AvaFace
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.fusion import Event
from lookwho.core.timeline.turns import Turn

_ELAN_DATE = "1970-01-01T00:00:00Z"  # required; fixed, so that the same turns give the same file


def webvtt(turns: Sequence[Turn]) -> str:
    """A cue for each turn, which shows the speaker's name and has it as its voice."""
    cues = []
    for turn in sorted(turns, key=lambda turn: turn.start_s):
        name = html.escape(" ".join(turn.person.split()), quote=False)
        cues.append(f"\n{_timestamp(turn.start_s)} --> {_timestamp(turn.end_s)}\n<v {name}>{name}</v>\n")
    return "WEBVTT\n" + "".join(cues)


def turns_csv(turns: Sequence[Turn]) -> str:
    """It starts with a byte-order mark, without which Excel misreads accents."""
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(["person", "known", "start_s", "end_s", "duration_s", "confidence"])
    for turn in turns:
        times = [f"{seconds:.3f}" for seconds in (turn.start_s, turn.end_s, turn.duration_s)]
        writer.writerow([plain_cell(turn.person), str(turn.known).lower(), *times, turn.confidence])
    return "\ufeff" + out.getvalue()


def plain_cell(text: str) -> str:
    """Puts an apostrophe before what looks like a formula, and so, to be reversible, before `'=` too.

    Where semicolons part cells, a spreadsheet would start a new cell after one, whatever the quotes.
    """
    return ";".join(f"'{part}" if _is_formula(part) else part for part in text.split(";"))


def elan(turns: Sequence[Turn], media: Path | None = None) -> str:
    """ELAN's annotation format 3.0, with a tier for each person."""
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
    add(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(turns))
    ends = sorted(
        (at, n, side) for n, turn in enumerate(turns) for side, at in enumerate((turn.start_s, turn.end_s))
    )
    slots = {}
    for number, (at_s, n, side) in enumerate(ends, 1):
        slots[n, side] = f"ts{number}"
        add(order, "TIME_SLOT", TIME_SLOT_ID=slots[n, side], TIME_VALUE=str(round(at_s * 1000)))
    tiers = {
        person: add(root, "TIER", LINGUISTIC_TYPE_REF="turn", PARTICIPANT=person, TIER_ID=person)
        for person in dict.fromkeys(turn.person for turn in turns)
    }
    for n, turn in enumerate(turns):
        where = {"ANNOTATION_ID": f"a{n + 1}", "TIME_SLOT_REF1": slots[n, 0], "TIME_SLOT_REF2": slots[n, 1]}
        annotation = add(add(tiers[turn.person], "ANNOTATION"), "ALIGNABLE_ANNOTATION", where)
        add(annotation, "ANNOTATION_VALUE").text = turn.person
    add(root, "LINGUISTIC_TYPE", GRAPHIC_REFERENCES="false", LINGUISTIC_TYPE_ID="turn", TIME_ALIGNABLE="true")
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


def _timestamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
