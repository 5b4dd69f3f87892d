"""Decides when a stage has waited long enough. The time is an argument, so that this can be tested."""

import math

from lookwho.configs.live import LiveSettings
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import TICK_S, block_end_s
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.sight import Crops, FaceReport, View
from lookwho.core.parts import Inputs
from lookwho.core.wiring import STAGES, Mailbox

SOUND_BACKLOG_TICKS = 150  # sound that has queued is caught up with

Sender = tuple[type[Message], int | None]  # a kind of message and, for a report, its face


class DeadlineQueue(Mailbox):
    """A mailbox with deadlines and a bounded backlog, or, without `live`, one that waits for everything.

    Fusion closes every tick. Any other stage steps only when its first kind of input has come. A sender
    that misses a deadline is not waited for again until it has been heard from.
    """

    def __init__(
        self, stage: str, live: LiveSettings | None, *, has_head: bool = False, slack_s: float = 0
    ) -> None:
        super().__init__(stage, has_head=has_head)
        self.dropped = 0
        self._live = live
        self._slack_s = slack_s
        self._trigger = None if stage == "fusion" else next(iter(STAGES[stage]))
        self._backlog = SOUND_BACKLOG_TICKS
        if live and stage in ("camera", "finder", "tracker"):  # a picture is of no use after its deadline
            self._backlog = math.ceil((live.deadline_s + slack_s) / TICK_S) + 1
        self._heard_s = -math.inf  # when sound last came
        self._came_s: dict[int, float] = {}  # when each tick's wait began
        self._latest: dict[Sender, int] = {}
        self._absent: set[Sender] = set()

    def begin(self, tick: int) -> None:
        self._close(tick - 1)

    def receive(self, message: Message, now_s: float) -> None:
        sender = (type(message), message.face if isinstance(message, FaceReport) else None)
        lag = self._lags.get(type(message), 0)
        self._latest[sender] = message.tick + lag
        self._absent.discard(sender)
        if isinstance(message, Hearing):
            self._heard_s = now_s
        if not self.put(message):
            self.dropped += 1
        elif not lag and (message.tick not in self._came_s or isinstance(message, Hearing | View)):
            self._came_s[message.tick] = now_s  # other cues are made from these two, so wait from then
        if self._live and isinstance(message, Crops):
            # Working through a queue, a tracker would finish every tick just too late.
            old = [tick for tick, at_s in self._came_s.items() if now_s - at_s > self._live.deadline_s / 3]
            if old:
                self._pass_over(max(old))
        if self._live and (stale := message.tick - self._backlog) > self._taken:
            if isinstance(message, self._trigger or Message):
                self._pass_over(stale)
            elif (stale := message.tick - SOUND_BACKLOG_TICKS) > self._taken:
                self._close(stale)  # the trigger has stopped coming

    def opens_s(self) -> float:
        """When the next tick is to be taken, unless more comes first."""
        tick = self._next()
        if tick is None:
            return math.inf
        if self.complete(tick):
            return -math.inf
        if not self._live:
            return math.inf
        came_s, awaited = self._came_s.get(tick, block_end_s(tick)), self._awaited(tick)
        if not any(latest >= tick for latest in self._latest.values()):
            awaited = [(Hearing, None)]  # with everyone gone, keep to the clock
        return max((self._gives_up_s(kind, came_s, self._live) for kind, _ in awaited), default=-math.inf)

    def holds_before(self, tick: int) -> bool:
        """Whether an earlier tick is still to be taken."""
        return (due := self._next()) is not None and due < tick

    def open(self) -> tuple[Inputs, float | None]:
        """The next tick's inputs, and when they began to come."""
        tick = self._next()
        assert tick is not None
        self._absent.update(self._awaited(tick))
        came_s = self._came_s.get(tick)
        inputs = self._close(tick)
        if view := inputs.one(View):
            faces = {None, *view.faces}
            self._absent = {sender for sender in self._absent if sender[1] in faces}
            self._latest = {sender: at for sender, at in self._latest.items() if sender[1] in faces}
        return inputs, came_s

    def _next(self) -> int | None:
        if self._trigger is None:
            return self._taken + 1
        return next((tick for tick in self.waiting() if self._held(tick).one(self._trigger)), None)

    def _held(self, tick: int) -> Inputs:
        return Inputs(tick, self._due.get(tick, []))

    def _awaited(self, tick: int) -> list[Sender]:
        """Links keep their order, so a sender that has reached this tick has nothing more for it."""
        view = self._held(tick).one(View)
        senders: list[Sender] = [(FaceReport, face) for face in view.faces] if view else []
        senders += [
            (kind, None) for kind, lag in self._lags.items() if kind is not FaceReport and tick >= lag
        ]
        return [one for one in senders if self._latest.get(one, -1) < tick and one not in self._absent]

    def _gives_up_s(self, kind: type[Message], came_s: float, live: LiveSettings) -> float:
        if self._trigger is not None:
            # The camera must leave the trackers time, and what is fed back has had two ticks already.
            wait_s = live.deadline_s / (6 if self._lags[kind] else 2)
        elif kind is Hearing:  # late sound is waited for as long as it keeps coming
            came_s, wait_s = max(came_s, self._heard_s), live.sound_deadline_s
        else:
            wait_s = live.deadline_s
        return came_s + wait_s + self._slack_s

    def _pass_over(self, last: int) -> None:
        self.dropped += sum(len(due) for tick, due in self._due.items() if tick <= last)
        self._close(last)

    def _close(self, tick: int) -> Inputs:
        self._came_s = {later: at for later, at in self._came_s.items() if later > tick}
        return self.take(tick)
