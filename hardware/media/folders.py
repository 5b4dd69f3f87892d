"""Finds the media in a folder, by suffix, passing over whatever else lies there."""

from collections.abc import Iterator
from pathlib import Path

from lookwho.core.formats.paths import is_bag

_VIDEOS = ".3gp .asf .avi .dv .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob .webm .wmv"
_SOUNDS = ".aac .ac3 .aif .aiff .amr .au .caf .flac .m4a .mka .mp3 .oga .ogg .opus .sph .w64 .wav .wma"
RECORDINGS = frozenset(f"{_VIDEOS} {_SOUNDS}".split())
PHOTOS = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
)
# Where Windows, macOS archives and network drives keep their own files.
SYSTEM_FOLDERS = frozenset({"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir", "lost+found"})


def is_stray(path: Path) -> bool:
    return path.name.startswith(".") or path.name in SYSTEM_FOLDERS


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _VIDEOS.split()


def subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not is_stray(path))


def media_in(folder: Path, suffixes: frozenset[str] = RECORDINGS, *, bags: bool = False) -> list[Path]:
    """Those in sub-folders too, sorted. With `bags`, each ROS bag counts as one."""
    return list(_walk(folder, suffixes, {folder.resolve()}, bags))


def _walk(folder: Path, suffixes: frozenset[str], seen: set[Path], bags: bool) -> Iterator[Path]:
    for path in sorted(path for path in folder.iterdir() if not is_stray(path)):
        if bags and is_bag(path):
            yield path
        elif not path.is_dir():
            if path.suffix.lower() in suffixes:
                yield path
        elif path.resolve() not in seen:  # links may form a loop
            seen.add(path.resolve())
            yield from _walk(path, suffixes, seen, bags)
