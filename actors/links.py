"""An actor's links to the others: one call per receiver and tick, and never a wait."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, cast

from ray.exceptions import PendingCallsLimitExceeded

from lookwho.actors.pool import SlotTable
from lookwho.actors.protocol import DRIVER, Batch, Plan
from lookwho.actors.report_buffer import ReportBuffer
from lookwho.core.messages.base import Message
from lookwho.core.messages.codec import encode
from lookwho.core.messages.sight import Crops
from lookwho.core.wiring import receivers

MAX_CALLS_IN_FLIGHT = 64  # per link; only a receiver that has stopped lets them pile up
QUIET = 0.2  # a face less likely than this to be speaking may move to another tracker


class Links:
    def __init__(self, plan: Plan, reports: ReportBuffer) -> None:
        self._peers: dict[str, Any] = {}
        self._taps = plan.taps
        self._reports = reports
        self._slots = SlotTable(movable=not plan.lossless)

    def connect(self, peers: dict[str, Any]) -> None:
        """`peers` are the handles of the actors that are ready, by name."""
        self._peers = peers

    def send(self, messages: Sequence[Message]) -> None:
        peers = self._peers
        crops = [message for message in messages if isinstance(message, Crops)]
        self._slots.arrange(
            [region.slot for region in crops],
            sorted(name for name in peers if name.startswith("tracker")),
            [region.slot for region in crops if region.speaking < QUIET],
        )
        batches: defaultdict[str, list[Message]] = defaultdict(list)
        for message in messages:
            names = [
                self._slots.hosts.get(node.slot, "") if node.stage == "tracker" else node.stage
                for node in receivers(message)
            ]
            for name in dict.fromkeys([*names, *self._taps.get(type(message).__name__, ())]):
                batches[name].append(message)
        for name, batch in batches.items():
            if name == DRIVER:
                self._reports.post(cast(Batch, batch))
            elif name not in peers or not _call(peers[name], batch):
                self._reports.dropped += len(batch)


def _call(peer: Any, batch: list[Message]) -> bool:
    try:
        peer.receive.remote(encode(batch))
    except PendingCallsLimitExceeded:
        return False
    return True
