"""One place in the graph, and the actor that fills it for now."""

import contextlib
import time
from collections import deque
from typing import Any

import psutil
import ray
from msgspec.structs import replace

from lookwho.actors.actor import Actor
from lookwho.actors.cluster import on_node, own_node
from lookwho.actors.links import MAX_CALLS_IN_FLIGHT
from lookwho.actors.model_transfer import ModelTransfer
from lookwho.actors.protocol import ActorReport, Health, Plan
from lookwho.core.errors import Failure
from lookwho.core.messages.codec import encode

START_PATIENCE_S = 120.0
LOSSLESS_PATIENCE_S = 120.0

_OPTIONS: dict[str, Any] = {"num_cpus": 0, "concurrency_groups": {"reports": 1}}
_RemoteActor: Any = ray.remote(**_OPTIONS)(Actor)


class SupervisedActor:
    def __init__(self, name: str, plan: Plan) -> None:
        self.name, self.plan = name, plan
        self.health = Health()
        self.handle: Any = None
        self.asked: Any = None  # the report under way
        self.node = ""
        self._before = Health()  # the counts of the actors that it has had
        self._restarted_s: deque[float] = deque()
        self._alive_s = 0.0
        self._process: psutil.Process | None = None

    def start(self, node: str, transfer: ModelTransfer | None) -> None:
        self.node = node
        self.handle = _RemoteActor.options(
            scheduling_strategy=on_node(node),
            max_pending_calls=-1 if self.plan.lossless else MAX_CALLS_IN_FLIGHT,
        ).remote(encode(self.plan), transfer)
        self._alive_s = time.monotonic()
        self.ask(0)

    def ask(self, read_tick: int) -> None:
        self.asked = self.handle.report.remote(read_tick)

    def note(self, report: ActorReport) -> None:
        now, before = report.health, self._before
        self.health = replace(
            now, dropped=before.dropped + now.dropped, shed=before.shed + now.shed, restarts=before.restarts
        )
        if now.ready:
            self._alive_s = time.monotonic() - report.busy_s
        if report.memory is not None:
            self.plan = replace(self.plan, memory=report.memory)
        if self._process is None and self.node == own_node():
            with contextlib.suppress(psutil.Error):
                self._process = psutil.Process(now.pid)

    def excuse(self, seconds: float) -> None:
        """For time in which the driver itself stood still."""
        self._alive_s += seconds

    def hangs(self) -> bool:
        if not self.health.ready:
            patience_s = START_PATIENCE_S
        elif self.plan.lossless:
            patience_s = LOSSLESS_PATIENCE_S
        else:  # events go on without any actor but fusion, so the others can be given longer
            hang_s = self.plan.setup.settings.live.hang_s
            patience_s = hang_s if self.plan.role == "fusion" else 2 * hang_s + self.plan.slack_s
        return time.monotonic() - self._alive_s > patience_s

    def retire(self, cause: str) -> None:
        """Ends the actor to make way for another, or raises if it may have no more."""
        self.kill()
        now = time.monotonic()
        while self._restarted_s and self._restarted_s[0] < now - 60:
            self._restarted_s.popleft()
        stuck_at_start = not self.health.ready and self.hangs()
        if self.plan.lossless or stuck_at_start:
            raise Failure(f"the {self.name} actor {cause}")
        if len(self._restarted_s) >= self.plan.setup.settings.live.restarts_per_minute:
            raise Failure(f"the {self.name} actor {cause}, after {self.health.restarts} restarts")
        self._restarted_s.append(now)
        counts = self.health
        self.health = self._before = Health(
            dropped=counts.dropped, shed=counts.shed, restarts=counts.restarts + 1
        )
        self.plan = replace(self.plan, again=self.plan.again or counts.ready)

    def kill(self) -> None:
        if self._process is not None:  # Ray asks first, and a hung actor would hold its device meanwhile
            with contextlib.suppress(psutil.Error):
                self._process.kill()
            self._process = None
        if self.handle is not None:
            ray.kill(self.handle)

    def runs_here(self) -> bool:
        with contextlib.suppress(psutil.Error):
            return self._process is not None and self._process.status() != psutil.STATUS_ZOMBIE
        return False

    def abandon(self) -> None:
        """Lets go of an actor that Ray can no longer be asked about."""
        self.handle = self.asked = None
        self.kill()
