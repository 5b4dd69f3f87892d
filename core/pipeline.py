"""The graph stepped inside one process."""

from collections import deque
from collections.abc import Callable, Iterable

from lookwho.core.messages.base import Message
from lookwho.core.messages.fusion import Verdict
from lookwho.core.parts import Inputs, Stage
from lookwho.core.setup import Setup
from lookwho.core.wiring import STAGES, Mailbox, Node, build_stage, receivers


class Pipeline:
    """Takes the devices' messages block by block, from block 0, and drops nothing."""

    def __init__(self, setup: Setup, tap: Callable[[Message], None] | None = None) -> None:
        """`tap` sees every message, for training and benchmarks."""
        self._setup = setup
        self._tap = tap
        self._stages: dict[Node, Stage] = {}
        self._mailboxes: dict[Node, Mailbox] = {}
        self._orders: dict[str, deque[Message]] = {stage: deque() for stage in STAGES}

    def tell(self, stage: str, message: Message) -> None:
        """Adds a message to a stage's next inputs, from any thread."""
        self._orders[stage].append(message)

    def step(self, block: Iterable[Message]) -> Verdict | None:
        """`block` holds one tick's `Sound`, `Frames` and, from a head, `Poses`. Block 0 gives no verdict."""
        sent = list(block)
        tick = sent[0].tick
        self._post(sent)
        for stage in STAGES:
            for node in sorted(node for node in self._mailboxes if node.stage == stage):
                if tick in self._mailboxes[node].waiting():
                    due, orders = list(self._mailboxes[node].take(tick).messages), self._orders[stage]
                    due += [orders.popleft() for _ in range(len(orders))]
                    sent = list(self._stages[node].step(Inputs(tick, due)))
                    self._post(sent)
        return next((message for message in sent if isinstance(message, Verdict) and tick > 0), None)

    def _post(self, messages: list[Message]) -> None:
        for message in messages:
            if self._tap:
                self._tap(message)
            for node in receivers(message):
                if node not in self._stages:
                    self._stages[node] = build_stage(node.stage, self._setup)
                    self._mailboxes[node] = Mailbox(node.stage)
                self._mailboxes[node].put(message)
