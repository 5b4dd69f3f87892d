"""Starts Ray privately, or joins a cluster. Everything that uses Ray goes through here."""

import contextlib
import logging
import socket
import threading
from collections.abc import Iterator
from typing import Any, Self
from unittest.mock import patch

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from lookwho.actors.node import private_node
from lookwho.core.errors import BadInput, Failure
from lookwho.core.pipeline.machine import cores

PROBE_PERIOD_S = 0.5
ANSWER_S = 5.0  # a server that takes longer to accept a connection counts as gone


class RayLost(Failure):
    """A server that the session needs has gone."""


class RaySession:
    """Ray for the length of a `with` block. A session that the caller already has is used and left running.

    It watches the cluster's control store and this machine's raylet. Ray itself would miss them only after
    minutes, in which its calls block, and then end the whole program.
    """

    def __init__(self, address: str | None = None) -> None:
        self._address = address
        self._stack = contextlib.ExitStack()
        self._servers: list[tuple[str, int]] = []
        self.private = False  # whether it runs on a node of its own, which it can start again
        self.lost = False

    def __enter__(self) -> Self:
        self.private = self._address is None and not ray.is_initialized()
        with contextlib.ExitStack() as stack:
            if not ray.is_initialized():
                stack.enter_context(_connected(self._address))
            node: Any = ray._private.worker.global_worker.node
            self._servers = [_host_and_port(node.gcs_address), (node.node_ip_address, node.node_manager_port)]
            self.lost, left = False, threading.Event()
            watcher = threading.Thread(target=self._watch, args=(left,), daemon=True)
            watcher.start()
            stack.callback(watcher.join)
            stack.callback(left.set)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def restart(self) -> None:
        """On a new private node."""
        self.__exit__()
        self.__enter__()

    def probe(self) -> bool:
        """Whether the servers are there at this moment. Ask before a call that would wait for them."""
        try:
            for server in [] if self.lost else self._servers:
                socket.create_connection(server, timeout=ANSWER_S).close()
        except OSError:
            self.lost = True
        return not self.lost

    def check(self, *, probe: bool = False) -> None:
        if self.lost or (probe and not self.probe()):
            where = f"the Ray cluster at {self._address}" if self._address else "the Ray node"
            raise RayLost(f"{where} has stopped, or can no longer be reached")

    def _watch(self, left: threading.Event) -> None:
        while not left.wait(PROBE_PERIOD_S) and self.probe():
            pass


@contextlib.contextmanager
def _connected(address: str | None) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if address is None:
            address = stack.enter_context(private_node(cores()))
        else:
            _check_reachable(address)
        # Ray prints each actor's death on standard output, whatever its settings, and events go there.
        stack.enter_context(patch("ray._private.worker.print_to_stdstream", _log_quietly))
        # It would also take the program's own handler of SIGTERM away.
        stack.enter_context(patch("ray._private.utils.set_sigterm_handler"))
        stack.callback(ray.shutdown)
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except ray.exceptions.AuthenticationError as error:
            raise BadInput(
                f"the Ray cluster at {address} wants its token: set RAY_AUTH_MODE and RAY_AUTH_TOKEN_PATH"
            ) from error
        except (ConnectionError, RuntimeError) as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise Failure(
                f"cannot join Ray at {address} (has `ray start` been run on this machine too?): {cause}"
            ) from error
        yield


def own_node() -> str:
    return str(ray.get_runtime_context().get_node_id())


def other_nodes() -> dict[str, dict[str, float]]:
    """The resources of each living node, other than the driver's, that offers cores."""
    nodes: list[dict[str, Any]] = ray.nodes()  # type: ignore[no-untyped-call]
    return {
        node["NodeID"]: node["Resources"]
        for node in nodes
        if node["Alive"] and node["NodeID"] != own_node() and node["Resources"].get("CPU")
    }


def on_node(node: str) -> NodeAffinitySchedulingStrategy:
    return NodeAffinitySchedulingStrategy(node, soft=False)


def _log_quietly(data: dict[str, Any], ignore_prefix: bool) -> None:
    logging.getLogger(__name__).debug("%s", data["lines"])


def _host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def _check_reachable(address: str) -> None:
    """Ray itself would try a wrong address for minutes."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise BadInput(f"--address takes the HOST:PORT that `ray start --head` printed, not {address!r}")
    try:
        socket.create_connection(_host_and_port(address), timeout=ANSWER_S).close()
    except OSError as error:
        raise BadInput(f"no Ray cluster answers at {address}: {error.strerror or error}") from error
