"""What an engine makes of the gallery's samples, cached in the gallery under its embedders' keys."""

import contextlib
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from lookwho.core.gallery.database import ReadOnly
from lookwho.core.gallery.sample import decode_face, decode_speech, speech_seconds
from lookwho.core.gallery.store import Gallery, Kind, default_gallery_path
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.setup import Enrolled, Prints, Setup
from lookwho.core.parts import FaceEmbedder, VoiceEmbedder
from lookwho.core.pipeline.engines import engine_for

# More than this of one person costs time in every run and adds no accuracy.
MAX_FACES = 24
MAX_SPEECH_S = 120

T = TypeVar("T")
_ROWS = np.dtype("<f4")


def load_enrolled(path: Path | None, setup: Setup) -> Enrolled:
    """Everyone in a gallery, as the settings' engine knows them. None is the default gallery, if any."""
    if path is None and not default_gallery_path().exists():
        return Enrolled()
    with Gallery(path or default_gallery_path()) as gallery:
        return enrolled_in(gallery, setup)


def enrolled_in(gallery: Gallery, setup: Setup) -> Enrolled:
    engine = engine_for(setup)
    return Enrolled(
        face_prints(gallery, engine.face_embedder()) if _has(gallery, "face") else Prints.empty(),
        voice_prints(gallery, engine.voice_embedder()) if _has(gallery, "voice") else Prints.empty(),
    )


def face_prints(gallery: Gallery, embedder: FaceEmbedder) -> Prints:
    def make(pieces: list[bytes]) -> Floats:
        return embedder(_decoded(gallery, decode_face, spread(pieces, MAX_FACES)))

    return _prints(gallery, "face", embedder.key, make)


def voice_prints(gallery: Gallery, embedder: VoiceEmbedder) -> Prints:
    def make(pieces: list[bytes]) -> Floats:
        count = int(len(pieces) * MAX_SPEECH_S / max(speech_seconds(sum(map(len, pieces))), 1))
        return embedder(_decoded(gallery, decode_speech, spread(pieces, count)))

    return _prints(gallery, "voice", embedder.key, make)


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of the items, evenly spaced."""
    count = min(count, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def _prints(gallery: Gallery, kind: Kind, key: str, make: Callable[[list[bytes]], Floats]) -> Prints:
    query = """SELECT people.id, name, width, prints.data FROM people
        LEFT JOIN prints ON prints.person = people.id AND prints.kind = :kind AND printer = :key
        WHERE EXISTS (SELECT 1 FROM samples WHERE person = people.id AND kind = :kind) ORDER BY key"""
    with gallery.database.transaction() as link:
        cached = link.execute(query, {"kind": kind, "key": key}).fetchall()
    lacking = [person for person, _, _, data in cached if data is None]
    progress = tqdm(lacking, f"Learning {kind}s", unit="person", delay=1, leave=False, disable=None)
    made = {person: _make(gallery, person, kind, key, make) for person in progress}
    owners: list[str] = []
    blocks = []
    try:
        for person, name, width, data in cached:
            rows = made[person] if data is None else np.frombuffer(data, _ROWS).reshape(-1, width or 1)
            if rows.size:
                owners += [name] * len(rows)
                blocks.append(rows)
        return Prints(tuple(owners), np.concatenate(blocks)) if blocks else Prints.empty()
    except (ValueError, TypeError) as error:
        raise gallery.database.damaged("its prints do not fit together") from error


def _make(
    gallery: Gallery, person: int, kind: Kind, key: str, make: Callable[[list[bytes]], Floats]
) -> Floats:
    """Works outside any transaction, so that a slow model keeps no other command waiting."""
    with gallery.database.transaction() as link:
        newest = _newest(link, person, kind)
        query = "SELECT data FROM samples WHERE person = ? AND kind = ? ORDER BY id"
        pieces = [data for (data,) in link.execute(query, [person, kind])]
    if not pieces:  # just forgotten
        return Prints.empty().rows
    rows = np.asarray(make(pieces), _ROWS)
    with contextlib.suppress(ReadOnly), gallery.database.transaction(write=True) as link:
        if _newest(link, person, kind) == newest:
            values = [person, kind, key, rows.shape[-1], rows.tobytes()]
            link.execute("INSERT OR REPLACE INTO prints VALUES (?, ?, ?, ?, ?)", values)
    return rows


def _newest(link: sqlite3.Connection, person: int, kind: Kind) -> object:
    return link.execute(
        "SELECT max(id) FROM samples WHERE person = ? AND kind = ?", [person, kind]
    ).fetchone()


def _has(gallery: Gallery, kind: Kind) -> bool:
    with gallery.database.transaction() as link:
        return bool(link.execute("SELECT 1 FROM samples WHERE kind = ? LIMIT 1", [kind]).fetchone())


def _decoded(gallery: Gallery, decode: Callable[[bytes], T], pieces: list[bytes]) -> list[T]:
    try:
        return [decode(data) for data in pieces]
    except (ValueError, TypeError) as error:
        raise gallery.database.damaged(error) from error
