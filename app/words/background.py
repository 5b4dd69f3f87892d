"""Transcribes as turns end, on a thread of low priority, so that no event and no head waits for words."""

import logging
import os
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.fusion import Verdict
from lookwho.core.messages.inputs import Sound
from lookwho.core.messages.setup import Setup
from lookwho.core.timeline.timeline import Timeline
from lookwho.core.timeline.turns import TurnTracker
from lookwho.words.choice import live_transcriber
from lookwho.words.speakers import said_in, with_speakers
from lookwho.words.transcript import Transcript, Utterance, Word, Wording
from lookwho.words.weights import ensure_weights

log = logging.getLogger(__name__)

NICENESS = 10
PAUSE_S, LONGEST_TURN_S = 0.4, 12.0  # words are due after a longer pause, and now and then in a monologue
MOST_BLOCKS = 600  # two minutes of sound wait for a recogniser that has fallen behind
MOST_UNREAD = 1000
RECENT_WORDS = 200


class BackgroundTranscriber:
    """`note` takes a run's messages, and is quick. The model is loaded at once."""

    hears = (Sound, Verdict)

    def __init__(self, setup: Setup, timeline: Timeline, *, lossless: bool = False) -> None:
        """When far behind, a `lossless` one makes `note` wait, and any other drops sound."""
        self.dropped_s = 0.0
        self._recent: list[Word] = []
        self._timeline, self._lossless = timeline, lossless
        self._turns = TurnTracker(PAUSE_S, LONGEST_TURN_S)
        self._lock = threading.Lock()
        self._sounds: deque[Sound] = deque()
        self._due_s: float | None = None  # the end of the latest turn that has no words yet
        self._unread: deque[Utterance] = deque(maxlen=MOST_UNREAD)
        self._thread = ThreadPoolExecutor(1, "transcriber", _give_way)
        words = setup.settings.words
        folder = ensure_weights(words.live_model, setup.models_dir)
        self._transcriber = self._thread.submit(live_transcriber, folder, words.language).result()
        self._work: Future[None] | None = None
        self._ended = False

    def note(self, message: Message) -> None:
        if self._lossless and self._work and len(self._sounds) >= MOST_BLOCKS:
            self._work.result()
        with self._lock:
            if self._ended:
                return
            if isinstance(message, Sound):
                self._keep(message)
            elif isinstance(message, Verdict):
                for turn in self._turns.add_event(message.event)[1]:
                    self._due_s = max(self._due_s or 0, turn.end_s)
            if self._work is None or self._work.done():
                self._work = self._thread.submit(self._guarded, self._catch_up)

    def take(self) -> tuple[Utterance, ...]:
        """What has been recognised since the last call."""
        with self._lock:
            said = tuple(self._unread)
            self._unread.clear()
        return said

    def recent(self, since_s: float) -> tuple[Utterance, ...]:
        """The latest words, with the speakers that they have now."""
        return said_in([word for word in self._recent if word.start_s > since_s], self._timeline)

    def finish(self) -> None:
        """Waits for the last words."""
        with self._lock:
            if not self._ended:
                self._ended = True
                self._thread.submit(self._guarded, self._conclude)
        self._thread.shutdown()

    def wording(self) -> Wording:
        return self._transcriber.wording()

    def transcript(self) -> Transcript:
        return with_speakers(self.wording(), self._timeline.segments())

    def _keep(self, sound: Sound) -> None:
        if len(self._sounds) >= MOST_BLOCKS and not self._lossless:
            if not self.dropped_s:
                log.warning("the recogniser cannot keep up and skips sound: try a smaller words.live_model")
            self._sounds.popleft()
            self.dropped_s = round(self.dropped_s + TICK_S, 1)
        self._sounds.append(sound)

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:  # the robot goes on without words
            log.warning("the recogniser failed, so there will be no more words: %r", error)
            self._ended = True

    def _catch_up(self) -> None:
        """Turns that ended meanwhile are recognised together, which costs little more than one."""
        while True:
            with self._lock:
                sound = self._sounds.popleft() if self._sounds else None
                due_s, self._due_s = (None, self._due_s) if sound else (self._due_s, None)
            if sound:
                self._tell(self._transcriber.hear(sound))
            elif due_s is not None and not self._ended:
                self._tell(self._transcriber.end_turn(due_s))
            else:
                return

    def _conclude(self) -> None:
        self._catch_up()
        self._tell(self._transcriber.finish())

    def _tell(self, words: list[Word]) -> None:
        if said := said_in(words, self._timeline):
            with self._lock:
                self._unread += said
                self._recent = [*self._recent, *words][-RECENT_WORDS:]


def _give_way() -> None:
    if sys.platform == "linux":  # elsewhere this would slow the whole process
        os.nice(NICENESS)
