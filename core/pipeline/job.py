"""One recording's work, and how to tell whether anything that decides its results has changed."""

import functools
import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from lookwho.configs.rig import Rig
from lookwho.core.errors import Failure
from lookwho.core.formats.paths import BAG_INDEX, is_bag
from lookwho.core.messages.base import Record
from lookwho.core.messages.codec import encode
from lookwho.core.messages.setup import Setup
from lookwho.core.models.pretrained import model_hashes

SAMPLE_BYTES = 1 << 16
_CORE = Path(__file__).parents[1]


class Job(Record, frozen=True):
    source: str
    name: str  # of its folder of results
    audio: str | None = None
    video: bool = False  # also write the annotated copy
    report: bool = False  # also write the page
    rig: Rig | None = None  # in place of the run's
    offset_s: float | None = None  # in place of the rig's `delay_s`
    labels: tuple[str, ...] = ()
    problem: str | None = None  # why its row of a list cannot be used
    fingerprint: str = ""
    copies: dict[str, str] = {}  # where a worker keeps the files that its node lacked  # noqa: RUF012
    parts: tuple[str, ...] = ()  # the files in a source that is a folder, as a ROS 2 bag is

    @property
    def files(self) -> list[str]:
        own = [str(Path(self.source, part)) for part in self.parts] or [self.source]
        return [*own, self.audio] if self.audio else own

    def path_of(self, file: str) -> Path:
        return Path(self.copies.get(file, file))

    def told(self, text: str) -> str:
        """A message, with the files called as the user knows them."""
        for file, copy in self.copies.items():
            text = text.replace(copy, file)
        return text

    def fitted(self, setup: Setup) -> Setup:
        rig = self.rig or setup.rig
        if self.offset_s is not None:
            rig = replace(rig, microphones=replace(rig.microphones, delay_s=self.offset_s))
        return replace(setup, rig=rig)


def failure_of(job: Job, work: Callable[[], object]) -> str | None:
    """Does the work. If it fails, for whatever reason, gives one line that names the recording."""
    try:
        work()
    except Failure as error:
        text = job.told(str(error))
    except OSError as error:
        text = job.told(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        text = job.told(f"failed with {error!r}")
    else:
        return None
    return text if job.source in text else f"{job.source}: {text}"


def sample(path: Path) -> str:
    """Tells recordings apart by their size and both ends, as a data set is too large to read twice."""
    path = path / BAG_INDEX if path.is_dir() and is_bag(path) else path
    size = path.stat().st_size
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        ends = [os.pread(file.fileno(), SAMPLE_BYTES, at) for at in (0, max(size - SAMPLE_BYTES, 0))]
    return _digest(str(size).encode(), *ends)


def stamp(path: Path) -> str:
    """Changes whenever the file does. Empty for a file that cannot be read."""
    try:
        return f"{sample(path)}-{path.stat().st_mtime_ns}"
    except OSError:
        return ""


def fingerprinted(jobs: Sequence[Job], setup: Setup) -> list[Job]:
    """Each with a digest of its files and rig, the gallery, settings and models, and lookwho itself."""
    plugins = [stamp(Path(one.rpartition(":")[0])) for one in setup.settings.plugins.chosen().values()]
    shared = _digest(encode([replace(setup, models_dir=None), model_hashes(setup), plugins]), _own_code())

    def fingerprint(job: Job) -> str:
        files = [(file, stamp(Path(file))) for file in job.files]
        return _digest(ascii([shared, job.name, job.rig, job.offset_s, files]).encode())

    return [replace(job, fingerprint=fingerprint(job)) for job in jobs]


@functools.cache
def _own_code() -> bytes:
    """The version's number stays the same in a checkout that is being worked on."""
    folders = [_CORE, _CORE.parent / "papers", _CORE.parent / "hardware/media"]
    files = [path for folder in folders for kind in ("*.py", "*.npz") for path in folder.rglob(kind)]
    return _digest(*(path.read_bytes() for path in sorted(files))).encode()


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:32]
