"""Makes do in a bare container: no home folder, an ASCII locale, little memory."""

import io
import logging
import os
import re
import stat
import sys
import tempfile
from pathlib import Path

import platformdirs

# Native libraries each have an exception of their own, and only its text tells.
_NO_MEMORY = re.compile(
    "bad_alloc|(failed to|cannot|could not) allocate|insufficient memory|out of memory|failed to map segment",
    re.IGNORECASE,
)

log = logging.getLogger(__name__)


def ensure_folders() -> None:
    """Where the user has no home, or no cache can be made in it, a temporary folder stands in."""
    try:
        Path.home()
    except RuntimeError:
        os.environ["HOME"] = home = str(_temporary_home())
        if not os.environ.get("XDG_DATA_HOME"):
            log.warning("HOME is not set, so the default gallery is in the temporary folder %s", home)
    cache = platformdirs.user_cache_path("lookwho")
    existing = next(folder for folder in (cache, *cache.parents) if os.access(folder, os.F_OK))
    if existing != cache and not os.access(existing, os.W_OK):
        os.environ["XDG_CACHE_HOME"] = str(_temporary_home() / ".cache")


def restart_in_utf8() -> None:
    """In an ASCII locale Python garbles names in arguments and paths, unless it starts in its UTF-8 mode."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})


def print_any_text() -> None:
    """A letter that the terminal's encoding lacks becomes an escape."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))


def _temporary_home() -> Path:
    """The same in each run, so that models are fetched once, unless someone else has taken its name."""
    folder = Path(tempfile.gettempdir()) / f"lookwho-home-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    is_private = found.st_uid == os.getuid() and stat.filemode(found.st_mode) == "drwx------"
    return folder if is_private else Path(tempfile.mkdtemp(prefix="lookwho-home-"))
