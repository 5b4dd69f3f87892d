"""From the user's files and choices to the `Setup` of a run."""

import os
from pathlib import Path
from typing import TypedDict

from msgspec.structs import replace

from lookwho.configs.rig import Rig
from lookwho.configs.settings import EngineName, Settings
from lookwho.core.formats.config import read_config
from lookwho.core.models import ensure_models
from lookwho.core.setup import Setup
from lookwho.core.trained import read_fit


class EngineOptions(TypedDict, total=False):
    settings: str | Path | Settings | None
    engine: EngineName | None
    models: str | Path | None


class Options(EngineOptions, total=False):
    """What the Python API passes on to `load_setup`."""

    gallery: str | Path | bool
    rig: str | Path | Rig | None


def load_setup(
    *,
    gallery: str | Path | bool = True,
    rig: str | Path | Rig | None = None,
    settings: str | Path | Settings | None = None,
    engine: EngineName | None = None,
    models: str | Path | None = None,
    fetch_models: bool = True,
) -> Setup:
    """`gallery` is a file, True for the default one, or False to treat everyone as a guest."""
    chosen = _settings(settings)
    models = models or os.environ.get("LOOKWHO_MODELS")
    setup = Setup(
        settings=replace(chosen, engine=engine or chosen.engine),
        rig=load_rig(rig),
        models_dir=str(_path(models)) if models else None,
        trained=read_fit(Path(chosen.trained_file)) if chosen.trained_file else {},
    )
    if fetch_models:
        ensure_models(setup)
    if gallery is False:
        return setup
    from lookwho.core.gallery.prints import load_enrolled

    return replace(setup, enrolled=load_enrolled(None if gallery is True else _path(gallery), setup))


def load_rig(rig: str | Path | Rig | None) -> Rig:
    return read_config(Path(rig).expanduser(), Rig) if isinstance(rig, str | Path) else rig or Rig()


def _settings(given: str | Path | Settings | None) -> Settings:
    if not isinstance(given, str | Path):
        return given or Settings()
    settings = read_config(_path(given), Settings)
    if not settings.trained_file:
        return settings
    # A path in a file is relative to that file.
    return replace(settings, trained_file=str(_path(given).parent / Path(settings.trained_file).expanduser()))


def _path(path: str | Path) -> Path:
    return Path(path).expanduser().absolute()
