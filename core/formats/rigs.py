"""The ready rigs by name, and a rig as the text of its file."""

import json
from pathlib import Path

import msgspec

import lookwho.configs
from lookwho.configs.rig import Rig
from lookwho.configs.section import Section
from lookwho.core.errors import BadInput
from lookwho.core.formats.config import read_config
from lookwho.core.formats.paths import user_path


def ready_rigs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(lookwho.configs.__file__).parent.glob("*.toml"))}


def read_rig(given: str | Path) -> Rig:
    """A file or, where there is none of that name, a ready rig."""
    path, ready = user_path(given), ready_rigs()
    if not path.is_file() and str(given).lower() in ready:
        path = ready[str(given).lower()]
    elif not path.exists() and str(given) == path.stem:
        raise BadInput(f"there is no rig file {given}, and the ready rigs are {', '.join(ready)}")
    return read_config(path, Rig)


def rig_text(rig: Rig) -> str:
    """TOML, without what is at its default."""
    return "\n".join(_tables(rig, ""))


def _tables(section: Section, name: str) -> list[str]:
    values = {
        field.name: value
        for field in msgspec.structs.fields(section)
        if (value := getattr(section, field.name)) != field.default
    }
    lines, tables = "", []
    for key, value in values.items():
        if isinstance(value, Section):
            tables += _tables(value, f"{name}.{key}".lstrip("."))
        else:  # JSON's numbers, strings and lists are TOML too
            lines += f"{key} = {json.dumps(value, ensure_ascii=False)}\n".replace("\x7f", "\\u007f")
    return [f"[{name}]\n{lines}", *tables] if lines else tables
