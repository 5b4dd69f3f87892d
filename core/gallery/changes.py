"""Tells what has become of the people in a gallery, whichever program changed it."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from lookwho.core.gallery.store import Gallery

Change = tuple[str, str | None]  # an old name, and the new one or None for someone forgotten


class Enrolment(NamedTuple):
    # Their row and the source of their first sample: in a file that was replaced, the row is another's.
    identity: tuple[int, bytes]
    newest_sample: int


def file_stamp(path: Path) -> tuple[int, ...]:
    """Differs after each write, and is cheap enough to take in every tick. Empty without a file."""
    try:
        stat = path.stat()
    except OSError:
        return ()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def enrolments_in(path: Path) -> dict[str, Enrolment]:
    """By name. Where there is no file, nobody is enrolled."""
    if not path.exists():
        return {}
    query = """SELECT name, id, (SELECT source FROM samples WHERE person = people.id ORDER BY id LIMIT 1),
        (SELECT max(id) FROM samples WHERE person = people.id) FROM people"""
    with Gallery(path) as gallery, gallery.database.transaction() as link:
        return {name: Enrolment((row, source), newest) for name, row, source, newest in link.execute(query)}


def changes_between(before: Mapping[str, Enrolment | None], after: Mapping[str, Enrolment]) -> list[Change]:
    """In an order in which nobody takes a name that another still has."""
    names = {one.identity: name for name, one in after.items()}
    due = {old: new for old, one in before.items() if (new := one and names.get(one.identity)) != old}
    changes: list[Change] = []
    while due:
        if (old := next((old for old, new in due.items() if new not in due), None)) is not None:
            changes.append((old, due.pop(old)))
        else:  # names were swapped, so one person steps aside first
            old, new = due.popitem()
            changes.append((old, aside := f"{old} \N{RIGHTWARDS ARROW} {new}"))
            due[aside] = new
    return changes
