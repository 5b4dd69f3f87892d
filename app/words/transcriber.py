"""Cuts a run's sound into what the recogniser takes: at pauses, or as each turn ends."""

import itertools

import numpy as np

from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import BLOCK_SAMPLES, RATE_HZ, TICK_S, block_start_s
from lookwho.core.messages.inputs import Sound
from lookwho.words.recogniser import PAD_S, WINDOW_S, Span, SpeechRecogniser, speech_in
from lookwho.words.transcript import Word, Wording, text_of

TAIL_S = 0.3  # the last word of a turn may end this much after it
ECHO_WORDS = 3
PROMPT_WORDS = 20  # of the text so far, which keep the spelling and the punctuation steady


class Transcriber:
    """Holds at most one window of sound. Each call gives the words that it has added."""

    def __init__(self, recogniser: SpeechRecogniser) -> None:
        self._recogniser = recogniser
        self._words: list[Word] = []
        self._sound: Floats = np.zeros(0, np.float32)
        self._start_s = 0.0  # of `_sound`
        self._cut_in_speech = False

    def wording(self) -> Wording:
        """Safe to call from another thread."""
        return Wording(self._recogniser.language, self._words.copy())

    def hear(self, sound: Sound) -> list[Word]:
        words = []
        missing = round((block_start_s(sound.tick) - self._start_s) * RATE_HZ) - len(self._sound)
        if missing > WINDOW_S * RATE_HZ - len(self._sound) - BLOCK_SAMPLES:
            words, missing, self._start_s = self.finish(), 0, block_start_s(sound.tick)
        silent = sound.samples is None or sound.own_voice
        mono = np.zeros(BLOCK_SAMPLES) if sound.samples is None or silent else sound.samples.mean(axis=0)
        parts = [self._sound, np.zeros(max(missing, 0)), mono[max(-missing, 0) :]]
        self._sound = np.concatenate(parts, dtype=np.float32)
        if self._held_s() > WINDOW_S - TICK_S:
            speech = speech_in(self._sound)
            words += self._read(_best_cut_s(speech, self._held_s()), speech)
        return words

    def end_turn(self, end_s: float) -> list[Word]:
        """The words up to about `end_s`. What has been heard since waits for its own turn to end."""
        if (until_s := end_s - self._start_s) <= 0:
            return []
        speech = speech_in(self._sound)
        pauses = [(a, b) for a, b in _pauses(speech, self._held_s()) if b > until_s - TAIL_S]
        if pauses and pauses[0][0] < until_s + 2 * TAIL_S:
            return self._read(min(pauses[0][0] + PAD_S, sum(pauses[0]) / 2), speech)
        # The next speaker follows at once, so only the words themselves show where to cut.
        words = self._recogniser(self._sound, self._start_s, speech, self._prompt())
        last_s = min(end_s + TAIL_S, self._start_s + self._held_s() - TAIL_S)
        words = [word for word in words if word.end_s <= last_s]
        ends = [n for n, word in enumerate(words, 1) if word.ends_sentence and word.end_s > end_s - 1]
        words = words[: ends[-1]] if ends else words
        return self._commit(words, words[-1].end_s - self._start_s, in_speech=True) if words else []

    def finish(self) -> list[Word]:
        return self._read(self._held_s(), speech_in(self._sound))

    def _read(self, until_s: float, speech: list[Span]) -> list[Word]:
        within = [(start_s, min(end_s, until_s)) for start_s, end_s in speech if start_s < until_s]
        sound = self._sound[: round(until_s * RATE_HZ)]
        return self._commit(self._recogniser(sound, self._start_s, within, self._prompt()), until_s)

    def _commit(self, words: list[Word], until_s: float, *, in_speech: bool = False) -> list[Word]:
        done = min(round(until_s * RATE_HZ), len(self._sound))
        self._sound, self._start_s = self._sound[done:], self._start_s + done / RATE_HZ
        if self._cut_in_speech:  # word times are rough, so the last words may have been heard twice
            last, new = ([word.bare for word in each] for each in (self._words[-ECHO_WORDS:], words))
            words = words[max((n for n in range(1, len(last) + 1) if last[-n:] == new[:n]), default=0) :]
        self._words += words
        self._cut_in_speech = in_speech
        return words

    def _prompt(self) -> str:
        words = self._words[-PROMPT_WORDS:]  # text with no full stop would lead to more of the same
        return text_of(words) if any(word.ends_sentence for word in words[len(words) // 2 :]) else ""

    def _held_s(self) -> float:
        return len(self._sound) / RATE_HZ


def _pauses(speech: list[Span], length_s: float) -> list[Span]:
    edges = [(0.0, 0.0), *speech, (length_s, length_s)]
    return [(a[1], b[0]) for a, b in itertools.pairwise(edges) if b[0] > a[1]]


def _best_cut_s(speech: list[Span], length_s: float) -> float:
    """In the longest pause of the later half, shortly before speech goes on."""
    late = [(max(a, length_s / 2), b) for a, b in _pauses(speech, length_s) if b > length_s / 2]
    if speech and speech[0][0] > length_s / 3:  # a full window of speech costs no more than a part of one
        return speech[0][0] - PAD_S
    start_s, end_s = max(late, key=lambda pause: pause[1] - pause[0], default=(length_s, length_s))
    return max((start_s + end_s) / 2, end_s - 2 * PAD_S)
