"""What the commands show in a terminal."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")


def with_progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """With a bar on standard error, if that is a terminal."""
    bar: Iterable[T] = tqdm(items, label, total, leave=False, disable=None)
    return bar


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float, float | None], None]]:
    """Takes the seconds of media done and in all. It shows on standard error, if that is a terminal."""
    with tqdm(desc=printable(label), bar_format="{desc}", disable=None, leave=False) as bar:

        def show(done_s: float, total_s: float | None) -> None:
            bar.total = max(total_s, done_s) if total_s else None
            counts = "{percentage:3.0f}% |{bar}| {n:.0f}/{total:.0f} s, {remaining} left"
            bar.bar_format = "{desc} " + (counts if total_s else "{n:.0f} s")
            bar.update(done_s - bar.n)

        yield show


def print_talk(summary: Mapping[str, Any], title: str = "") -> None:
    """The table of who spoke how long."""
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(markup=False, emoji=False, highlight=False)
    if title:
        console.print(printable(title), style="bold", soft_wrap=True)
    talk_s = summary["talk_time_s"]
    if not talk_s:
        console.print("Nobody spoke.")
        return
    numbers = (Column(header, justify="right") for header in ("Spoke", "Share"))
    table, total_s = Table(Column("Person", overflow="fold"), *numbers, box=None), sum(talk_s.values())
    for person, seconds in talk_s.items():
        table.add_row(printable(person), f"{seconds:.1f} s", f"{seconds / total_s:.0%}")
    console.print(table)


def printable(text: str) -> str:
    """A file's name may hold control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)
