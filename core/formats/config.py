"""Reads settings and rigs from TOML."""

import difflib
import logging
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from lookwho.configs.section import Section
from lookwho.core.errors import BadInput
from lookwho.core.formats.text import read_text

S = TypeVar("S", bound=Section)

log = logging.getLogger(__name__)


def read_config(path: Path, kind: type[S]) -> S:
    try:
        text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
        if not (tables := tomllib.loads(text)):
            log.warning("%s sets nothing, so the defaults apply", path)
        return msgspec.convert(tables, kind, strict=False)  # a number may stand in quotes
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} is not valid TOML: {error}") from error
    except msgspec.ValidationError as error:
        raise BadInput(f"{path}: {_explain(str(error), kind)}") from error


def _explain(problem: str, kind: type[Section]) -> str:
    fields = dict(_fields(msgspec.inspect.type_info(kind)))
    if wrong := re.fullmatch(r"Invalid enum value (.*) - at `\$\.(.*)`", problem, re.DOTALL):
        choices = [repr(value) for one in _members(fields[wrong[2]]) for value in getattr(one, "values", ())]
        return f"{wrong[2]} cannot be {wrong[1]}: choose from {', '.join(choices)}"
    unknown = re.fullmatch(r"Object contains unknown field `(.*?)`(?: - at `\$\.(.*)`)?", problem, re.DOTALL)
    if not unknown:
        return problem.replace("`$.", "`")
    key = ".".join(filter(None, [unknown[2], unknown[1]]))
    typed = unknown[1].lower()

    def likeness(known: str) -> tuple[bool, float]:
        return typed in known.rpartition(".")[2], difflib.SequenceMatcher(None, key.lower(), known).ratio()

    nearest = max(fields, key=likeness)
    return f"unknown setting {key!r}; did you mean {nearest!r}?"


def keys_of(info: msgspec.inspect.Type) -> list[str]:
    return [key for key, _ in _fields(info)]


def _fields(info: msgspec.inspect.Type, prefix: str = "") -> Iterator[tuple[str, msgspec.inspect.Type]]:
    for member in _members(info):
        for field in member.fields if isinstance(member, msgspec.inspect.StructType) else ():
            yield prefix + field.name, field.type
            yield from _fields(field.type, f"{prefix}{field.name}.")


def _members(info: msgspec.inspect.Type) -> tuple[msgspec.inspect.Type, ...]:
    return info.types if isinstance(info, msgspec.inspect.UnionType) else (info,)
