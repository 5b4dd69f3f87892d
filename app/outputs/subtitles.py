"""Subtitles and plain text: words in cues of a readable length or, without words, the speakers' names."""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lookwho.core.timeline.turns import Turn
from lookwho.words.transcript import Transcript, Word, text_of

LINE_COLUMNS = 42  # two such lines, for at most 7 s, are what broadcasters allow
LONGEST_S, SHORTEST_S, PAUSE_S = 7.0, 1.0, 1.0


class Subtitle(NamedTuple):
    person: str
    start_s: float
    end_s: float
    lines: Sequence[str]


def name_subtitles(turns: Sequence[Turn]) -> list[Subtitle]:
    ordered = sorted(turns, key=lambda turn: turn.start_s)
    return [Subtitle(turn.person, turn.start_s, turn.end_s, [turn.person]) for turn in ordered]


def word_subtitles(transcript: Transcript) -> list[Subtitle]:
    """Each begins with its speaker's name, since few players show a cue's voice."""
    cues = [
        Subtitle(turn.label, words[0].start_s, words[-1].end_s, _lines(turn.label, words))
        for turn in transcript.turns
        for words in _cut(turn.label, turn.words)
    ]
    cues.sort(key=lambda cue: cue.start_s)
    limits_s = [*(cue.start_s for cue in cues[1:]), float("inf")]
    return [
        cue._replace(end_s=max(cue.end_s, min(cue.start_s + SHORTEST_S, limit_s), cue.start_s + 0.01))
        for cue, limit_s in zip(cues, limits_s, strict=False)
    ]


def webvtt(cues: Sequence[Subtitle]) -> str:
    blocks = []
    for cue in cues:
        voice, *lines = (html.escape(_one_line(line), quote=False) for line in (cue.person, *cue.lines))
        blocks.append(f"\n{_timing(cue)}\n<v {voice}>" + "\n".join(lines) + "</v>\n")
    return "WEBVTT\n" + "".join(blocks)


def srt(cues: Sequence[Subtitle]) -> str:
    """SRT has no escapes, so a word joiner, which is invisible, breaks what a player would obey."""
    blocks = []
    for number, cue in enumerate(cues, 1):
        lines = [re.sub(r"(<|\{|\\|--(?=>))", "\\1\N{WORD JOINER}", _one_line(line)) for line in cue.lines]
        blocks.append("\n".join([str(number), _timing(cue).replace(".", ","), *lines, "\n"]))
    return "".join(blocks)


def plain_text(transcript: Transcript) -> str:
    return "\n".join(
        f"[{_timestamp(turn.start_s)[:-4]}] {_one_line(f'{turn.label}: {turn.text}')}\n"
        for turn in transcript.turns
    )


def _cut(person: str, words: Sequence[Word]) -> Iterator[list[Word]]:
    """Where a cue is full it ends at its last punctuation, unless that is near its start."""
    cue: list[Word] = []
    for word in words:
        if cue and (word.start_s - cue[-1].end_s > PAUSE_S or (cue[-1].ends_sentence and len(cue) > 3)):
            yield cue
            cue = []
        while cue and (word.end_s - cue[0].start_s > LONGEST_S or len(_lines(person, [*cue, word])) > 2):
            marks = [n for n, one in enumerate(cue, 1) if one.ends_clause or one.ends_sentence]
            count = marks[-1] if marks and marks[-1] > len(cue) / 3 else len(cue)
            yield cue[:count]
            cue = cue[count:]
        cue.append(word)
    if cue:
        yield cue


def _lines(person: str, words: Sequence[Word]) -> list[str]:
    lines = [[Word(f"{person}:", 0, 0)]]
    for n, word in enumerate(words):
        spaced = word if n else Word(word.word, 0, 0)
        if _columns(text_of([*lines[-1], spaced])) > LINE_COLUMNS:
            lines.append([])
        lines[-1].append(spaced)
    return [text_of(line) for line in lines]


def _columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _timing(cue: Subtitle) -> str:
    return f"{_timestamp(cue.start_s)} --> {_timestamp(cue.end_s)}"


def _timestamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
