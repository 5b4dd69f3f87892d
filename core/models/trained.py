"""What the project fits itself, kept as plain arrays: one file per part in a `fits/` folder."""

from importlib import resources
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from lookwho.core.errors import BadInput
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.setup import Setup
from lookwho.core.pipeline.papers import PACKAGES

Fit = dict[str, Floats]


def fit_of(part: str, setup: Setup) -> Fit:
    """A part's arrays: the user's, which are named `part.array`, or else the shipped ones."""
    prefix = f"{part}."
    own = {
        name.removeprefix(prefix): array for name, array in setup.trained.items() if name.startswith(prefix)
    }
    return own or _shipped(part)


def read_trained(path: Path) -> Fit:
    """A user's file. Each of its parts must have the arrays that this version's stages ask for."""
    arrays = read_fit(path)
    for part in {name.partition(".")[0] for name in arrays}:
        own = {name: array for name, array in arrays.items() if name.partition(".")[0] == part}
        shipped = {f"{part}.{name}": array for name, array in _shipped(part).items()}
        if own.keys() != shipped.keys() or not all(_suits(name, own[name], shipped[name]) for name in own):
            raise BadInput(
                f"{path} was not written by `lookwho train`, or by another version of it: "
                "train again, into a new file"
            )
    return arrays


def _suits(name: str, own: Floats, shipped: Floats) -> bool:
    free = int(name == "background.mixture")  # the data decides how many components it has
    return own.shape[free:] == shipped.shape[free:] and own.dtype.kind == "f" and bool(np.isfinite(own).all())


def _shipped(part: str) -> Fit:
    """Empty for a name that is no part's."""
    folders = (resources.files(package) / "fits" for package in ("lookwho.core", *PACKAGES))
    for file in (file for folder in folders for file in folder.iterdir()):
        if file.name == f"{part}.npz":
            with resources.as_file(file) as path:
                return {name.removeprefix(f"{part}."): array for name, array in read_fit(path).items()}
    return {}


def read_fit(path: Path) -> Fit:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except (ValueError, TypeError, EOFError, BadZipFile) as error:
        raise BadInput(f"{path} was not written by `lookwho train`") from error
