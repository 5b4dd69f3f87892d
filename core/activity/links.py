"""Links a segment of speech to the faces that were in view, on the evidence of the whole of it."""

import math

import numpy as np
from msgspec.structs import replace

from lookwho.core.activity.delay import Delay
from lookwho.core.activity.evidence import (
    DIRECTION,
    MOUTH,
    around,
    direction_columns,
    mouth_columns,
    out_of_view,
    source,
)
from lookwho.core.activity.history import CueSpan
from lookwho.core.activity.senses import Senses
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.base import Record
from lookwho.core.messages.clock import FRAME_S, TICK_S, block_at, block_end_s
from lookwho.core.messages.hearing import VoiceSegment

COLUMNS = 2 * (len(MOUTH) + len(DIRECTION) + 1)
# Real cameras show the speaker more often than the composed scenes do, and real listeners seldom mouth words.
IN_VIEW, MOVES_LIKE_SPEECH = 1.0, 4.0  # log odds
SHORTEST_PART_TICKS = 3
CHANGE = 4.0  # the log odds for two faces against one at which a segment is cut


class Observed(Record, frozen=True):
    """What was seen and heard during a segment. It is kept, to be judged again when more is known."""

    span: CueSpan
    directions: Floats  # faces x DIRECTION, against someone out of view
    source: Floats | None  # a distribution over AZIMUTHS_DEG
    source_deg: float | None


def observe(segment: VoiceSegment, senses: Senses) -> Observed:
    history, compass = senses.history, senses.compass
    first, last = _ticks(segment, history.tick)
    azimuths_deg, directions = history.azimuths_deg(first, last), history.directions(first, last)
    span = history.span(first, last, list(azimuths_deg))
    columns = np.zeros((len(azimuths_deg), len(DIRECTION)))
    if not directions.any():
        return Observed(span, columns, None, None)
    if places := [around(deg) for deg in azimuths_deg.values() if deg is not None]:
        rows = direction_columns(directions, np.array([*places, out_of_view(compass.in_view())]))
        columns[[deg is not None for deg in azimuths_deg.values()]] = rows[:-1] - rows[-1] * [1, 1, 0]
    return Observed(
        span, columns, source(directions).astype(np.float32), compass.peak_deg(directions.sum(axis=0))
    )


def link_columns(observed: Observed, delay: Delay) -> Floats:
    """Faces x COLUMNS: each cue, and again as it grows with the segment's length."""
    span = observed.span
    mouths = mouth_columns(span, delay, delay.ticks)
    crowd = mouths[:, :1] * math.log(max(mouths[:, 0].sum(), 1))
    columns = np.hstack([mouths, observed.directions, crowd])
    return np.hstack([columns, columns * (math.sqrt(len(span.speech) * TICK_S) - 1)])


def links(observed: Observed, delay: Delay, weights: Floats) -> dict[int, float]:
    """For each face, the log odds that it speaks the segment, against someone out of view."""
    columns = link_columns(observed, delay)
    seen, lips = columns[:, MOUTH.index("seen")], np.clip(1.5 * columns[:, MOUTH.index("lips")], 0, 1)
    log_odds = columns @ weights + IN_VIEW * seen + MOVES_LIKE_SPEECH * lips * (1 - delay.missing)
    return dict(zip(observed.span.faces, log_odds.tolist(), strict=True))


def cut_at_change(segment: VoiceSegment, senses: Senses, weights: Floats) -> list[VoiceSegment]:
    """The segment, or its two parts if one face begins it and another ends it."""
    first, last = _ticks(segment, senses.history.tick)
    best, parts = CHANGE, [segment]
    several = len(senses.history.azimuths_deg(first, last)) > 1
    for tick in range(first + SHORTEST_PART_TICKS - 1, last + 1 - SHORTEST_PART_TICKS) if several else ():
        at_s = round(block_end_s(tick), 2)
        halves = [replace(segment, end_s=at_s), replace(segment, start_s=at_s)]
        before, after = (links(observe(half, senses), senses.delay, weights) for half in halves)
        one = max(0, *(before.get(face, 0) + after.get(face, 0) for face in before | after))
        if (gain := max([0, *before.values()]) + max([0, *after.values()]) - one) > best:
            best, parts = gain, halves
    # A print of two voices says little about either.
    shares = [(part.end_s - part.start_s) / (segment.end_s - segment.start_s) for part in parts]
    return [
        replace(part, embedded_s=part.embedded_s * share**4)
        for part, share in zip(parts, shares, strict=True)
    ]


def _ticks(segment: VoiceSegment, now: int) -> tuple[int, int]:
    last = min(block_at(segment.end_s - FRAME_S), now)
    return min(block_at(segment.start_s + FRAME_S), last), last
