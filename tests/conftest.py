"""Fixtures for all tests. What a test lacks makes it skip, except in CI, where it fails."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

from lookwho.core.pipeline.machine import ONE_THREAD

os.environ.update(ONE_THREAD | os.environ)

# A shell ignores Ctrl-C in its background jobs, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED = Path(__file__).resolve().parents[2] / "shared"


def require(condition, reason):
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keeps tests away from the user's own gallery and model cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("LOOKWHO_MODELS", raising=False)
        yield


@pytest.fixture(scope="session")
def shared():
    require(SHARED.is_dir(), "needs the reference data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def data(shared):
    return shared / "data"


@pytest.fixture(scope="session")
def models(shared):
    return shared / "models"


@pytest.fixture(scope="session")
def setup(models):
    from lookwho.core.messages.setup import Setup

    return Setup(models_dir=str(models))


@pytest.fixture(scope="session")
def program():
    """`program("strace")` is that program's path."""

    def find(name):
        require(shutil.which(name), f"needs the program {name}")
        return shutil.which(name)

    return find


@pytest.fixture(scope="session")
def root():
    require(os.geteuid() == 0, "needs root")


@pytest.fixture(scope="session")
def lookwho():
    """Runs the command line in a process of its own."""

    def run(*args, status=0, **options):
        command = [sys.executable, "-m", "lookwho", *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def loopback_only(root, program):
    """The start of a command that runs in a network namespace with loopback alone."""
    program("ip")
    return [program("unshare"), "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


class Disk(NamedTuple):
    path: Path

    def fill(self, spare_bytes=0):
        (self.path / "filler").unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # others may be writing too
            (self.path / "filler").write_bytes(bytes(shutil.disk_usage(self.path).free - spare_bytes))


@pytest.fixture
def small_disk(root, program):
    """A file system of 8 MB, at a path short enough for sockets."""
    with tempfile.TemporaryDirectory() as folder:
        mounted = subprocess.run([program("mount"), "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder])
        require(not mounted.returncode, "needs the right to mount")
        yield Disk(Path(folder))
        subprocess.run([program("umount"), "--lazy", folder], check=True)
