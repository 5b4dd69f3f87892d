"""The one reader of CSV-like files, as Windows, spreadsheets and people save them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from lookwho.core.errors import BadInput
from lookwho.core.formats.text import read_text

DELIMITERS = ",;\t|"
HEADER_WITHIN_ROWS = 50


class Row(NamedTuple):
    path: Path
    line: int
    cells: Mapping[str, str]  # by the caller's column names, without stray spaces
    delimiter: str = ","

    def get(self, column: str) -> str:
        """A cell that may be empty or absent."""
        return self.cells.get(column, "")

    def text(self, column: str) -> str:
        if not (text := self.get(column)):
            raise self.error(f"{column} is empty")
        return text

    def number(self, column: str) -> float:
        """A finite number, with a decimal point or comma."""
        text = self.text(column)
        plain = re.sub(r"(?<=\d)[ '’](?=\d{3})", "", unicodedata.normalize("NFKC", text)).replace("−", "-")
        if "," in plain:
            if self.delimiter == "," and re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", plain):
                raise self.error(f"{column} {text!r} can be read two ways: write it without the comma")
            plain = plain.replace(",", ".") if "." not in plain else _ungrouped(plain)
        try:
            if math.isfinite(value := float(plain)):
                return value
        except ValueError:
            pass
        raise self.error(f"{column} {text[:40]!r} is not a number")

    def error(self, problem: str) -> BadInput:
        return BadInput(f"{self.path}, line {self.line}: {problem}")


def read_table(
    path: Path, columns: Sequence[str], optional: Sequence[str] = (), *, headerless: Sequence[str] = ()
) -> Iterator[Row]:
    """The rows under a header that names `columns`, in any order, case and spacing.

    Titles above the header, empty rows, `#` comments and other columns are passed over. A file without a
    header is read as having the columns `headerless`, if given; when that is one column, lines are not split.
    """
    text = read_text(path)
    wanted = {column_key(name): name for name in (*columns, *optional)}
    delimiter, header_line, header = _header(path, text, wanted)
    names = [wanted.get(column_key(cell), "") for cell in header]
    lacking = [name for name in columns if name not in names]
    if not lacking:
        if twice := [name for name in names if name and names.count(name) > 1]:
            raise BadInput(f"{path}, line {header_line}: two columns are called {twice[0]}")
    elif headerless and 2 * len(lacking) > len(columns):
        delimiter, header_line = _first_record(path, text, len(columns)) if len(headerless) > 1 else ("\0", 0)
        header, names = [], list(headerless)
    elif header:
        raise BadInput(f"{path}, line {header_line}: the header has no column {', '.join(lacking)}")
    else:
        raise BadInput(f"{path} has no header with the columns {', '.join(columns)}")
    unclosed = text.count('"') % 2
    for line, cells in _split(path, text, delimiter):
        if re.fullmatch(r"#[A-Z/0]+[?!]|#N/A", cells[0]):
            raise BadInput(
                f"{path}, line {line}: a spreadsheet has put {cells[0]} in place of the first cell"
            )
        if line <= header_line or cells == header or cells[0].startswith("#"):
            continue
        row = Row(
            path, line, {name: cell for name, cell in zip(names, cells, strict=False) if name}, delimiter
        )
        if unclosed and any("\n" in cell for cell in cells):
            raise row.error("a quote above is left open")
        if len(cells) > len(names):
            raise row.error(
                f"{len(cells)} cells for {len(names)} columns: quote any that holds {delimiter!r}"
            )
        yield row


def read_fields(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The number and fields of each line in a format such as RTTM, which spaces separate.

    After a trip through a spreadsheet, quotes and commas or semicolons do.
    """
    for number, line in enumerate(read_text(path).split("\n"), 1):
        line = line.strip().lstrip("\ufeff")
        if line.startswith((";;", "#")):
            continue
        separated = re.match(r"""("[^"]*"|[^\s,;]*) *([,;])""", line)
        if (separated and line.count(separated[2]) >= 3) or line.startswith('"'):
            cells = [
                cell for _, row in _split(path, line, separated[2] if separated else "\t") for cell in row
            ]
            line = " ".join(cells)
        if fields := line.split():
            yield number, fields


def column_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def _header(path: Path, text: str, wanted: Mapping[str, str]) -> tuple[str, int, list[str]]:
    """The delimiter, line number and cells of the first row that names the most wanted columns."""
    best: tuple[str, int, list[str]] = (",", 0, [])
    most = 0
    for delimiter in DELIMITERS:
        for line, cells in _opening(path, text, delimiter):
            if (count := len(wanted.keys() & map(column_key, cells))) > most:
                best, most = (delimiter, line, cells), count
    return best


def _first_record(path: Path, text: str, width: int) -> tuple[str, int]:
    """The delimiter of a file with no header, and the last line of any titles, which are single cells."""
    # Commas come last: in a file that has another delimiter they are decimal marks.
    for delimiter in reversed(DELIMITERS):
        rows = _opening(path, text, delimiter)
        if any(len(cells) >= width for _, cells in rows):
            return delimiter, next(line for line, cells in rows if 2 * len(cells) > width) - 1
    if _opening(path, text, ","):
        raise BadInput(f"{path} has no row of {width} cells that commas, semicolons or tabs separate")
    return ",", 0


def _opening(path: Path, text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    return list(islice(_split(path, text[:100_000], delimiter), HEADER_WITHIN_ROWS))


def _split(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, without its empty cells at the end."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip().lstrip("\ufeff") for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise BadInput(f"{path}, line {reader.line_num}: {error}: is a quote left open?") from error


def _ungrouped(number: str) -> str:
    """1,234.5 or 1.234,5 as 1234.5."""
    parts = re.fullmatch(r"([+-]?\d{1,3}(?:([,.])\d{3})+)(?!\2)[,.](\d+)", number)
    return f"{parts[1].replace(parts[2], '')}.{parts[3]}" if parts else number
