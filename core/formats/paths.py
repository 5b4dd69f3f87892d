"""Paths and stream addresses as users give them. An address may hold a password, which is never repeated."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from lookwho.core.errors import BadInput

BAG_SUFFIXES = frozenset({".bag", ".db3", ".mcap"})
BAG_INDEX = "metadata.yaml"  # in the folder of a ROS 2 bag
_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+]{1,31}://.*", re.DOTALL)  # bounded, or a search is quadratic


def user_path(given: str | Path) -> Path:
    """With `~` expanded. An address is refused here, before any message can quote it as a file's name."""
    if is_url(given):
        raise BadInput(f"{shown(given)} is an address, where a file is wanted: `live --source` takes streams")
    return Path(os.path.expanduser(given))  # noqa: PTH111  (it leaves a name such as ~a.mp4 alone)


def is_url(source: str | Path) -> bool:
    return isinstance(source, str) and _ADDRESS.match(source) is not None


def is_bag(source: str | Path) -> bool:
    """A ROS bag: one file, or a folder that is one recording."""
    path = Path(source)
    if is_url(source) or not os.path.isdir(path):  # noqa: PTH112  (it never raises)
        return not is_url(source) and path.suffix in BAG_SUFFIXES
    # Other programs write files of that name too.
    return os.access(path / BAG_INDEX, os.R_OK) and b"rosbag2_bagfile" in (path / BAG_INDEX).read_bytes()


def shown(source: str | Path) -> str:
    """The source as messages and results may name it: cameras take passwords in every part of an address."""
    if not is_url(source):
        return str(source)
    scheme, _, rest = str(source).partition("://")
    authority, *_ = re.split(r"[/?#]", rest)
    if "@" in rest[len(authority) :]:  # there is no telling which part is the host
        return f"{scheme}://..."
    return f"{scheme}://{authority.rpartition('@')[2]}"


def masked(arguments: Iterable[str]) -> list[str]:
    """A command's arguments, fit to be quoted: what `shown` leaves out of an address becomes an ellipsis."""

    def mask(address: re.Match[str]) -> str:
        kept = shown(address[0])
        return kept if kept == address[0] or kept.endswith("...") else f"{kept}/..."

    return [_ADDRESS.sub(mask, argument) for argument in arguments]
