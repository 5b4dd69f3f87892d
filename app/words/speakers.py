"""Gives words their speakers. It needs no sound, so a relabelled timeline relabels the words at once."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from lookwho.core.gallery.names import is_guest
from lookwho.core.messages.fusion import Segment
from lookwho.core.timeline.timeline import Timeline
from lookwho.core.timeline.turns import Turn
from lookwho.words.transcript import Transcript, Utterance, Word, Wording, text_of

REACH_S = 2.0  # a word further than this from anyone's speech has no speaker
SLACK_S = 0.25  # how far off a word's time, or a segment's edge, commonly is
LONGEST_WORD_S = 0.6  # a recogniser counts the pause before a word into it
PAUSE_S, LONG_PAUSE_S = 0.4, 2.0
# The price of a change of speaker, where 1 is a word given to someone who is silent.
AFTER_SENTENCE, AFTER_CLAUSE, WITHIN_CLAUSE = 0.05, 0.6, 1.5

Speech = Segment | Turn
Misfits = dict[str | None, float]  # of one word, by person: from 0, while they speak, to 1


def with_speakers(wording: Wording, speech: Iterable[Speech]) -> Transcript:
    """`speech` is a timeline's segments, or any turns."""
    words = wording.words
    people = _cheapest_path(words, _misfits(words, speech))
    starts = [
        n
        for n, word in enumerate(words)
        if not n or people[n] != people[n - 1] or word.start_s - words[n - 1].end_s > LONG_PAUSE_S
    ]
    turns = (_utterance(people[a], words[a:b]) for a, b in itertools.pairwise([*starts, len(words)]))
    return Transcript(wording.language, tuple(turns))


def said_in(words: list[Word], timeline: Timeline) -> tuple[Utterance, ...]:
    """New words, with the speakers that the timeline has for them so far."""
    if not words:
        return ()
    return with_speakers(Wording(None, words), timeline.turns(words[0].start_s - REACH_S)).turns


def _utterance(person: str | None, words: Sequence[Word]) -> Utterance:
    known, end_s = person is not None and not is_guest(person), max(word.end_s for word in words)
    return Utterance(person, known, words[0].start_s, end_s, text_of(words), tuple(words))


def _misfits(words: Sequence[Word], speech: Iterable[Speech]) -> list[Misfits]:
    # A corrected timeline fills the pauses within its turns, and a word in one is whoever's speaks then.
    voiced = (one for one in speech if isinstance(one, Turn) or one.id >= 0)
    waiting = sorted(voiced, key=lambda one: one.start_s, reverse=True)
    near: list[Speech] = []
    found: list[Misfits] = [{} for _ in words]
    middles_s = [word.end_s - min(word.end_s - word.start_s, LONGEST_WORD_S) / 2 for word in words]
    for at_s, n in sorted(zip(middles_s, itertools.count())):
        while waiting and waiting[-1].start_s < at_s + REACH_S:
            near.append(waiting.pop())
        near = [one for one in near if one.end_s > at_s - REACH_S]
        for one in near:
            away_s = max(one.start_s - at_s, at_s - one.end_s, 0)
            found[n][one.person] = min(away_s / (away_s + SLACK_S), found[n].get(one.person, 1))
    return [misfits or {None: 0.0} for misfits in found]


def _changes(words: Sequence[Word]) -> Iterator[float]:
    """The price of a change before each word. Speakers seldom change in the middle of a phrase."""
    yield 0.0
    for before, word in itertools.pairwise(words):
        if before.ends_sentence or word.start_s - before.end_s > PAUSE_S:
            yield AFTER_SENTENCE
        else:
            yield AFTER_CLAUSE if before.ends_clause else WITHIN_CLAUSE


def _cheapest_path(words: Sequence[Word], misfits: Sequence[Misfits]) -> list[str | None]:
    """The Viterbi algorithm, over the few people who speak near each word."""
    totals: Misfits = {None: 0.0}
    trail = []
    for own, change in zip(misfits, _changes(words), strict=False):
        best = min(totals, key=totals.__getitem__)
        changed = totals[best] + change
        trail.append({one: one if one in totals and totals[one] <= changed else best for one in own})
        totals = {one: misfit + min(totals.get(one, changed), changed) for one, misfit in own.items()}
    person, people = min(totals, key=totals.__getitem__), []
    for came_from in reversed(trail):
        people.append(person)
        person = came_from[person]
    return people[::-1]
