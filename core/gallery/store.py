"""The gallery: people and their samples, in one file."""

import difflib
import sqlite3
from pathlib import Path
from typing import Literal, NamedTuple, Self

import platformdirs

from lookwho.core.errors import BadInput
from lookwho.core.gallery.database import Database
from lookwho.core.gallery.names import clean_name, name_key
from lookwho.core.gallery.sample import Sample, decode_face, decode_speech, speech_seconds
from lookwho.core.messages.arrays import Floats, Image

Kind = Literal["face", "voice"]


class GalleryEntry(NamedTuple):
    name: str
    faces: int
    speech_s: float


def default_gallery_path() -> Path:
    return platformdirs.user_data_path("lookwho") / "gallery.db"


class Gallery:
    """For one thread. Any number of threads and processes may each open the same file."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.database = Database(path, create=create)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def __contains__(self, name: str) -> bool:
        with self.database.transaction() as link:
            return _find(link, name) is not None

    def people(self) -> list[GalleryEntry]:
        query = """SELECT name, total(kind = 'face'), total(length(data) * (kind = 'voice'))
            FROM people LEFT JOIN samples ON person = people.id GROUP BY key ORDER BY key"""
        with self.database.transaction() as link:
            return [GalleryEntry(name, int(n), speech_seconds(size)) for name, n, size in link.execute(query)]

    def spelling(self, name: str) -> str:
        """The name as it was enrolled."""
        with self.database.transaction() as link:
            return str(link.execute("SELECT name FROM people WHERE id = ?", [self._id(name)]).fetchone()[0])

    def owners(self, source: bytes) -> list[str]:
        """Who has a sample from this source."""
        query = "SELECT name FROM people WHERE id IN (SELECT person FROM samples WHERE source = ?)"
        with self.database.transaction() as link:
            return [name for (name,) in link.execute(query, [source])]

    def add(self, name: str, *samples: Sample) -> int:
        """Adds the person if they are new, and those samples that they lack. Returns how many."""
        name, added = clean_name(name), 0
        with self.database.transaction(write=True) as link:
            for source, faces, speech in samples:
                if not faces + speech:
                    raise BadInput(f"there is neither a face nor speech to enrol as {name}")
                link.execute("INSERT OR IGNORE INTO people (name, key) VALUES (?, ?)", [name, name_key(name)])
                person = self._id(name)
                query = "SELECT 1 FROM samples WHERE source = ? AND person = ?"
                if link.execute(query, [source, person]).fetchone():
                    continue
                for kind, pieces in (("face", faces), ("voice", speech)):
                    rows = [(person, kind, source, data) for data in pieces]
                    link.executemany("INSERT INTO samples VALUES (NULL, ?, ?, ?, ?)", rows)
                    if rows:
                        link.execute("DELETE FROM prints WHERE person = ? AND kind = ?", [person, kind])
                added += 1
        return added

    def stored(self, name: str) -> list[Sample]:
        """A person's samples, oldest first."""
        pieces: dict[bytes, dict[Kind, list[bytes]]] = {}
        query = "SELECT source, kind, data FROM samples WHERE person = ? ORDER BY id"
        with self.database.transaction() as link:
            for source, kind, data in link.execute(query, [self._id(name)]):
                if (
                    kind not in ("face", "voice")
                    or not isinstance(source, bytes)
                    or not isinstance(data, bytes)
                ):
                    raise self.database.damaged("a sample is of no known kind")
                pieces.setdefault(source, {"face": [], "voice": []})[kind].append(data)
        return [Sample(source, tuple(of["face"]), tuple(of["voice"])) for source, of in pieces.items()]

    def samples(self, name: str) -> tuple[list[Image], list[Floats]]:
        """A person's face crops and stretches of speech."""
        stored = self.stored(name)
        try:
            return (
                [decode_face(data) for sample in stored for data in sample.faces],
                [decode_speech(data) for sample in stored for data in sample.speech],
            )
        except ValueError as error:
            raise self.database.damaged(error) from error

    def rename(self, name: str, new_name: str) -> None:
        new_name = clean_name(new_name)
        with self.database.transaction(write=True) as link:
            person = self._id(name)
            if _find(link, new_name) not in (None, person):
                raise BadInput(f"there is already someone called {self.spelling(new_name)}")
            link.execute(
                "UPDATE people SET name = ?, key = ? WHERE id = ?", [new_name, name_key(new_name), person]
            )

    def forget(self, *names: str) -> None:
        """Leaves no byte of these people in the file. If one is unknown, nobody is forgotten."""
        with self.database.transaction(write=True) as link:
            link.executemany("DELETE FROM people WHERE id = ?", [[self._id(name)] for name in names])
        self.database.rebuild()

    def _id(self, name: str) -> int:
        with self.database.transaction() as link:
            if (person := _find(link, name)) is not None:
                return person
            known = {str(key): spelt for key, spelt in link.execute("SELECT key, name FROM people")}
        hint = "".join(
            f"; did you mean {known[k]!r}?" for k in difflib.get_close_matches(name_key(name), known, 1)
        )
        raise BadInput(f"nobody called {name!r} is in {self.database.path}{hint}")


def _find(link: sqlite3.Connection, name: str) -> int | None:
    key = name_key(name).encode(errors="replace").decode()  # arguments that are not UTF-8 hold surrogates
    row = link.execute("SELECT id FROM people WHERE key = ?", [key]).fetchone()
    return int(row[0]) if row else None
