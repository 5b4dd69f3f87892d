"""The pretrained models: where they come from and where they are kept."""

from collections.abc import Callable
from pathlib import Path

import platformdirs

from lookwho.core.setup import Setup

FILES = {
    "yunet": "face_detection_yunet_2023mar.onnx",
    "sface": "face_recognition_sface_2021dec_int8bq.onnx",
    "campplus": "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    "silero": "silero_vad.onnx",
    "lrasd": "finetuning_TalkSet.model",
    "landmarker": "face_landmarker.task",
}


def model_path(name: str, setup: Setup) -> Path:
    return Path(setup.models_dir or platformdirs.user_cache_dir("lookwho")) / FILES[name]


def derived_path(name: str, recipe: str, setup: Setup, build: Callable[[Path], bytes]) -> Path:
    """A file made from a model, such as a rewritten graph, built once per `recipe`."""
    path = platformdirs.user_cache_path("lookwho", ensure_exists=True) / f"{name}-{recipe}"
    if not path.exists():
        path.write_bytes(build(model_path(name, setup)))
    return path
