"""People around the robot, for a head that follows their conversation."""

from collections.abc import Collection, Sequence

import numpy as np

from lookwho.hardware.room.conversation import Manner, converse
from lookwho.hardware.room.scenario import Scenario, SoundSource, Spot, Stay, standing
from lookwho.hardware.room.talkers import Talker

TAKING_TURNS = Manner(gap_s=(0.3, 0.9), phrases=(2, 3))
DOOR_M = 2.6
WALK_S = 2.0


def gathering(
    talkers: Sequence[Talker],
    seconds: float,
    seed: int = 0,
    *,
    spread_deg: float = 180,
    strangers: Collection[str] = (),
    manner: Manner = TAKING_TURNS,
) -> Scenario:
    """Evenly over the spread, in a seeded order.

    Of four or more, the last joins after a quarter of the time and the first leaves after three quarters.
    """
    rng = np.random.default_rng(seed)
    spread_deg = min(spread_deg, 360 - 360 / len(talkers))
    azimuths_deg = rng.permutation(np.linspace(-spread_deg / 2, spread_deg / 2, len(talkers)))
    spots = [Spot(float(azimuth), rng.uniform(1.1, 1.7), rng.uniform(-0.1, 0.15)) for azimuth in azimuths_deg]
    stays: list[Stay] = [standing(spot) for spot in spots]
    if len(talkers) >= 4:
        leave_s, join_s = 0.75 * seconds, 0.25 * seconds
        stays[0] = (*standing(spots[0], 0, leave_s), (leave_s + WALK_S, spots[0]._replace(distance_m=DOOR_M)))
        stays[-1] = ((join_s, spots[-1]._replace(distance_m=DOOR_M)), *standing(spots[-1], join_s + WALK_S))
    people = [
        SoundSource(talker, (stay,), gain_db=rng.uniform(-2, 2), known=talker.name not in strangers)
        for talker, stay in zip(talkers, stays, strict=True)
    ]
    return Scenario(seconds, converse(people, seconds, manner, seed), seed=seed)
