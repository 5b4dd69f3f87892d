"""The figures of a conversation, from its turns and words. `docs/transcripts.md` defines each."""

import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from lookwho.core.gallery.names import is_guest
from lookwho.core.timeline.turns import Turn, disjoint
from lookwho.outputs.tables import Figures
from lookwho.words.transcript import Transcript

INTERRUPTION_S = 0.5  # a shorter overlap at a change of speaker is ordinary turn-taking


@dataclass
class Talk:
    """One person's part in a conversation, in a form that can be added up."""

    turns_s: list[float] = field(default_factory=list)
    gaps_s: list[float] = field(default_factory=list)  # before they took the floor
    overlap_s: float = 0.0
    interruptions: int = 0
    interrupted: int = 0
    words: int = 0
    transcribed_s: float = 0.0  # of their talk, in recordings that have words
    follows: Counter[str] = field(default_factory=Counter)  # how often they took the floor from whom

    @property
    def talk_s(self) -> float:
        return sum(self.turns_s)

    def add(self, other: "Talk", names: Mapping[str, str]) -> None:
        """`names` gives the other's labels their meaning here."""
        self.turns_s += other.turns_s
        self.gaps_s += other.gaps_s
        self.overlap_s += other.overlap_s
        self.interruptions += other.interruptions
        self.interrupted += other.interrupted
        self.words += other.words
        self.transcribed_s += other.transcribed_s
        self.follows.update({names.get(person, person): count for person, count in other.follows.items()})

    def figures(self, all_talk_s: float) -> Figures:
        return {
            "talk_s": round(self.talk_s, 3),
            "share": round(self.talk_s / all_talk_s, 4) if all_talk_s else None,
            "turns": len(self.turns_s),
            "median_turn_s": _median(self.turns_s),
            "longest_turn_s": max(self.turns_s, default=None),
            "median_gap_s": _median(self.gaps_s),
            "overlap_s": round(self.overlap_s, 3),
            "interruptions": self.interruptions,
            "interrupted": self.interrupted,
            "words": self.words if self.transcribed_s else None,
            "words_per_min": round(60 * self.words / self.transcribed_s, 1) if self.transcribed_s else None,
        }


Conversation = dict[str, Talk]  # by person, whoever talks most first


def conversation_of(turns: Sequence[Turn], transcript: Transcript | None = None) -> Conversation:
    turns, people = disjoint(turns), defaultdict[str, Talk](Talk)
    for turn in turns:
        people[turn.person].turns_s.append(turn.duration_s)
    for before, turn in _floor_changes(turns):
        own, gap_s = people[turn.person], round(turn.start_s - before.end_s, 3)
        own.follows[before.person] += 1
        if gap_s >= 0:
            own.gaps_s.append(gap_s)
        elif gap_s <= -INTERRUPTION_S:
            own.interruptions += 1
            people[before.person].interrupted += 1
    for person, seconds in _overlaps(turns):
        people[person].overlap_s += seconds
    if transcript:
        for own in people.values():
            own.transcribed_s = own.talk_s
        for said in transcript.turns:
            if said.person and said.person in people:
                people[said.person].words += sum(bool(word.bare) for word in said.words)
    return _most_first(people)


def study_of(recordings: Mapping[str, Conversation]) -> Conversation:
    """People with names are pooled. Guests are numbered per recording, so they stay apart."""
    people = defaultdict[str, Talk](Talk)
    for recording, conversation in recordings.items():
        names = {person: f"{recording}/{person}" for person in conversation if is_guest(person)}
        for person, talk in conversation.items():
            people[names.get(person, person)].add(talk, names)
    return _most_first(people)


def figures_of(conversation: Conversation) -> tuple[dict[str, Figures], Figures]:
    """Each person's, and everyone's together."""
    everyone = Talk()
    for talk in conversation.values():
        everyone.add(talk, {})
    all_talk_s = everyone.talk_s
    return {person: talk.figures(all_talk_s) for person, talk in conversation.items()}, everyone.figures(
        all_talk_s
    )


def _floor_changes(turns: Sequence[Turn]) -> Iterator[tuple[Turn, Turn]]:
    """A turn that lies wholly within another, such as "mhm", does not take the floor."""
    holder = None
    for turn in sorted(turns, key=lambda turn: (turn.start_s, -turn.end_s)):
        if holder is None or turn.end_s > holder.end_s:
            if holder and holder.person != turn.person:
                yield holder, turn
            holder = turn


def _overlaps(turns: Sequence[Turn]) -> Iterator[tuple[str, float]]:
    edges = sorted(
        edge for turn in turns for edge in ((turn.start_s, 1, turn.person), (turn.end_s, -1, turn.person))
    )
    speaking: set[str] = set()
    for (at_s, step, person), (next_s, _, _) in itertools.pairwise(edges):
        speaking = speaking | {person} if step > 0 else speaking - {person}
        if len(speaking) > 1:
            yield from ((one, next_s - at_s) for one in speaking)


def _most_first(people: Mapping[str, Talk]) -> Conversation:
    return dict(sorted(people.items(), key=lambda item: (-item[1].talk_s, item[0])))


def _median(values: Sequence[float]) -> float | None:
    return round(statistics.median(values), 3) if values else None
