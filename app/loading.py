"""From the user's files and choices to the `Setup` of a run."""

import logging
import os
import re
from pathlib import Path
from typing import TypedDict

from msgspec.structs import replace

from lookwho.configs.fusion import MOST_SPEAKERS, Fusion
from lookwho.configs.plugins import Plugins, is_plugin
from lookwho.configs.rig import Rig
from lookwho.configs.settings import EngineName, Settings
from lookwho.configs.words import SIZES
from lookwho.core.errors import BadInput
from lookwho.core.formats.config import read_config
from lookwho.core.formats.paths import user_path
from lookwho.core.formats.rigs import read_rig
from lookwho.core.messages.setup import Setup
from lookwho.core.models.pretrained import ensure_models
from lookwho.core.models.trained import read_trained
from lookwho.core.pipeline.plugins import anchored

log = logging.getLogger(__name__)

Speakers = int | str | tuple[int, int]  # such as 3, "2-5" or (2, 5)


class EngineOptions(TypedDict, total=False):
    settings: str | Path | Settings | None
    engine: EngineName | None
    models: str | Path | None


class Options(EngineOptions, total=False):
    """What the Python API passes on to `load_setup`."""

    gallery: str | Path | bool
    rig: str | Path | Rig | None
    speakers: Speakers | None
    transcribe: bool | None
    language: str | None


def load_setup(
    *,
    gallery: str | Path | bool = True,
    rig: str | Path | Rig | None = None,
    settings: str | Path | Settings | None = None,
    engine: EngineName | None = None,
    models: str | Path | None = None,
    speakers: Speakers | None = None,
    transcribe: bool | None = None,
    language: str | None = None,
    fetch_models: bool = True,
) -> Setup:
    """`gallery` is a file, True for the default one, or False to treat everyone as a guest."""
    chosen = _settings(settings)
    chosen = _with_speakers(replace(chosen, engine=engine or chosen.engine), speakers)
    chosen = _with_words(chosen, transcribe, language)
    models = models or os.environ.get("LOOKWHO_MODELS")
    setup = Setup(
        settings=chosen,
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
    model, live_model = (
        one if one in SIZES else str((folder / user_path(one)).absolute())
        for one in (settings.words.model, settings.words.live_model)
    )
    words = replace(settings.words, model=model, live_model=live_model)
    return replace(settings, plugins=plugins, trained_file=trained_file, words=words)


def _with_words(settings: Settings, transcribe: bool | None, language: str | None) -> Settings:
    if not (settings.words.transcribe if transcribe is None else transcribe):
        if language:
            raise BadInput("a language goes with transcribing: add --transcribe, or transcribe=True")
        return replace(settings, words=replace(settings.words, transcribe=False))
    from lookwho.words.recogniser import language_code
    from lookwho.words.weights import require_recogniser

    require_recogniser()
    language = language or settings.words.language
    code = language_code(language) if language else None
    return replace(settings, words=replace(settings.words, transcribe=True, language=code))


def _with_speakers(settings: Settings, speakers: Speakers | None) -> Settings:
    fusion, default = settings.fusion, Fusion()
    least, most = (fusion.min_speakers, fusion.max_speakers) if speakers is None else _bounds(speakers)
    if least > most:
        raise BadInput(f"the setting fusion.min_speakers ({least}) is more than fusion.max_speakers ({most})")
    if settings.engine == "classic" and (least, most) != (default.min_speakers, default.max_speakers):
        log.warning("the classic engine takes no number of speakers, and goes on without it")
    return replace(settings, fusion=replace(fusion, min_speakers=least, max_speakers=most))


def _bounds(speakers: Speakers) -> tuple[int, int]:
    text = "-".join(map(str, speakers)) if isinstance(speakers, tuple | list) else str(speakers)
    found = re.fullmatch(r"(\d{1,9})(?:\s*[-\N{EN DASH}]\s*(\d{1,9}))?", text.strip())
    least, most = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
    if not 1 <= least <= most <= MOST_SPEAKERS:
        raise BadInput(
            f"the number of speakers is from 1 to {MOST_SPEAKERS}, or a range such as 2-5, not {speakers!r}"
        )
    return least, most


def _with_own_head(rig: Rig, given: object) -> Rig:
    if rig.head is None or not is_plugin(rig.head.driver):
        return rig
    folder = _path(given).parent if isinstance(given, str | Path) else Path()
    return replace(rig, head=replace(rig.head, driver=anchored(rig.head.driver, folder)))


def _path(path: str | Path) -> Path:
    return user_path(path).absolute()
