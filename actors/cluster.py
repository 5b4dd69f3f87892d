"""Starts Ray privately, or joins a cluster. Everything that uses Ray goes through here."""

import contextlib
import logging
import socket
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from lookwho.actors.node import private_node
from lookwho.core.errors import BadInput, Failure
from lookwho.core.pipeline.machine import cores


@contextlib.contextmanager
def ray_session(address: str | None = None) -> Iterator[None]:
    """Ray for the length of the block. A session that the caller already has is used and left running."""
    if ray.is_initialized():
        yield
        return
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


def _check_reachable(address: str) -> None:
    """Ray itself would try a wrong address for minutes."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise BadInput(f"--address takes the HOST:PORT that `ray start --head` printed, not {address!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except OSError as error:
        raise BadInput(f"no Ray cluster answers at {address}: {error.strerror or error}") from error
