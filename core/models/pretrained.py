"""The pretrained models: where they come from and where they are kept."""

import hashlib
import logging
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import platformdirs

from lookwho.configs.settings import Settings
from lookwho.core.errors import Failure
from lookwho.core.formats.text import replacing
from lookwho.core.messages.setup import Setup

TIMEOUT_S = 20
_HUB = "https://huggingface.co"
_GITHUB = "https://raw.githubusercontent.com"


class Model(NamedTuple):
    file: str
    licence: str
    folder_url: str
    sha256: str
    published_as: str | None = None  # where the publisher's name for the file says nothing

    @property
    def url(self) -> str:
        return f"{self.folder_url}/{self.published_as or self.file}"


MODELS = {
    "yunet": Model(
        "face_detection_yunet_2023mar.onnx",
        "MIT",
        f"{_HUB}/opencv/face_detection_yunet/resolve/main",
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    ),
    "sface": Model(
        "face_recognition_sface_2021dec_int8bq.onnx",
        "Apache-2.0",
        f"{_HUB}/opencv/face_recognition_sface/resolve/main",
        "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    ),
    "campplus": Model(
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        "Apache-2.0",
        f"{_HUB}/csukuangfj/speaker-embedding-models/resolve/0743f301363dec56491a490f6d6cbc9d67f9a3bf",
        "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    ),
    "silero": Model(
        "silero_vad.onnx",
        "MIT",
        f"{_GITHUB}/snakers4/silero-vad/806dcba3f0b5d95282d0889a074954a2f8c6397b/src/silero_vad/data",
        "1a153a22f4509e292a94e67d6f9b85e8deb25b4988682b7e174c65279d8788e3",
    ),
    "segmentation": Model(
        "pyannote-segmentation-3.0.onnx",
        "MIT",
        f"{_HUB}/onnx-community/pyannote-segmentation-3.0/resolve/733a93b6473d019a773298e08cefa686894b1854/onnx",
        "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
        "model.onnx",
    ),
    "lrasd": Model(
        "finetuning_TalkSet.model",
        "MIT",
        f"{_GITHUB}/Junhua-Liao/LR-ASD/1b6dcd2d8fc2895683de6508ec6294ec47d388ca/weight",
        "6b4ef53694e874e96cf630198dc479c78aebb3993bbf166aee3d926dfe7d9342",
    ),
    "landmarker": Model(
        "face_landmarker.task",
        "Apache-2.0",
        "https://storage.googleapis.com/mediapipe-models/face_landmarker/face_landmarker/float16/1",
        "64184e229b263107bc2b804c6625db1341ff2bb731874b0bcc2fe6544e0bc9ff",
    ),
}


class MissingModels(Failure):
    """Says where to get the models and where to put them."""

    def __init__(self, message: str, exit_status: int = 1) -> None:
        super().__init__(message)
        self.exit_status = exit_status

    def line(self, argv: Sequence[str]) -> str:
        """The message, and the same command with the engine that needs no models."""
        if argv[:1] == ["models"] or argv[-2:] == ["--engine", "classic"]:
            return str(self)
        return f"{self} Or go without them: {shlex.join(['lookwho', *argv, '--engine', 'classic'])}"


def needed_models(settings: Settings) -> list[str]:
    engine = ["yunet", "sface", "campplus", "silero", "segmentation"] if settings.engine == "neural" else []
    return engine + {"lrasd": ["lrasd"], "hmm": ["landmarker"], "beta-binomial": []}[settings.lip_reader]


def models_folder(setup: Setup) -> Path:
    return Path(setup.models_dir) if setup.models_dir else _cache() / "models"


def absent_models(names: Iterable[str], setup: Setup) -> list[str]:
    return [name for name in names if not (models_folder(setup) / MODELS[name].file).is_file()]


def models_at_hand(setup: Setup) -> bool:
    """Whether these settings can run without a download."""
    return not absent_models(needed_models(setup.settings), setup)


def ensure_models(setup: Setup, names: Iterable[str] | None = None) -> None:
    """Downloads what the settings need and the cache lacks. A user's own folder is taken as it is."""
    absent = absent_models(needed_models(setup.settings) if names is None else names, setup)
    if absent and setup.models_dir:
        raise _missing(absent, setup)
    download_models(absent, setup)


def download_models(names: Sequence[str], setup: Setup) -> None:
    """Each file appears only once it is whole and has its publisher's hash."""
    if not names:
        return
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    for index, name in enumerate(names):
        model = MODELS[name]
        print(f"Downloading {model.file} ({model.licence})", file=sys.stderr)
        fetch = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=1 << 16, timeout=TIMEOUT_S)
        try:
            pooch.retrieve(model.url, model.sha256, model.file, models_folder(setup), downloader=fetch)
        except OSError as error:  # which the errors of `requests` are too
            reply = getattr(error, "response", None)
            cause = f"HTTP {reply.status_code}" if reply is not None else error.strerror or "no connection"
            raise _missing(names[index:], setup, cause) from error
        except ValueError as error:
            raise _missing(names[index:], setup, "what came has the wrong SHA-256") from error


def model_path(name: str, setup: Setup) -> Path:
    """Where a model is. It never downloads: see `ensure_models`."""
    if absent_models([name], setup):
        raise _missing([name], setup)
    return models_folder(setup) / MODELS[name].file


def model_hash(name: str, setup: Setup) -> str:
    """The SHA-256 of the file in use, worked out again only when the file changes."""
    path = model_path(name, setup).resolve()
    stat = path.stat()
    identity = ascii((str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    memo = _cache() / "hashes" / _sha256(identity.encode())
    return _made_once(memo, lambda: _sha256(path.read_bytes()).encode()).read_text()


def model_hashes(setup: Setup) -> dict[str, str]:
    return {MODELS[name].file: model_hash(name, setup) for name in needed_models(setup.settings)}


def derived_path(name: str, recipe: str, setup: Setup, build: Callable[[Path], bytes]) -> Path:
    """A file made from a model, such as a rewritten graph, built once per source file and `recipe`."""
    path = _cache() / "derived" / f"{name}-{model_hash(name, setup)[:16]}-{recipe}"
    return _made_once(path, lambda: build(model_path(name, setup)))


def _made_once(path: Path, make: Callable[[], bytes]) -> Path:
    # Processes that race each write a whole file of their own. A power cut can leave an empty one.
    if not path.exists() or not path.stat().st_size:
        with replacing(path) as partial:
            partial.write_bytes(make())
    return path


def _missing(names: Sequence[str], setup: Setup, cause: str | None = None) -> MissingModels:
    files = ", ".join(MODELS[name].file for name in names)
    problem = f"cannot download {MODELS[names[0]].file} ({cause})" if cause else f"models missing: {files}"
    models = [MODELS[name] for name in names]
    urls = " ".join(f"{one.url} (as {one.file})" if one.published_as else one.url for one in models)
    return MissingModels(
        f"{problem}. Fetch {urls} into the folder {models_folder(setup)} .", 1 if cause else 2
    )


def _cache() -> Path:
    return platformdirs.user_cache_path("lookwho")


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
