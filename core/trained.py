"""What the project fits itself, kept as plain arrays: one file per part in `core/fits/`."""

from importlib import resources
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from lookwho.core.arrays import Floats
from lookwho.core.errors import BadInput
from lookwho.core.setup import Setup

Fit = dict[str, Floats]


def fit_of(part: str, setup: Setup) -> Fit:
    """A part's arrays: the user's, which are named `part.array`, or else the shipped ones."""
    prefix = f"{part}."
    own = {
        name.removeprefix(prefix): array for name, array in setup.trained.items() if name.startswith(prefix)
    }
    if own:
        return own
    with resources.as_file(resources.files("lookwho.core") / "fits" / f"{part}.npz") as path:
        return {name.removeprefix(prefix): array for name, array in read_fit(path).items()}


def read_fit(path: Path) -> Fit:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except (ValueError, TypeError, EOFError, BadZipFile) as error:
        raise BadInput(f"{path} was not written by `lookwho train`") from error
