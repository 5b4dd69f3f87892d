"""A timeline as JSON: its segments, and each face track's person."""

from pathlib import Path
from typing import Annotated

import msgspec

from lookwho.core.formats.text import read_json, replacing
from lookwho.core.messages.base import Record
from lookwho.core.messages.fusion import Revision, Segment
from lookwho.core.timeline.timeline import Timeline


class StoredTimeline(Record, frozen=True):
    final: bool
    bridge_s: Annotated[float, msgspec.Meta(ge=0)]
    segments: tuple[Segment, ...]
    faces: dict[int, str]


def write_timeline(path: Path, timeline: Timeline) -> None:
    stored = StoredTimeline(timeline.final, timeline.bridge_s, tuple(timeline.segments()), timeline.faces())
    with replacing(path) as partial:
        partial.write_bytes(msgspec.json.encode(stored) + b"\n")


def read_timeline(path: Path) -> Timeline:
    stored = read_json(path, StoredTimeline, "a timeline")
    timeline = Timeline(stored.bridge_s)
    timeline.revise(Revision(stored.segments, faces=tuple(stored.faces.items())))
    timeline.final = stored.final
    return timeline
