"""What the page shows of one recording."""

import bisect
from collections import defaultdict

from lookwho.core.formats.results import TRANSCRIPT
from lookwho.core.timeline.turns import Turn
from lookwho.study.folder import Corrected
from lookwho.words.transcript import Word, read_transcript


def view_of(results: Corrected) -> dict[str, object]:
    turns, talk_s = results.timeline.turns(), results.timeline.talk_time_s()
    seen = set(results.draft.faces.values())
    return {
        "version": results.version(),
        "duration_s": results.duration_s(),
        "has_picture": bool(results.summary.get("picture_size")),
        "sound_apart": bool(results.summary.get("audio")),
        "people": [
            {"name": person, "talk_s": talk_s.get(person, 0), "seen": person in seen}
            for person in [*talk_s, *sorted(seen - talk_s.keys())]
        ],
        "turns": [
            {
                "person": turn.person or None,
                "start_s": turn.start_s,
                "end_s": turn.end_s,
                "confidence": turn.confidence,
                "words": [(word.word, word.start_s, word.end_s, word.joined) for word in words],
            }
            for turn, words in sorted(_with_words(turns, results).items(), key=lambda pair: pair[0].start_s)
        ],
        "last": results.corrections[-1].text if results.corrections else None,
        "unfit": [results.corrections[number].text for number in results.unfit],
    }


def _with_words(turns: list[Turn], results: Corrected) -> dict[Turn, list[Word]]:
    """Each word goes to its speaker's nearest turn. Words that have no speaker make turns of nobody's."""
    words: dict[Turn, list[Word]] = {turn: [] for turn in turns}
    own: defaultdict[str | None, list[Turn]] = defaultdict(list)
    for turn in turns:
        own[turn.person].append(turn)
    path = results.folder / TRANSCRIPT
    for said in read_transcript(path).turns if path.exists() else ():
        if not (theirs := own[said.person]):
            words[Turn("", False, said.start_s, said.end_s, 0.0)] = list(said.words)
            continue
        for word in said.words:
            words[_nearest(theirs, (word.start_s + word.end_s) / 2)].append(word)
    return words


def _nearest(turns: list[Turn], at_s: float) -> Turn:
    after = bisect.bisect(turns, at_s, key=lambda turn: turn.start_s)
    return min(
        turns[max(after - 1, 0) : after + 1], key=lambda one: max(one.start_s - at_s, at_s - one.end_s)
    )
