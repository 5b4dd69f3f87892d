"""A Ray node of one's own, with only the two servers that actors and tasks need.

`ray.init` also starts an autoscaler, an API server, a log monitor and two agents: five Python processes
that lookwho never calls. No public option leaves them out, so this file leans on Ray's internals, which is
one reason why Ray is pinned to one release.
"""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil
from ray import _raylet
from ray._private import services
from ray._private.node import Node
from ray._private.parameter import RayParams

from lookwho.core import privacy
from lookwho.core.errors import Failure
from lookwho.core.pipeline.machine import ONE_THREAD

native: Any = _raylet  # its stubs list only a part of it

LOOPBACK = "127.0.0.1"
OBJECT_STORE_BYTES = 256 << 20  # reserved; only what is used takes memory

LEAST_ROOM_BYTES = 1 << 20
_CONFIG: dict[str, Any] = {
    "max_direct_call_object_size": 8 << 20,  # a tick's crops travel in the call, not through the store
    "enable_metrics_collection": False,
    "enable_timeline": False,
    "event_stats": False,
    "event_log_reporter_enabled": False,
    "task_events_report_interval_ms": 0,
    "debug_dump_period_milliseconds": 0,
    "memory_monitor_refresh_ms": 0,  # it would kill actors when other programs fill the machine
    "raylet_report_resources_period_milliseconds": 1000,
    "worker_niceness": 0,
}
_ENVIRONMENT = {
    "RAY_ROTATION_MAX_BYTES": str(1 << 20),
    "RAY_ROTATION_BACKUP_COUNT": "1",
    "MALLOC_ARENA_MAX": "2",  # glibc would keep a heap for each of Ray's many threads
    **ONE_THREAD,
}
# The raylet insists on two agents, and tells them of its end by closing their input.
_IDLE_AGENT = ["sh", "-c", "read _"]

# Asks Linux to kill the process with its parent (PR_SET_PDEATHSIG, SIGKILL), and becomes the server.
_SHARE_FATE = "import ctypes, os, sys; ctypes.CDLL(None).prctl(1, 9); os.execv(sys.argv[1], sys.argv[1:])"


def _start_server(command: list[str], **options: Any) -> subprocess.Popen[bytes]:
    """In place of Ray's way, which runs Python between fork and exec.

    That frees the other threads' objects in the child, and hangs on any that has threads, as PyAV's do.
    """
    options.pop("preexec_fn")
    return subprocess.Popen([sys.executable, "-I", "-S", "-c", _SHARE_FATE, *command], **options)


class _LeanNode(Node):
    def start_api_server(self, **_: Any) -> None:
        pass

    def start_raylet(self, *args: Any, **options: Any) -> None:
        for port in (
            native.METRICS_AGENT_PORT_NAME,
            native.METRICS_EXPORT_PORT_NAME,
            native.DASHBOARD_AGENT_LISTEN_PORT_NAME,
        ):
            native.persist_port(self._session_dir, self._node_id, port, -1)  # "not served"
        with patch.object(
            services, "_build_python_executable_command_memory_profileable", return_value=_IDLE_AGENT
        ):
            super().start_raylet(*args, **options)


@contextlib.contextmanager
def private_node(cpus: int, join: str | None = None) -> Iterator[str]:
    """Runs a node on loopback, and gives its address. No process or file of it outlasts this process.

    `join` is the address of another private node of this process, with which it forms a cluster.
    """
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        if shutil.disk_usage(folder).free < LEAST_ROOM_BYTES:  # Ray would wait a minute for its own files
            raise Failure(f"no space is left in {folder.parent}: make room, or set TMPDIR to another folder")
        if join is None:
            stack.callback(_reread_environment)
            stack.enter_context(_environment(privacy.private_token()))
            _reread_environment()
        unserved = stack.enter_context(socket.socket())  # the raylet wants a port for an agent: hold one
        unserved.bind((LOOPBACK, 0))
        params = RayParams(
            node_ip_address=LOOPBACK,
            num_cpus=cpus,
            num_gpus=0,
            object_store_memory=OBJECT_STORE_BYTES,
            no_monitor=True,
            include_log_monitor=False,  # type: ignore[arg-type]
            include_dashboard=False,
            runtime_env_agent_port=unserved.getsockname()[1],
            temp_dir=str(folder),
            raylet_socket_name=str(folder / "raylet"),  # a socket's path must be short
            plasma_store_socket_name=str(folder / "store"),
            gcs_address=join,
            _system_config=None if join else dict(_CONFIG),
        )
        # Linux kills Ray's servers when the thread that started them ends, so that thread is our own.
        parent = stack.enter_context(ThreadPoolExecutor(1, initializer=_block_stop_signals))
        with (
            _environment(_ENVIRONMENT | privacy.private_home(folder)),
            patch.object(services, "ConsolePopen", _start_server),
        ):
            node = parent.submit(_LeanNode, params, head=join is None, shutdown_at_exit=False).result()
        stack.callback(_stop, node)
        yield node.gcs_address


def _block_stop_signals() -> None:
    """A service manager signals every process at once. Ray's inherit this, and wait for the driver's stop."""
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})


def _reread_environment() -> None:
    native.Config.initialize("")
    native.AuthenticationTokenLoader.instance().reset_cache()


def _stop(node: Node) -> None:
    workers: list[psutil.Process] = []
    for (server,) in node.all_processes.values():
        with contextlib.suppress(psutil.Error):
            workers += psutil.Process(server.process.pid).children(recursive=True)
    node.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)
    for worker in workers:
        with contextlib.suppress(psutil.Error):
            worker.kill()


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """An owner-only folder. A shell removes it when our end of a pipe closes, so after `kill -9` too."""
    folder = tempfile.mkdtemp(prefix="lookwho-")
    # In the background, as Ray kills an actor's own children. Orphaned workers need a moment to stop writing.
    script = 'exec 3<&0; (read clean <&3 || sleep 3; rm -rf -- "$0") &'
    janitor = subprocess.Popen(
        ["sh", "-c", script, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield Path(folder)
    finally:
        janitor.communicate(b"\n")


@contextlib.contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)
