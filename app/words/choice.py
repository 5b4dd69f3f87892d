"""The transcriber that a run's settings ask for."""

import functools
from pathlib import Path

from lookwho.core.messages.setup import Setup
from lookwho.core.pipeline.machine import cores
from lookwho.words.recogniser import SpeechRecogniser, load_whisper
from lookwho.words.transcriber import Transcriber
from lookwho.words.weights import ensure_weights

MOST_THREADS = 4  # Whisper gains little from more

_load_once = functools.lru_cache(maxsize=1)(load_whisper)  # for all the recordings of a batch


def replay_transcriber(setup: Setup, *, all_cores: bool = True) -> Transcriber | None:
    words = setup.settings.words
    if not words.transcribe:
        return None
    folder = ensure_weights(words.model, setup.models_dir)
    whisper = _load_once(folder, min(cores(), MOST_THREADS) if all_cores else 1)
    return Transcriber(SpeechRecogniser(whisper, words.language))


def live_transcriber(folder: Path, language: str | None) -> Transcriber:
    """It has a model of its own, whose threads take their priority from the thread that calls this."""
    whisper = load_whisper(folder, max(min(cores() // 2, MOST_THREADS), 1))
    return Transcriber(SpeechRecogniser(whisper, language))
