"""Gives people their turns: pauses, interjections, interruptions and silent mouthing."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lookwho.hardware.room.scenario import SoundSource, Take
from lookwho.hardware.room.talkers import Phrase, Talker

BREATH_S = 0.2  # the least time between one person's takes
LULL_S = (2.0, 9.0)


@dataclass(frozen=True)
class Manner:
    gap_s: tuple[float, float] = (0.2, 0.9)  # between turns
    phrases: tuple[int, int] = (1, 3)  # per turn
    short: float = 0.0  # share of turns that are only a word or two
    overlap: float = 0.0  # share of turns that start before the last has ended
    mouthing: float = 0.0  # share of a listener's time with lips moving in silence
    lulls: float = 0.0  # share of turns after which nobody speaks for several seconds


def converse(
    people: Sequence[SoundSource], seconds: float, manner: Manner, seed: int
) -> tuple[SoundSource, ...]:
    """The same people with their takes."""
    rng = np.random.default_rng(seed)
    scripts = [_script(person.talker, rng) for person in people]
    takes: list[list[Take]] = [[] for _ in people]
    turns = np.zeros(len(people))
    last, start_s, quiet_s = -1, rng.uniform(0.6, 1.5), 0.0
    while start_s < seconds:
        free = [
            index
            for index, person in enumerate(people)
            if person.present(start_s, start_s + 1)
            and not (takes[index] and takes[index][-1].end_s + BREATH_S > start_s)
        ]
        if not free:
            start_s += 0.3
            continue
        # Whoever has had the fewest turns tends to go next.
        last = min(free, key=lambda index: (index == last, turns[index] + rng.uniform(0, 2.5)))
        turn = _turn(people[last], scripts[last], start_s, seconds, manner, rng)
        takes[last] += turn
        turns[last] += 1
        quiet_s = max(quiet_s, turn[-1].end_s if turn else start_s + 0.1)
        if rng.random() < manner.overlap:
            start_s = max(quiet_s - rng.uniform(0.4, 2.0), start_s + 0.4)
        else:
            lull = manner.lulls and rng.random() < manner.lulls
            start_s = quiet_s + rng.uniform(*(LULL_S if lull else manner.gap_s))
    spoken = [dataclasses.replace(p, takes=tuple(own)) for p, own in zip(people, takes, strict=True)]
    return tuple(_with_mouthing(person, seconds, manner.mouthing, rng) for person in spoken)


def _script(talker: Talker, rng: np.random.Generator) -> Iterator[Phrase]:
    """Every phrase once before any is repeated."""
    while True:
        yield from (talker.phrases[index] for index in rng.permutation(len(talker.phrases)))


def _turn(
    person: SoundSource,
    script: Iterator[Phrase],
    start_s: float,
    seconds: float,
    manner: Manner,
    rng: np.random.Generator,
) -> list[Take]:
    short = rng.random() < manner.short
    takes, gain_db = [], rng.uniform(-2, 2)
    for _ in range(1 if short else rng.integers(*manner.phrases, endpoint=True)):
        phrase = next(script)
        if short:
            phrase = Phrase(
                phrase.path, phrase.start_s, min(phrase.end_s, phrase.start_s + rng.uniform(0.4, 0.8))
            )
        take = Take(start_s, phrase, gain_db)
        if take.end_s > seconds or not person.present(start_s, take.end_s):
            break
        takes.append(take)
        start_s = take.end_s + BREATH_S + min(rng.exponential(0.12), 0.6)
    return takes


def _with_mouthing(
    person: SoundSource, seconds: float, share: float, rng: np.random.Generator
) -> SoundSource:
    if not share or not person.talker.rests:
        return person
    silent, time_s = [], 0.0
    for phrase in _script(person.talker, rng):
        take = Take(
            time_s + BREATH_S + rng.exponential(phrase.seconds * (1 / share - 1)), phrase, audible=False
        )
        time_s = take.end_s
        if time_s > seconds:
            break
        if person.present(take.start_s, time_s) and not person.takes_within(take.start_s - 0.5, time_s + 0.5):
            silent.append(take)
    takes = sorted([*person.takes, *silent], key=lambda take: take.start_s)
    return dataclasses.replace(person, takes=tuple(takes))
