"""AVA-ActiveSpeaker CSV: one row per face and frame, with a label or a score."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TextIO

from lookwho.core.errors import BadInput
from lookwho.core.formats.table import Row, column_key, read_table
from lookwho.core.geometry import Box

CORNERS = ("entity_box_x1", "entity_box_y1", "entity_box_x2", "entity_box_y2")
COLUMNS = ("video_id", "frame_timestamp", *CORNERS, "label", "entity_id", "score")
AUDIBLE = "SPEAKING_AUDIBLE"
# The data set's files and its documentation spell the labels differently.
_IS_AUDIBLE = {
    "speakingaudible": True,
    "speakingandaudible": True,
    "speakingnotaudible": False,
    "speakingbutnotaudible": False,
    "notspeaking": False,
}


class AvaFace(NamedTuple):
    video: str
    time_s: float
    corners: tuple[float, ...]  # left, top, right and bottom, as shares of the frame
    entity: str
    speaking: bool = False  # and audible
    score: float | None = None

    def box(self, size: tuple[int, int]) -> Box:
        (left, top, right, bottom), (width, height) = self.corners, size
        return Box(left * width, top * height, (right - left) * width, (bottom - top) * height)


def read_ava(path: Path, *, labelled: bool = True) -> list[AvaFace]:
    """Labels or predictions, with a header or without. Boxes that are not `labelled` need no label."""
    optional = ["score"] if labelled else ["score", "label"]
    columns = [column for column in COLUMNS if column not in optional]
    faces: dict[tuple[str, float, str], AvaFace] = {}
    for row in read_table(path, columns, optional, headerless=COLUMNS):
        face = _face(row, labelled)
        if faces.setdefault((face.video, face.time_s, face.entity), face) != face:
            raise row.error(f"{face.entity} has another row at {face.time_s} s")
    if not faces:
        raise BadInput(f"{path} has no rows")
    return list(faces.values())


def by_video(faces: Iterable[AvaFace]) -> dict[str, list[AvaFace]]:
    videos: dict[str, list[AvaFace]] = {}
    for face in faces:
        videos.setdefault(face.video, []).append(face)
    return videos


def write_ava(out: TextIO, faces: Iterable[AvaFace]) -> None:
    """Predictions as the official evaluation wants them: no header, one label, and a score."""
    csv.writer(out, lineterminator="\n").writerows(
        [face.video, face.time_s, *face.corners, AUDIBLE, face.entity, face.score] for face in faces
    )


def _face(row: Row, labelled: bool) -> AvaFace:
    time_s = row.number("frame_timestamp")
    left, top, right, bottom = corners = tuple(map(row.number, CORNERS))
    if not (-1 <= left <= right <= 2 and -1 <= top <= bottom <= 2):
        raise row.error("a box is left, top, right and bottom, as shares of the frame from 0 to 1")
    speaking = _IS_AUDIBLE.get(column_key(row.text("label"))) if labelled else False
    if speaking is None:
        raise row.error(
            f"the label {row.text('label')!r} is not {AUDIBLE}, SPEAKING_NOT_AUDIBLE or NOT_SPEAKING"
        )
    score = row.number("score") if row.get("score") else None
    return AvaFace(row.text("video_id"), time_s, corners, row.text("entity_id"), speaking, score)
