"""Stops dependencies from calling other hosts or taking the program's signals. Import it before them."""

import os
import secrets
import site
from pathlib import Path

_OWN_HOME = "LOOKWHO_OWN_HOME"

os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    RAY_DISABLE_FAILURE_SIGNAL_HANDLER="1",  # or SIGTERM dumps a stack, and aborts the program 3 s later
    RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",  # or Ray packs up the working folder, galleries included
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # or Ray aims a socket at a public server to find its address
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:9/",
)

# Ray's workers inherit the private home below, but caches and sound servers need the user's own.
if _OWN_HOME in os.environ:
    os.environ["HOME"] = os.environ.pop(_OWN_HOME)


def private_home(folder: Path) -> dict[str, str]:
    """The environment in which to start Ray: without this file it queries cloud metadata addresses."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    return {"HOME": str(folder), _OWN_HOME: str(Path.home()), "PYTHONUSERBASE": site.getuserbase()}


def private_token() -> dict[str, str]:
    """The environment that keeps the machine's other users off Ray's loopback ports."""
    return {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
