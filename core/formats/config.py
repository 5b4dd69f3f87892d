"""Reads settings and rigs from TOML."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import TypeVar

import msgspec

from lookwho.configs.section import Section
from lookwho.core.errors import BadInput
from lookwho.core.formats.text import read_text

S = TypeVar("S", bound=Section)


def read_config(path: Path, kind: type[S]) -> S:
    try:
        text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
        return msgspec.convert(tomllib.loads(text), kind, strict=False)  # a number may stand in quotes
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} is not valid TOML: {error}") from error
    except msgspec.ValidationError as error:
        raise BadInput(f"{path}: {_explain(str(error), kind)}") from error


def _explain(problem: str, kind: type[Section]) -> str:
    unknown = re.fullmatch(r"Object contains unknown field `(.*?)`(?: - at `\$\.(.*)`)?", problem, re.DOTALL)
    if not unknown:
        return problem.replace("`$.", "`")
    key = ".".join(filter(None, [unknown[2], unknown[1]]))
    typed = unknown[1].lower()

    def likeness(known: str) -> tuple[bool, float]:
        return typed in known.rpartition(".")[2], difflib.SequenceMatcher(None, key.lower(), known).ratio()

    nearest = max(keys_of(msgspec.inspect.type_info(kind)), key=likeness)
    return f"unknown setting {key!r}; did you mean {nearest!r}?"


def keys_of(info: msgspec.inspect.Type, prefix: str = "") -> list[str]:
    if isinstance(info, msgspec.inspect.UnionType):
        return [key for member in info.types for key in keys_of(member, prefix)]
    if not isinstance(info, msgspec.inspect.StructType):
        return []
    return [key for f in info.fields for key in [prefix + f.name, *keys_of(f.type, f"{prefix}{f.name}.")]]
