"""From the user's files and choices to the `Setup` of a run."""

import os
from pathlib import Path
from typing import TypedDict

from msgspec.structs import replace

from lookwho.configs.plugins import Plugins, is_plugin
from lookwho.configs.rig import Rig
from lookwho.configs.settings import EngineName, Settings
from lookwho.core.formats.config import read_config
from lookwho.core.formats.paths import user_path
from lookwho.core.formats.rigs import read_rig
from lookwho.core.messages.setup import Setup
from lookwho.core.models.pretrained import ensure_models
from lookwho.core.models.trained import read_trained
from lookwho.core.pipeline.plugins import anchored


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
        rig=_with_own_head(load_rig(rig), rig),
        models_dir=str(_path(models)) if models else None,
        trained=read_trained(Path(chosen.trained_file)) if chosen.trained_file else {},
    )
    if fetch_models:
        ensure_models(setup)
    if gallery is False:
        return setup
    from lookwho.core.gallery.prints import load_enrolled

    return replace(setup, enrolled=load_enrolled(None if gallery is True else _path(gallery), setup))


def gallery_path(gallery: str | Path | bool) -> Path | None:
    """The file that `load_setup` reads for this option, and that guests are named into."""
    from lookwho.core.gallery.store import default_gallery_path

    return None if gallery is False else default_gallery_path() if gallery is True else _path(gallery)


def load_rig(rig: str | Path | Rig | None) -> Rig:
    return read_rig(rig) if isinstance(rig, str | Path) else rig or Rig()


def _settings(given: str | Path | Settings | None) -> Settings:
    """A path in a file is relative to that file."""
    if isinstance(given, str | Path):
        settings, folder = read_config(_path(given), Settings), _path(given).parent
    else:
        settings, folder = given or Settings(), Path()
    plugins = Plugins(**{stage: anchored(one, folder) for stage, one in settings.plugins.chosen().items()})
    trained_file = settings.trained_file and str(folder / user_path(settings.trained_file))
    return replace(settings, plugins=plugins, trained_file=trained_file)


def _with_own_head(rig: Rig, given: object) -> Rig:
    if rig.head is None or not is_plugin(rig.head.driver):
        return rig
    folder = _path(given).parent if isinstance(given, str | Path) else Path()
    return replace(rig, head=replace(rig.head, driver=anchored(rig.head.driver, folder)))


def _path(path: str | Path) -> Path:
    return user_path(path).absolute()
