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
from lookwho.actors.model_transfer import Luggage
from lookwho.actors.pool import tracker_limit, trackers_wanted
from lookwho.actors.protocol import DRIVER, PackedSource, Plan, Report
from lookwho.actors.supervised import Member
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


class Crew:
    def __init__(
        self,
        setup: Setup,
        sources: Sources,
        watch: Sequence[type[Message]],
        *,
        lossless: bool,
        record: Path | None = None,
    ) -> None:
        self.members: dict[str, Member] = {}
        self.origin_s: float | None = None  # `time.monotonic()` at the run's time zero
        self.standing: dict[str, Message] = {}  # by actor, what each of its successors is told first
        self._setup, self._lossless, self._record = setup, lossless, record
        devices = {"microphone": sources.sound, "camera": sources.picture, "head": sources.head}
        self._devices: dict[str, Source] = {name: one for name, one in devices.items() if one is not None}
        self._taps: defaultdict[str, tuple[str, ...]] = defaultdict(tuple)
        listeners = [(DRIVER, watch), *((name, one.hears) for name, one in self._devices.items())]
        for name, kinds in [*listeners, ("camera", (Sound, Poses) if record else ())]:
            for kind in kinds:
                self._taps[kind.__name__] += (name,)
        self._luggage: Luggage | None = None
        self._polled_s = time.monotonic()
        if others := cluster.other_nodes().values():
            cores, free_bytes = (sum(node.get(name, 0) for node in others) for name in ("CPU", "memory"))
        else:
            cores, free_bytes = machine.cores(), psutil.virtual_memory().available
        self._limit = tracker_limit(setup.settings.live, int(cores), free_bytes)

    def hire(self) -> None:
        for _ in range(self._limit if self._lossless else 1):  # first, as they take longest to load
            self._add_tracker()
        for role in dict.fromkeys(["camera", "voice", "localiser", "finder", "fusion", *self._devices]):
            self._add(role, role)

    def poll(self, read_tick: int) -> list[tuple[str, Report]]:
        """Waits a moment for a report, and does what is due. Raises when the run cannot go on."""
        asked = {member.asked: member for member in self.members.values()}
        answered, _ = ray.wait(list(asked), timeout=TICK_S)
        reports = [(asked[one].name, self._read(asked[one], read_tick)) for one in answered]
        stalled_s, self._polled_s = time.monotonic() - self._polled_s, time.monotonic()
        for member in self.members.values():
            if stalled_s > STALL_S:
                member.excuse(stalled_s)
            elif member.hangs():
                self._replace(member, "hung")
        if not self._lossless:
            self._grow()
        return reports

    def ready(self) -> bool:
        return all(member.health.ready for member in self.members.values())

    def begin(self) -> None:
        self.origin_s = time.monotonic() + HEAD_START_S
        self._introduce(0)

    def tell(self, name: str, message: Message) -> bool:
        member = self.members[name]
        with contextlib.suppress(PendingCallsLimitExceeded):
            if member.health.ready:
                member.handle.tell.remote(encode([message]))
                return True
        return False

    def dismiss(self) -> None:
        members = [member for member in self.members.values() if member.handle is not None]
        with contextlib.suppress(RayError):
            closing = [one.handle.stop.remote() for one in members if one.plan.source and one.health.ready]
            patience_s = HEAD_CLOSE_S if "head" in self._devices else CLOSE_S
            ray.wait(
                closing, num_returns=len(closing), timeout=RECORDING_CLOSE_S if self._record else patience_s
            )
        for member in members:
            member.kill()

    def _read(self, member: Member, read_tick: int) -> Report:
        try:
            report = decode(ray.get(member.asked), Report)
        except RayError as error:
            log.debug("%s", error)
            self._replace(member, "died")
            return Report()
        was_ready = member.health.ready
        member.note(report)
        if report.fault and report.fault.exit_status is not None:
            raise (BadInput if report.fault.exit_status == BadInput.exit_status else Failure)(
                report.fault.text
            )
        if report.fault:
            self._replace(member, report.fault.text)
            return report
        member.ask(read_tick)
        if member.health.ready and not was_ready and member.name in self.standing:
            self.tell(member.name, self.standing[member.name])
        if self.origin_s is not None and member.health.ready and not was_ready:
            self._introduce(block_at(time.monotonic() - self.origin_s + HEAD_START_S))
        return report

    def _introduce(self, first_tick: int) -> None:
        peers = {name: member.handle for name, member in self.members.items() if member.health.ready}
        for handle in peers.values():
            with contextlib.suppress(PendingCallsLimitExceeded):  # it hangs, and its successor will be told
                handle.connect.remote(self.origin_s, first_tick, peers)

    def _replace(self, member: Member, cause: str) -> None:
        member.retire(cause)
        log.warning("the %s actor %s: starting another", member.name, cause)
        if self.origin_s is not None:
            self._introduce(0)  # everyone who is ready has begun already
        self._place(member)

    def _grow(self) -> None:
        """One at a time, since a start takes a core for a second or two."""
        trackers = [member for member in self.members.values() if member.plan.role == "tracker"]
        wanted = trackers_wanted(self._setup.settings.live, self._limit, self.members["camera"].health.faces)
        if len(trackers) < wanted and self.ready():
            self._add_tracker()

    def _add_tracker(self) -> None:
        count = sum(member.plan.role == "tracker" for member in self.members.values())
        self._add(f"tracker-{count + 1}", "tracker")

    def _add(self, name: str, role: str) -> None:
        source = PackedSource.of(self._devices[role]) if role in self._devices else None
        plan = Plan(role, self._setup, self._lossless, "head" in self._devices, dict(self._taps), source)
        if role == "camera" and self._record:
            plan = replace(plan, record=str(self._record.absolute()))
        member = Member(name, plan)
        self._place(member)
        self.members = {**self.members, name: member}  # a new table, since other threads read it

    def _place(self, member: Member) -> None:
        others = cluster.other_nodes() if member.plan.role in REMOTE_ROLES else {}
        if not others:
            member.start(cluster.own_node(), None)
            return

        def crowding(node: str) -> tuple[bool, float]:
            guests = sum(one.node == node for one in self.members.values())
            return node == member.node, guests / others[node]["CPU"]  # the node that it died on comes last

        self._luggage = self._luggage or Luggage.pack(self._setup)
        member.start(min(others, key=crowding), self._luggage)
