"""Whisper's weights: where they come from, and where they are kept."""

import hashlib
import importlib.util
import logging
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import platformdirs

from lookwho.core.errors import BadInput, Failure
from lookwho.core.formats.text import writing
from lookwho.core.models.pretrained import TIMEOUT_S

HUB = "https://huggingface.co"
LICENCE = "Apache-2.0"
PUBLISHED, CONVERTED, TOKENIZER = "model.safetensors", "model.bin", "tokenizer.json"
FILES = ("config.json", "generation_config.json", TOKENIZER, PUBLISHED)
_TOKENIZER_SHA256 = "27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566"


class WhisperRelease(NamedTuple):
    revision: str
    megabytes: int
    sha256: tuple[str, ...]  # of each of `FILES`


RELEASES = {
    "tiny": WhisperRelease(
        "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        154,
        (
            "ffdccec4f3211f4c63310f2b7098f309fe70f3952cedc5e4d11e43f5b2379b98",
            "a5d5325911f16e74001a72fa13d6e208eee51548f994646de1f4b4cc8b35b512",
            _TOKENIZER_SHA256,
            "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
        ),
    ),
    "base": WhisperRelease(
        "e37978b90ca9030d5170a5c07aadb050351a65bb",
        293,
        (
            "a153c53883a6799b6f056b4a8d1a515c9926d03994682ba88a7616618d7da0c1",
            "444b3f636d2fff89dd9ecf549e2a085b61f7ff0fa0246d4628bac6a3b8cc9ba4",
            _TOKENIZER_SHA256,
            "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
        ),
    ),
    "small": WhisperRelease(
        "973afd24965f72e36ca33b3055d56a652f456b4d",
        969,
        (
            "e6a2b489da1b5aed65a8eb8d1e7466fa867ad5643a8bc138ba708bd56b2875c4",
            "71565b8ef50d0bf7a1193ed4bbed195b94e70c18894d81bba2f1233dcec3ab53",
            _TOKENIZER_SHA256,
            "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
        ),
    ),
}


def require_recogniser() -> None:
    if not all(map(importlib.util.find_spec, ("faster_whisper", "safetensors"))):
        raise BadInput(
            "transcribing needs the speech recogniser: in lookwho's folder, pip install '.[transcribe]'"
        )


def url_of(model: str) -> str:
    return f"{HUB}/openai/whisper-{model}/resolve/{RELEASES[model].revision}"


def find_weights(model: str, models_dir: str | None) -> Path | None:
    """The folder that holds a model, published or converted. `model` is a size, or itself a folder."""
    if model not in RELEASES:
        places = [Path(model)]
    else:
        places = [Path(folder) / f"whisper-{model}" for folder in (models_dir, _cache() / "models") if folder]
    # Without its tokenizer in the folder, faster-whisper would go and fetch one.
    whole = (place for place in places if (place / TOKENIZER).is_file())
    return next(
        (place for place in whole if any((place / n).is_file() for n in (CONVERTED, PUBLISHED))), None
    )


def ensure_weights(model: str, models_dir: str | None) -> Path:
    """The model's folder, ready to load. What is nowhere to be found is downloaded into the cache."""
    require_recogniser()
    if (folder := find_weights(model, models_dir)) is None:
        if model not in RELEASES:
            raise BadInput(
                f"the speech model {model} is not one of {', '.join(RELEASES)}, "
                f"nor a folder with {TOKENIZER} and either {PUBLISHED} or {CONVERTED}"
            )
        return download_weights(model, None)
    if (folder / CONVERTED).is_file():
        return folder
    stat = (folder / PUBLISHED).stat()
    key = hashlib.sha256(ascii((folder.resolve(), stat.st_size, stat.st_mtime_ns)).encode()).hexdigest()[:16]
    if not (target := _cache() / "derived" / f"whisper-{key}").is_dir():
        with _scratch(target) as scratch:
            _convert(folder, Path(scratch), target)
    return target


def download_weights(model: str, models_dir: str | None) -> Path:
    """Only the converted model is kept, at a quarter of the size. It appears once it is whole."""
    import pooch

    require_recogniser()
    pooch.get_logger().setLevel(logging.WARNING)
    target = Path(models_dir or _cache() / "models") / f"whisper-{model}"
    print(f"Downloading Whisper {model} ({RELEASES[model].megabytes} MB, {LICENCE})", file=sys.stderr)
    with _scratch(target) as scratch:
        for file, sha256 in zip(FILES, RELEASES[model].sha256, strict=True):
            shown = file == PUBLISHED and sys.stderr.isatty()
            fetch = pooch.HTTPDownloader(progressbar=shown, chunk_size=1 << 20, timeout=TIMEOUT_S)
            try:
                pooch.retrieve(f"{url_of(model)}/{file}", sha256, file, scratch, downloader=fetch)
            except (OSError, ValueError) as error:
                raise Failure(
                    f"cannot download Whisper {model} ({_cause(error)}). "
                    f"Fetch {', '.join(FILES)} from {url_of(model)}/ into the folder {target} ."
                ) from error
        _convert(Path(scratch), Path(scratch), target)
    return target


def _cause(error: OSError | ValueError) -> str:
    if not isinstance(error, OSError):  # which the errors of `requests` are too
        return "what came has the wrong SHA-256"
    reply = getattr(error, "response", None)
    return f"HTTP {reply.status_code}" if reply is not None else error.strerror or "no connection"


def _scratch(target: Path) -> "tempfile.TemporaryDirectory[str]":
    target.parent.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-")


def _convert(source: Path, scratch: Path, target: Path) -> None:
    from lookwho.words.conversion import convert

    (made := scratch / "converted").mkdir()
    try:
        with writing(target):
            convert(source, made)
    except (Failure, OSError, MemoryError):
        raise
    except Exception as error:  # the libraries that read these files raise plain ones
        raise BadInput(f"{source} holds no Whisper model that can be read: {error}") from error
    try:
        made.rename(target)
    except OSError:  # the folder is there: another process was quicker, or it is half filled
        if not all((target / file.name).exists() for file in made.iterdir()):
            shutil.copytree(made, target, dirs_exist_ok=True)


def _cache() -> Path:
    return platformdirs.user_cache_path("lookwho")
