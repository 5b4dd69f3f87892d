"""The grid of time that all stages share.

Tick n is the 0.2 s that end at n * 0.2 s. Stages work on *blocks*: block n is tick n shifted later by the
look-ahead, and the event of tick n rests on blocks 0 to n. Block 0 starts before the input does, is padded,
and has no event.
"""

import math

TICK_S = 0.2
LOOKAHEAD_S = 0.12
LAG_TICKS = 2  # what is fed back at tick n applies from tick n + 2, so replay and live agree

RATE_HZ = 16_000
BLOCK_SAMPLES = 3200
FRAME_S = 0.04
BLOCK_FRAMES = 5
FRAME_SAMPLES = BLOCK_SAMPLES // BLOCK_FRAMES
EVENT_FRAME = BLOCK_FRAMES - round(LOOKAHEAD_S / FRAME_S)  # of a block: the one at its event's time


def tick_end_s(tick: int) -> float:
    return round(tick * TICK_S, 1)


def block_end_s(tick: int) -> float:
    return tick * TICK_S + LOOKAHEAD_S


def block_start_s(tick: int) -> float:
    return block_end_s(tick - 1)


def block_at(time_s: float) -> int:
    return math.ceil((time_s - LOOKAHEAD_S) / TICK_S)


def frame_times_s(tick: int) -> list[float]:
    """When each of a block's five frames begins."""
    return [block_start_s(tick) + index * FRAME_S for index in range(BLOCK_FRAMES)]
