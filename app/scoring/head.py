"""How soon and how exactly a head turned to each speaker of a simulated conversation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookwho.core.geometry import Bearing
from lookwho.core.messages.clock import FRAME_S, block_start_s
from lookwho.hardware.room.scenario import Scenario

CENTRED_DEG = 10.0


class Look(NamedTuple):
    """How the head met one turn of a speaker who was not yet centred."""

    start_s: float
    away_deg: float
    delay_s: float  # until within CENTRED_DEG; infinite if the turn ended first
    overshoot_deg: float


def looks(scenario: Scenario, track: Sequence[Bearing]) -> list[Look]:
    """A turn lasts until someone else starts."""
    times_s = block_start_s(0) + FRAME_S * np.arange(len(track))
    pans_deg = np.array(track)[:, 0]
    takes = sorted(
        (t.start_s, n) for n, person in enumerate(scenario.people) for t in person.takes if t.audible
    )
    turns = [take for index, take in enumerate(takes) if not index or takes[index - 1][1] != take[1]]
    found = []
    for (start_s, who), (end_s, _) in zip(turns, [*turns[1:], (scenario.seconds, 0)], strict=True):
        frames = np.flatnonzero((times_s >= start_s) & (times_s < end_s))
        spot = scenario.people[who].spot
        off_deg = np.array([spot(times_s[n]).bearing.azimuth_deg - pans_deg[n] for n in frames])
        if len(frames) and abs(off_deg[0]) > CENTRED_DEG:
            delay_s = times_s[frames][abs(off_deg) <= CENTRED_DEG].min(initial=np.inf) - start_s
            beyond_deg = -off_deg * np.sign(off_deg[0])
            found.append(Look(start_s, float(off_deg[0]), float(delay_s), float(beyond_deg.max(initial=0))))
    return found
