"""Starts the actors, tells them of each other, grows the pool of trackers and replaces what dies or hangs."""

import contextlib
import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import psutil
import ray
from msgspec.structs import replace
from ray.exceptions import PendingCallsLimitExceeded, RayError

from lookwho.actors import cluster
from lookwho.actors.model_transfer import ModelTransfer
from lookwho.actors.pool import tracker_limit, trackers_wanted
from lookwho.actors.protocol import DRIVER, ActorReport, PackedSource, Plan
from lookwho.actors.supervised import SupervisedActor
from lookwho.core.errors import BadInput, Failure
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import TICK_S, block_at
from lookwho.core.messages.codec import decode, encode
from lookwho.core.messages.inputs import Poses, Sound
from lookwho.core.messages.setup import Setup
from lookwho.core.pipeline import machine
from lookwho.hardware.devices.source import Source, Sources

log = logging.getLogger(__name__)

HEAD_START_S = 0.1  # for every actor to hear of the start
STALL_S = 1.0
CLOSE_S = 1.0
HEAD_CLOSE_S, RECORDING_CLOSE_S = 5.0, 30.0  # at most
REMOTE_ROLES = ("finder", "tracker")  # they hold no device and read no shared clock


class Supervisor:
    def __init__(
        self,
        session: cluster.RaySession,
        setup: Setup,
        sources: Sources,
        watch: Sequence[type[Message]],
        *,
        lossless: bool,
        record: Path | None = None,
    ) -> None:
        self.actors: dict[str, SupervisedActor] = {}
        self.origin_s: float | None = None  # `time.monotonic()` at the run's time zero
        self.standing: dict[str, Message] = {}  # by actor, what each of its successors is told first
        self._session = session
        self._setup, self._lossless, self._record = setup, lossless, record
        devices = {"microphone": sources.sound, "camera": sources.picture, "head": sources.head}
        self._devices: dict[str, Source] = {name: one for name, one in devices.items() if one is not None}
        self._taps: defaultdict[str, tuple[str, ...]] = defaultdict(tuple)
        listeners = [(DRIVER, watch), *((name, one.hears) for name, one in self._devices.items())]
        for name, kinds in [*listeners, ("camera", (Sound, Poses) if record else ())]:
            for kind in kinds:
                self._taps[kind.__name__] += (name,)
        self._transfer: ModelTransfer | None = None
        self._polled_s = time.monotonic()
        if others := cluster.other_nodes().values():
            cores, free_bytes = (sum(node.get(name, 0) for node in others) for name in ("CPU", "memory"))
        else:
            cores, free_bytes = machine.cores(), psutil.virtual_memory().available
        self._limit = tracker_limit(setup.settings.live, int(cores), free_bytes)

    def start(self) -> None:
        for _ in range(self._limit if self._lossless else 1):  # first, as they take longest to load
            self._add_tracker()
        for role in dict.fromkeys(["camera", "voice", "localiser", "finder", "fusion", *self._devices]):
            self._add(role, role)

    def poll(self, read_tick: int) -> list[tuple[str, ActorReport]]:
        """Waits a moment for a report, and does what is due. Raises when the run cannot go on."""
        self._session.check()
        asked = {actor.asked: actor for actor in self.actors.values()}
        answered, _ = ray.wait(list(asked), timeout=TICK_S)
        reports = [(asked[one].name, self._read(asked[one], read_tick)) for one in answered]
        stalled_s, self._polled_s = time.monotonic() - self._polled_s, time.monotonic()
        for actor in self.actors.values():
            if stalled_s > STALL_S:
                actor.excuse(stalled_s)
            elif actor.hangs():
                self._replace(actor, "hung")
        if not self._lossless:
            self._grow()
        return reports

    def move_to_new_node(self) -> None:
        """After the private node was lost. Each actor has a successor, as if it had died."""
        self.shut_down()
        for actor in self.actors.values():
            actor.retire("lost its Ray node")
        self._session.restart()
        for actor in sorted(self.actors.values(), key=lambda actor: actor.name != "fusion"):
            self._place(actor)
        self._polled_s = time.monotonic()

    def ready(self) -> bool:
        return all(actor.health.ready for actor in self.actors.values())

    def begin(self) -> None:
        self.origin_s = time.monotonic() + HEAD_START_S
        self._introduce(0)

    def tell(self, name: str, *messages: Message) -> bool:
        actor = self.actors[name]
        with contextlib.suppress(PendingCallsLimitExceeded):
            if actor.health.ready and (handle := actor.handle) and not self._session.lost:
                handle.tell.remote(encode(messages))
                return True
        return False

    def shut_down(self) -> None:
        actors = [actor for actor in self.actors.values() if actor.handle is not None]
        if devices := [one for one in actors if one.plan.source and one.health.ready and one.runs_here()]:
            patience_s = HEAD_CLOSE_S if "head" in self._devices else CLOSE_S
            with contextlib.suppress(RayError):
                closing = [one.handle.stop.remote() for one in devices]
                ray.wait(
                    closing,
                    num_returns=len(closing),
                    timeout=RECORDING_CLOSE_S if self._record else patience_s,
                )
        reachable = self._session.probe()
        for actor in actors:
            (actor.kill if reachable else actor.abandon)()

    def _read(self, actor: SupervisedActor, read_tick: int) -> ActorReport:
        try:
            report = decode(ray.get(actor.asked), ActorReport)
        except RayError as error:
            log.debug("%s", error)
            self._replace(actor, "died")
            return ActorReport()
        was_ready = actor.health.ready
        actor.note(report)
        if report.fault and report.fault.exit_status is not None:
            raise (BadInput if report.fault.exit_status == BadInput.exit_status else Failure)(
                report.fault.text
            )
        if report.fault:
            self._replace(actor, report.fault.text)
            return report
        actor.ask(read_tick)
        if actor.health.ready and not was_ready and actor.name in self.standing:
            self.tell(actor.name, self.standing[actor.name])
        if self.origin_s is not None and actor.health.ready and not was_ready:
            self._introduce(block_at(time.monotonic() - self.origin_s + HEAD_START_S))
        return report

    def _introduce(self, first_tick: int) -> None:
        peers = {name: actor.handle for name, actor in self.actors.items() if actor.health.ready}
        for handle in peers.values():
            with contextlib.suppress(PendingCallsLimitExceeded):  # it hangs, and its successor will be told
                handle.connect.remote(self.origin_s, first_tick, peers)

    def _replace(self, actor: SupervisedActor, cause: str) -> None:
        self._session.check(probe=True)
        actor.retire(cause)
        log.warning("the %s actor %s: starting another", actor.name, cause)
        if self.origin_s is not None:
            self._introduce(0)  # everyone who is ready has begun already
        self._place(actor)

    def _grow(self) -> None:
        """One at a time, since a start takes a core for a second or two."""
        trackers = [actor for actor in self.actors.values() if actor.plan.role == "tracker"]
        wanted = trackers_wanted(self._setup.settings.live, self._limit, self.actors["camera"].health.faces)
        if len(trackers) < wanted and self.ready():
            self._session.check(probe=True)
            self._add_tracker()

    def _add_tracker(self) -> None:
        count = sum(actor.plan.role == "tracker" for actor in self.actors.values())
        self._add(f"tracker-{count + 1}", "tracker")

    def _add(self, name: str, role: str) -> None:
        source = PackedSource.of(self._devices[role]) if role in self._devices else None
        plan = Plan(role, self._setup, self._lossless, "head" in self._devices, dict(self._taps), source)
        if role == "camera" and self._record:
            plan = replace(plan, record=str(self._record.absolute()))
        actor = SupervisedActor(name, plan)
        self._place(actor)
        self.actors = {**self.actors, name: actor}  # a new table, since other threads read it

    def _place(self, actor: SupervisedActor) -> None:
        others = cluster.other_nodes() if actor.plan.role in REMOTE_ROLES else {}
        if not others:
            actor.start(cluster.own_node(), None)
            return

        def crowding(node: str) -> tuple[bool, float]:
            guests = sum(one.node == node for one in self.actors.values())
            return node == actor.node, guests / others[node]["CPU"]  # the node that it died on comes last

        self._transfer = self._transfer or ModelTransfer.pack(self._setup)
        actor.start(min(others, key=crowding), self._transfer)
