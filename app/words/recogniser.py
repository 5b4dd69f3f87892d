"""Whisper on up to 30 s of sound, with guards against words from silence and against loops."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

import lookwho.core.privacy  # noqa: F401  (before the speech detector loads ONNX Runtime)
from lookwho.core.errors import BadInput
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import RATE_HZ
from lookwho.words.transcript import Word

WINDOW_S = 30.0  # what Whisper hears at once
QUICK_FRAMES, PAD_FRAMES = 1500, 300  # of 10 ms; with fewer, Whisper loses its punctuation
BEAMS = 5
SPEECH_THRESHOLD = 0.35
PAD_S = 0.2  # around speech, so that no word is clipped
SURE, ENOUGH_S = 0.8, 3.0  # a language heard this surely, in this much speech, is kept for the rest
UNREAD_S = 1.5  # of speech after the last word, which means that Whisper stopped early
LOOP = re.compile(r"(.{2,80}?)\1{5,}|(.{12,200}?)\2{2,}")  # a word six times over, or a phrase three times
UNSPACED = {"ja", "lo", "my", "th", "yue", "zh"}  # languages whose words Whisper gives piece by piece

Span = tuple[float, float]  # seconds


def speech_in(sound: Floats) -> list[Span]:
    """By the speech detector that comes with the recogniser, so that it serves either engine."""
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    options = VadOptions(
        SPEECH_THRESHOLD, min_speech_duration_ms=120, min_silence_duration_ms=100, speech_pad_ms=0
    )
    spans = get_speech_timestamps(_levelled(sound), options) if sound.any() else []
    return [(span["start"] / RATE_HZ, span["end"] / RATE_HZ) for span in spans]


def language_code(text: str) -> str:
    """Takes en-GB and pt_BR too."""
    from faster_whisper.tokenizer import _LANGUAGE_CODES

    code = re.split("[-_]", text.strip().lower())[0]
    if code not in _LANGUAGE_CODES:
        raise BadInput(f"the language {text!r} is not one of these codes: {' '.join(_LANGUAGE_CODES)}")
    return code


def load_whisper(folder: Path, threads: int, *, quick: bool = False) -> Any:
    """Whisper pads all sound to 30 s. A `quick` one pads to 15 s, which more than halves a turn's cost."""
    from faster_whisper import WhisperModel

    try:
        whisper = WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=threads)
    except Exception as error:  # the libraries that read these files raise plain ones
        raise BadInput(f"the speech model in {folder} is damaged ({error}): remove that folder") from error
    if quick:
        encode = whisper.encode
        whisper.encode = lambda features: encode(_less_padded(features))
    return whisper


class Recogniser:
    """For one recording, whose language it finds unless it is given."""

    def __init__(self, whisper: Any, language: str | None = None) -> None:
        if language and language not in whisper.supported_languages:
            raise BadInput(f"this speech model does not know the language {language!r}")
        self.language = language
        self._whisper, self._settled = whisper, language is not None

    def __call__(self, sound: Floats, start_s: float, speech: list[Span], before: str = "") -> list[Word]:
        """`sound` begins at `start_s`, and `speech` is `speech_in(sound)`. `before` is the text so far."""
        words: list[Word] = []
        while speech:
            from_s, to_s = max(speech[0][0] - PAD_S, 0), speech[-1][1] + PAD_S
            from_s = max(from_s, words[-1].end_s - start_s) if words else from_s
            piece = _levelled(sound[round(from_s * RATE_HZ) : round(to_s * RATE_HZ)])
            found = self._words(piece, start_s + from_s, _length_s(speech), "" if words else before)
            words += found
            read_s = max(found[-1].end_s - start_s, from_s + UNREAD_S) if found else to_s
            speech = [(max(a, read_s), b) for a, b in speech if b > read_s]
            if _length_s(speech) < UNREAD_S:
                break
        return words

    def _words(self, sound: Floats, start_s: float, speech_s: float, before: str) -> list[Word]:
        pieces = self._decode(sound, speech_s, initial_prompt=before or None)
        if LOOP.search("".join(piece.word for piece in pieces).lower()):
            pieces = self._decode(sound, speech_s, no_repeat_ngram_size=3)
        timed = [(piece.word, start_s + piece.start, start_s + piece.end) for piece in pieces]
        return whole_words(timed, unspaced=self.language in UNSPACED)

    def _decode(self, sound: Floats, speech_s: float, **options: object) -> list[Any]:
        segments, info = self._whisper.transcribe(
            sound,
            language=self.language if self._settled else None,
            beam_size=BEAMS,
            temperature=0,  # sampling would give other words on every run
            without_timestamps=True,
            word_timestamps=True,
            max_new_tokens=min(
                round(20 + 30 * len(sound) / RATE_HZ), 440 - 224 * bool(options.get("initial_prompt"))
            ),
            **options,
        )
        self.language = info.language
        self._settled |= info.language_probability >= SURE and speech_s >= ENOUGH_S
        # It would go on to read the silence after the last word, and find words there.
        first = next(iter(segments), None)
        return list(first.words) if first else []


def whole_words(pieces: list[tuple[str, float, float]], *, unspaced: bool) -> list[Word]:
    """Whisper gives the second half of "e-mail", a vowel mark or a lone "%" as a word of its own."""
    words: list[Word] = []
    for given, start_s, end_s in pieces:
        text, end_s = re.sub("[♩-♬]", "", given).rstrip(), round(float(end_s), 2)
        spaced, is_sign = text[:1].isspace(), not any(map(str.isalnum, text))
        if words and (is_sign or not (spaced or unspaced)):
            words[-1] = replace(words[-1], word=words[-1].word + text, end_s=end_s)
        elif not is_sign:  # signs alone stand for music or silence
            words.append(Word(text.strip(), round(float(start_s), 2), end_s, unspaced and not spaced))
    return words


def _less_padded(features: Floats) -> Floats:
    filled = int(np.flatnonzero(features.reshape(-1, features.shape[-1]).any(axis=0)).max(initial=0))
    return np.ascontiguousarray(features[..., : max(QUICK_FRAMES, filled // 2 * 2 + PAD_FRAMES)])


def _length_s(spans: list[Span]) -> float:
    return sum(end_s - start_s for start_s, end_s in spans)


def _levelled(sound: Floats) -> Floats:
    """Raises a quiet recording, by up to 30 dB."""
    gain = np.clip(0.5 / max(float(np.abs(sound).max(initial=0)), 1e-6), 1, 30)
    return np.asarray(sound * gain, np.float32)
