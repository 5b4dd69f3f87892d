"""Loads the user's own code, which a settings or rig file names as `FILE.py:NAME` or `MODULE:NAME`."""

import functools
import hashlib
import importlib
import importlib.util
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import user_path


def load_plugin(reference: str) -> Callable[..., Any]:
    home, _, name = reference.rpartition(":")
    try:
        module = _from_file(home) if home.endswith(".py") else importlib.import_module(home)
    except Exception as error:
        raise BadInput(
            f"the plug-in {reference} cannot be loaded: {type(error).__name__}: {error}"
        ) from error
    made: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(made):
        raise BadInput(f"the plug-in {reference} cannot be loaded: {home} has no class or function {name}")
    return made


def anchored(reference: str, folder: Path) -> str:
    """With a file's path made absolute, since actors have another working folder. It is loaded as a check."""
    home, _, name = reference.rpartition(":")
    if home.endswith(".py"):
        reference = f"{folder.absolute() / user_path(home)}:{name}"
    load_plugin(reference)
    return reference


@functools.cache
def _from_file(path: str) -> ModuleType:
    # Under its own name, a file called `camera.py` or `random.py` would hide another module.
    name = "lookwho_plugin_" + hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
