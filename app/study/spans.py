"""Sets of time, as sorted spans that do not touch."""

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from lookwho.core.formats.labels import Span
from lookwho.core.messages.fusion import Segment
from lookwho.core.timeline.turns import Turn

K = TypeVar("K")
Spoken = Iterable[Segment | Turn]


def union(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start_s, end_s in sorted(spans):
        if joined and start_s <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end_s)
        else:
            joined.append((start_s, end_s))
    return joined


def length_s(spans: Iterable[Span]) -> float:
    return sum(end_s - start_s for start_s, end_s in spans)


def inside(span: Span, spans: Sequence[Span]) -> list[Span]:
    first = bisect.bisect(spans, span[0], key=lambda one: one[1])
    last = bisect.bisect_left(spans, span[1], key=lambda one: one[0])
    return [(max(start_s, span[0]), min(end_s, span[1])) for start_s, end_s in spans[first:last]]


def outside(span: Span, spans: Sequence[Span]) -> list[Span]:
    edges = [span[0], *itertools.chain(*inside(span, spans)), span[1]]
    return [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if b > a]


def shared_s(some: Iterable[Span], spans: Sequence[Span]) -> float:
    return sum(length_s(inside(span, spans)) for span in some)


def stretches(spans: Iterable[tuple[K, float, float]]) -> Iterator[tuple[Span, set[K]]]:
    """The time from each edge to the next, with the keys whose spans cover it."""
    changes: defaultdict[float, Counter[K]] = defaultdict(Counter)
    for key, start_s, end_s in spans:
        changes[round(start_s, 3)][key] += 1
        changes[round(end_s, 3)][key] -= 1
    covering: Counter[K] = Counter()
    for span in itertools.pairwise(sorted(changes)):
        covering += changes[span[0]]
        yield span, set(covering)


def by_person(spoken: Spoken) -> dict[str, list[Span]]:
    spans = defaultdict(list)
    for one in spoken:
        spans[one.person].append((one.start_s, one.end_s))
    return {person: union(own) for person, own in spans.items()}


def alone(spoken: Spoken) -> dict[str, list[Span]]:
    """When each person speaks and nobody else does."""
    spans = defaultdict(list)
    for span, people in stretches((one.person, one.start_s, one.end_s) for one in spoken):
        if len(people) == 1:
            spans[people.pop()].append(span)
    return {person: union(own) for person, own in spans.items()}
