"""The graph stepped inside one process."""

import contextlib
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from lookwho.core.messages.base import Message
from lookwho.core.messages.fusion import LastPass, Verdict
from lookwho.core.messages.orders import Finish
from lookwho.core.messages.setup import Setup
from lookwho.core.parts import Inputs, Stage
from lookwho.core.timeline.timeline import Timeline
from lookwho.core.wiring import STAGES, Mailbox, Node, build_stage, receivers

HEARING = ("localiser", "voice")  # they take no feedback, so they may run ahead of the rest
AHEAD_TICKS = 3


class Pipeline:
    """Takes the devices' messages block by block, from block 0, and drops nothing."""

    def __init__(
        self, setup: Setup, tap: Callable[[Message], None] | None = None, stages: Collection[str] = STAGES
    ) -> None:
        """`tap` sees every message, for training and benchmarks."""
        self._setup = setup
        self._tap = tap
        self._tick = 0
        self._stages: dict[Node, Stage] = {}
        self._mailboxes: dict[Node, Mailbox] = {}
        self._orders: dict[str, deque[Message]] = {stage: deque() for stage in STAGES if stage in stages}

    def tell(self, stage: str, message: Message) -> None:
        """Adds a message to a stage's next inputs, from any thread."""
        self._orders[stage].append(message)

    def step(self, block: Iterable[Message]) -> Verdict | None:
        """`block` holds one tick's `Sound`, `Frames` and, from a head, `Poses`. Block 0 gives no verdict."""
        return next((sent for sent in self.pass_on(block) if isinstance(sent, Verdict) and sent.tick), None)

    def pass_on(self, block: Iterable[Message]) -> list[Message]:
        """The block, and all that the stages made of it."""
        sent = self._post(list(block))
        tick = self._tick = sent[0].tick
        for stage, orders in self._orders.items():
            for node in sorted(node for node in self._mailboxes if node.stage == stage):
                if tick in self._mailboxes[node].waiting():
                    due = list(self._mailboxes[node].take(tick).messages)
                    due += [orders.popleft() for _ in range(len(orders))]
                    sent += self._post(list(self._stages[node].step(Inputs(tick, due))))
        return sent

    def finish(self, ahead: "Pipeline | None" = None) -> LastPass:
        """The last pass, once the input has ended. `ahead` has the voice stage, if this one has not."""
        finish = Finish(self._tick + 1)
        voice = (ahead or self)._finish_stage("voice", finish, [])
        answer = Inputs(finish.tick, self._finish_stage("fusion", finish, voice))
        return answer.one(LastPass) or LastPass(finish.tick)

    def _finish_stage(self, stage: str, finish: Finish, given: Sequence[Message]) -> Sequence[Message]:
        if Node(stage) not in self._stages:
            return []
        orders = [self._orders[stage].popleft() for _ in range(len(self._orders[stage]))]
        return self._stages[Node(stage)].step(Inputs(finish.tick, [*given, *orders, finish]))

    def _post(self, messages: list[Message]) -> list[Message]:
        for message in messages:
            if self._tap:
                self._tap(message)
            for node in (node for node in receivers(message) if node.stage in self._orders):
                if node not in self._stages:
                    self._stages[node] = build_stage(node.stage, self._setup)
                    self._mailboxes[node] = Mailbox(node.stage)
                self._mailboxes[node].put(message)
        return messages


def run_blocks(
    setup: Setup, blocks: Iterator[Sequence[Message]], timeline: Timeline, *, two_cores: bool
) -> Generator[tuple[list[Message], Verdict | None], None, None]:
    """Each block's messages and its verdict. `timeline` is kept up to date, and ends with the last pass."""
    ahead = Pipeline(setup, stages=HEARING)  # decoding and hearing mostly free the GIL
    rest = Pipeline(setup, stages=[stage for stage in STAGES if stage not in HEARING])
    heard = map(ahead.pass_on, blocks)
    with contextlib.closing(_prefetched(heard) if two_cores else (one for one in heard)) as coming:
        for messages in coming:
            if verdict := rest.step(messages):
                timeline.apply(verdict)
            yield messages, verdict
    timeline.apply(rest.finish(ahead))


def _prefetched(blocks: Iterator[list[Message]]) -> Generator[list[Message], None, None]:
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, blocks, None) for _ in range(AHEAD_TICKS))
        while block := coming.popleft().result():
            coming.append(thread.submit(next, blocks, None))
            yield block
