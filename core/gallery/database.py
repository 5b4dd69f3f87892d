"""The gallery's SQLite file: its layout, its version and its transactions."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from lookwho.core.errors import BadInput, Failure

VERSION = 1
APPLICATION_ID = int.from_bytes(b"LKWH")
BUSY_TIMEOUT_S = 60

# Ids are never reused, so a person's highest sample id tells whether their samples have changed.
SCHEMA = (
    "CREATE TABLE people (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL,"
    " key TEXT NOT NULL UNIQUE)",
    "CREATE TABLE samples (id INTEGER PRIMARY KEY AUTOINCREMENT,"
    " person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE, kind TEXT NOT NULL,"
    " source BLOB NOT NULL, data BLOB NOT NULL)",
    "CREATE INDEX samples_of_person ON samples (person, kind)",
    "CREATE INDEX samples_of_source ON samples (source, person)",
    "CREATE TABLE prints (person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE, kind TEXT NOT NULL,"
    " printer TEXT NOT NULL, width INTEGER NOT NULL, data BLOB NOT NULL,"
    " PRIMARY KEY (person, kind, printer))",
)


class Database:
    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        if create and not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
        if not path.is_file():
            raise BadInput(f"there is no gallery at {path}" + (": it is a folder" if path.is_dir() else ""))
        with self._explained():
            self._link = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode=rw", BUSY_TIMEOUT_S, isolation_level=None, uri=True
            )
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._link.close()

    @contextlib.contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """All or nothing. Writers take turns, and one transaction inside another is part of it."""
        if self._link.in_transaction:
            yield self._link
            return
        with self._explained(), self._link:
            self._link.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield self._link

    def rebuild(self) -> None:
        """Writes the file afresh, so that no page keeps a copy of something deleted."""
        with self._explained():
            self._link.execute("VACUUM")

    def damaged(self, cause: object) -> BadInput:
        return BadInput(f"{self.path} is not a lookwho gallery, or is damaged: {cause}")

    def _prepare(self) -> None:
        with self._explained():
            for pragma in ("trusted_schema = OFF", "foreign_keys = ON", "secure_delete = ON"):
                self._link.execute(f"PRAGMA {pragma}")
        if not self._is_laid_out():
            with self.transaction(write=True) as link:
                if not self._is_laid_out():  # another process may have been quicker
                    self.path.chmod(0o600)
                    link.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                    link.execute(f"PRAGMA user_version = {VERSION}")
                    for statement in SCHEMA:
                        link.execute(statement)

    def _is_laid_out(self) -> bool:
        """False for an empty file. Anything but a gallery of this version is refused."""
        with self.transaction() as link:
            (application,) = link.execute("PRAGMA application_id").fetchone()
            (version,) = link.execute("PRAGMA user_version").fetchone()
            layout = {sql for (sql,) in link.execute("SELECT sql FROM sqlite_schema WHERE sql NOT NULL")}
        if not layout and not application and not version:
            return False
        if application == APPLICATION_ID and version > VERSION:
            raise BadInput(
                f"{self.path} was written by a newer lookwho (format {version}): upgrade to use it"
            )
        # The exact layout rules out views and triggers in a file that came from someone else.
        if application != APPLICATION_ID or layout != {*SCHEMA, "CREATE TABLE sqlite_sequence(name,seq)"}:
            raise self.damaged("it has other tables")
        return True

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError as error:
            raise self.damaged("it has broken text") from error
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                raise Failure(f"cannot write {self.path}: {error}. The gallery is whole") from error
            if code == sqlite3.SQLITE_BUSY:
                raise Failure(
                    f"another program has kept {self.path} locked for {BUSY_TIMEOUT_S} s"
                ) from error
            if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
                raise ReadOnly(f"{self.path}: {error}") from error
            raise self.damaged(ascii(str(error))[1:-1][:100]) from error


class ReadOnly(BadInput):
    """The file's permissions forbid what was asked."""
