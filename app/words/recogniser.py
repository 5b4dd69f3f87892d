"""Whisper on up to 30 s of sound, with guards against words from silence and against loops."""

import difflib
import itertools
import re
from collections import defaultdict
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
SHORT_FRAMES, PAD_FRAMES = 1500, 200  # of 10 ms; with fewer, Whisper loses its punctuation
BEAMS = 5
ONSET, OFFSET = 0.6, 0.15  # the probabilities at which speech begins and ends
APART_S = 1.5  # a pause that sets a brief sound apart from the speech beside it
# Unsure words are dropped if Whisper thinks silence this likely. A brief sound may well be music or a
# sneeze, so there less is enough, and the usual figure drops even the words that it is sure of.
NO_SPEECH, BRIEF_NO_SPEECH, BRIEF_S = 0.6, 0.25, 3.0
PAD_S = 0.2  # around speech, so that no word is clipped
ENGLISH_S = 0.5  # a head start, which decides only a first word or two
ENOUGH_S = 5.0  # a language that has been heard for this long is kept for the rest
UNREAD_S = 1.5  # of speech with no word in it, which is then recognised again on its own
LOOP = re.compile(r"(.{2,80}?)\1{5,}|(.{12,200}?)\2{2,}")  # a word six times over, or a phrase three times
UNSPACED = {"ja", "lo", "my", "th", "yue", "zh"}  # languages whose words Whisper gives piece by piece

Span = tuple[float, float]  # seconds


def speech_in(sound: Floats) -> list[Span]:
    """By the speech detector that comes with the recogniser, so that it serves either engine."""
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    options = VadOptions(
        ONSET, OFFSET, min_speech_duration_ms=120, min_silence_duration_ms=100, speech_pad_ms=0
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


def load_whisper(folder: Path, threads: int) -> Any:
    """Whisper pads all sound to 30 s. This one pads short sound to 15 s, at under half the cost."""
    from faster_whisper import WhisperModel

    try:
        whisper = WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=threads)
    except Exception as error:  # the libraries that read these files raise plain ones
        raise BadInput(f"the speech model in {folder} is damaged ({error}): remove that folder") from error
    encode = whisper.encode
    whisper.encode = lambda features: encode(_less_padded(features))
    return whisper


