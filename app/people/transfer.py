"""Moves people between galleries. An export is itself a gallery, with samples and no cached prints."""

from collections.abc import Sequence
from pathlib import Path

from lookwho.core.errors import BadInput
from lookwho.core.formats.text import replacing
from lookwho.core.gallery.store import Gallery


def export_people(gallery: Gallery, path: Path, names: Sequence[str] = ()) -> list[str]:
    """Writes these people, or everyone, to a new file. Returns their names."""
    if path.exists():
        raise BadInput(f"{path} exists: export to a new file")
    with gallery.database.transaction():
        chosen = list(dict.fromkeys(map(gallery.spelling, names))) or [p.name for p in gallery.people()]
        with replacing(path) as partial, Gallery(partial) as out, out.database.transaction(write=True):
            for name in chosen:
                out.add(name, *gallery.stored(name))
    return chosen


def import_people(gallery: Gallery, other: Gallery, *, merge: bool = False) -> list[str]:
    """Adds everyone in `other`, or nobody if there is a fault. Returns the names of those who gained samples.

    A name in both is one person if the two share a sample. Otherwise it may be a namesake, and only `merge`
    joins them.
    """
    if gallery.database.path.samefile(other.database.path):
        raise BadInput(f"{other.database.path} is the gallery itself")
    changed = []
    with gallery.database.transaction(write=True):
        for name, _, _ in other.people():
            if not isinstance(name, str):
                raise other.database.damaged("a name is not text")
            other.samples(name)  # refuses what does not decode
            samples = other.stored(name)
            if name in gallery and not merge:
                own = gallery.spelling(name)
                if not any(own in gallery.owners(sample.source) for sample in samples):
                    raise BadInput(
                        f"both galleries have someone called {own}, with no sample in common: "
                        "add --merge if they are one person, or else rename one of them"
                    )
            if gallery.add(name, *samples):
                changed.append(name)
    return changed
