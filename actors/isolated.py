"""One real actor with no neighbours, which a benchmark feeds and listens to."""

import contextlib
import time
from collections.abc import Iterable, Sequence
from typing import Self

import ray
from ray.exceptions import PendingCallsLimitExceeded, RayError

from lookwho.actors.cluster import own_node
from lookwho.actors.protocol import DRIVER, ActorReport, Health, PackedSource, Plan
from lookwho.actors.supervised import SupervisedActor
from lookwho.core.errors import Failure
from lookwho.core.messages.base import Message
from lookwho.core.messages.codec import decode, encode
from lookwho.core.messages.setup import Setup
from lookwho.hardware.devices.source import Source

PATIENCE_S = 120.0
QUIET_S = 2.0  # an actor that has been idle this long has dropped whatever it did not answer


class IsolatedActor:
    """Needs a Ray session. The times include the calls to the actor and back."""

    def __init__(
        self, role: str, setup: Setup, source: Source | None, outputs: Sequence[str], *, lossless: bool
    ) -> None:
        """`outputs` names the types of message that the actor makes."""
        taps: dict[str, tuple[str, ...]] = dict.fromkeys(outputs, (DRIVER,))
        plan = Plan(role, setup, lossless, False, taps, PackedSource.of(source) if source else None)
        self.sent_s: dict[int, float] = {}
        self.answered_s: dict[int, float] = {}
        self._actor = SupervisedActor(role, plan)
        self._active_s = time.monotonic()

    def __enter__(self) -> Self:
        self._actor.start(own_node(), None)
        try:
            while not self.health.ready:
                self._listen(1)
        except BaseException:
            self._actor.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._actor.kill()

    @property
    def health(self) -> Health:
        return self._actor.health

    def send(self, tick: int, messages: Sequence[Message]) -> None:
        """The actor's inputs for a tick. The first call sets it going."""
        if not self.sent_s:
            # Its time zero is so far ahead that it closes no tick for want of input.
            self._actor.handle.connect.remote(time.monotonic() + PATIENCE_S, tick, {})
        self.sent_s[tick] = self._active_s = time.monotonic()
        with contextlib.suppress(PendingCallsLimitExceeded):  # dropped, as a neighbour's would be
            if messages:
                self._actor.handle.receive.remote(encode(messages))

    def wait(self, tick: int) -> None:
        while tick not in self.answered_s:
            self._listen(1)

    def idle_until(self, time_s: float) -> None:
        while (left_s := time_s - time.monotonic()) > 0:
            self._listen(left_s)

    def drain(self, tick: int) -> None:
        """Like `wait`, where the tick may have been dropped."""
        while tick not in self.answered_s and time.monotonic() < self._active_s + QUIET_S:
            self._listen(0.1)

    def latencies_s(self, ticks: Iterable[int]) -> list[float]:
        return [self.answered_s[tick] - self.sent_s[tick] for tick in ticks if tick in self.answered_s]

    def _listen(self, timeout_s: float) -> None:
        actor = self._actor
        if time.monotonic() > self._active_s + PATIENCE_S:
            raise Failure(f"the {actor.name} actor hung")
        if not ray.wait([actor.asked], timeout=timeout_s)[0]:
            return
        try:
            report = decode(ray.get(actor.asked), ActorReport)
        except RayError as error:
            raise Failure(f"the {actor.name} actor died") from error
        if report.fault:
            raise Failure(f"the {actor.name} actor: {report.fault.text}")
        for message in report.messages:
            self._active_s = time.monotonic()
            self.answered_s.setdefault(message.tick, self._active_s)
        actor.note(report)
        actor.ask(max(self.sent_s, default=0))