class SpeechRecogniser:
    """For one recording, whose language it finds unless it is given."""

    def __init__(self, whisper: Any, language: str | None = None) -> None:
        if language and language not in whisper.supported_languages:
            raise BadInput(f"this speech model does not know the language {language!r}")
        language = language or (None if len(whisper.supported_languages) > 1 else "en")
        self.language = language
        self._whisper, self._settled = whisper, language is not None
        self._heard_s: defaultdict[str, float] = defaultdict(float, en=ENGLISH_S)  # of speech, by language

    def __call__(self, sound: Floats, start_s: float, speech: list[Span], before: str = "") -> list[Word]:
        """`sound` begins at `start_s`, and `speech` is `speech_in(sound)`. `before` is the text so far."""
        if not speech:
            return []
        if not self._settled:
            self._weigh_language(_part(sound, _padded(speech)), _length_s(speech))
        return [word for group in _groups(speech) for word in self._read(sound, start_s, group, before)]

    def _read(self, sound: Floats, start_s: float, speech: list[Span], before: str) -> list[Word]:
        from_s, to_s = _padded(speech)
        words = self._words(sound, start_s, (from_s, to_s), _length_s(speech) < BRIEF_S, before)
        # Whisper now and then passes over a sentence, or stops early. Heard alone, it is read.
        edges = [(from_s, from_s), *((w.start_s - start_s, w.end_s - start_s) for w in words), (to_s, to_s)]
        for at, (gap_s, until_s) in reversed(
            [*enumerate((a[1], b[0]) for a, b in itertools.pairwise(edges))]
        ):
            unread = [(max(a, gap_s), min(b, until_s)) for a, b in speech if a < until_s and b > gap_s]
            if words and _length_s(unread) >= UNREAD_S:
                span = max(unread[0][0] - PAD_S, gap_s), min(unread[-1][1] + PAD_S, until_s)
                found = self._words(sound, start_s, span, True, "")
                if not _is_among(found, words):
                    words[at:at] = found
        return words

    def _weigh_language(self, sound: Floats, speech_s: float) -> None:
        """All the speech so far counts, since one short turn is easily taken for another language."""
        for language, probability in self._whisper.detect_language(sound)[2]:
            self._heard_s[language] += probability * speech_s
        self.language = max(self._heard_s, key=self._heard_s.__getitem__)
        self._settled = self._heard_s[self.language] >= ENOUGH_S

    def _words(self, sound: Floats, start_s: float, span: Span, doubtful: bool, before: str) -> list[Word]:
        sound, start_s = _part(sound, span), start_s + span[0]
        pieces = self._decode(sound, doubtful, initial_prompt=before or None)
        if LOOP.search("".join(piece.word for piece in pieces).lower()):
            pieces = self._decode(sound, doubtful, no_repeat_ngram_size=3)
        timed = [(piece.word, start_s + piece.start, start_s + piece.end) for piece in pieces]
        return whole_words(timed, unspaced=self.language in UNSPACED)

    def _decode(self, sound: Floats, doubtful: bool, **options: object) -> list[Any]:
        segments, _ = self._whisper.transcribe(
            sound,
            language=self.language,
            beam_size=BEAMS,
            temperature=0,  # sampling would give other words on every run
            no_speech_threshold=BRIEF_NO_SPEECH if doubtful else NO_SPEECH,
            without_timestamps=True,
            word_timestamps=True,
            max_new_tokens=min(
                round(20 + 30 * len(sound) / RATE_HZ), 440 - 224 * bool(options.get("initial_prompt"))
            ),
            **options,
        )
        # It would go on to read the silence after the last word, and find words there.
        first = next(iter(segments), None)
        return [] if not first or (doubtful and first.no_speech_prob > NO_SPEECH) else list(first.words)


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


def _is_among(found: list[Word], words: list[Word]) -> bool:
    """Whether most of them were read already, and only given the wrong times."""
    own, others = ([word.bare for word in each] for each in (found, words))
    return difflib.SequenceMatcher(None, own, others, False).find_longest_match().size > len(own) / 2


def _less_padded(features: Floats) -> Floats:
    is_short = not features[..., SHORT_FRAMES - PAD_FRAMES :].any()
    return np.ascontiguousarray(features[..., :SHORT_FRAMES]) if is_short else features


def _groups(speech: list[Span]) -> list[list[Span]]:
    """A brief sound well before or after the rest may be a note of music. Heard alone, it gives no words."""
    cuts = [n for n in range(1, len(speech)) if speech[n][0] - speech[n - 1][1] > APART_S]
    first = max((n for n in cuts if _length_s(speech[:n]) < UNREAD_S), default=0)
    last = min((n for n in cuts if n > first and _length_s(speech[n:]) < UNREAD_S), default=len(speech))
    return [group for group in (speech[:first], speech[first:last], speech[last:]) if group]


def _padded(speech: list[Span]) -> Span:
    return max(speech[0][0] - PAD_S, 0), speech[-1][1] + PAD_S


def _part(sound: Floats, span: Span) -> Floats:
    return _levelled(sound[round(span[0] * RATE_HZ) : round(span[1] * RATE_HZ)])


def _length_s(spans: list[Span]) -> float:
    return sum(end_s - start_s for start_s, end_s in spans)


def _levelled(sound: Floats) -> Floats:
    """Raises a quiet recording, by up to 30 dB."""
    gain = np.clip(0.5 / max(float(np.abs(sound).max(initial=0)), 1e-6), 1, 30)
    return np.asarray(sound * gain, np.float32)
