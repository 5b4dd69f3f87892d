"""Carries the models to nodes that share no folder with the driver."""

import hashlib
from typing import Any, NamedTuple

import platformdirs
import ray
from msgspec.structs import replace

from lookwho.core.formats.text import replacing
from lookwho.core.messages.setup import Setup
from lookwho.core.models.pretrained import model_hashes, models_folder


class ModelTransfer(NamedTuple):
    key: str  # names this set of files, so that a node fetches it once
    files: dict[str, Any]  # by file name, a reference to its bytes in Ray's store

    @classmethod
    def pack(cls, setup: Setup) -> "ModelTransfer":
        hashes = model_hashes(setup)
        key = hashlib.sha256(repr(sorted(hashes.items())).encode()).hexdigest()[:16]
        return cls(key, {name: ray.put((models_folder(setup) / name).read_bytes()) for name in hashes})

    def unpack(self, setup: Setup) -> Setup:
        """The setup with its models in this node's cache."""
        folder = platformdirs.user_cache_path("lookwho") / "carried" / self.key
        for name, content in self.files.items():
            if not (folder / name).exists():
                with replacing(folder / name) as partial:
                    partial.write_bytes(ray.get(content))
        return replace(setup, models_dir=str(folder))
