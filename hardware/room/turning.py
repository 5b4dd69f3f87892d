"""Training scenarios in which the head turns to each speaker, by a script that knows who speaks."""

import dataclasses

import numpy as np

from lookwho.core.geometry import Bearing
from lookwho.core.messages.clock import FRAME_S, frame_times_s
from lookwho.core.messages.inputs import Poses
from lookwho.hardware.heads.motion import Axis
from lookwho.hardware.room.conversation import Manner
from lookwho.hardware.room.gathering import gathering
from lookwho.hardware.room.scenario import Scenario, Walls
from lookwho.hardware.room.simulator import Room
from lookwho.hardware.room.variety import SceneMaterial, random_rig

PAN_LIMIT_DEG = 150
MISLED_SHARE = 0.25  # of turns, which first go to the wrong place


def turning_scenario(material: SceneMaterial, seconds: float, seed: int) -> Scenario:
    rng = np.random.default_rng(seed)
    talkers = [material.talkers[i] for i in rng.permutation(len(material.talkers))[: rng.integers(3, 7)]]
    scenario = gathering(
        talkers,
        seconds,
        seed,
        spread_deg=rng.uniform(100, 260),
        strangers=[one.name for one in talkers if one.name in material.strangers or rng.random() < 0.15],
        manner=Manner((0.1, 1.0), (1, 3), overlap=rng.uniform(0, 0.2), mouthing=rng.uniform(0, 0.15)),
    )
    return dataclasses.replace(
        scenario,
        rig=random_rig(float(rng.choice([70, 80, 90])), seed % 4, rng),
        walls=Walls(rt60_s=rng.uniform(0.2, 0.7)),
        snr_db=rng.uniform(8, 30),
        motor_db=rng.uniform(-20, -5),
    )


def scripted_poses(scenario: Scenario) -> list[Poses]:
    """Late by a reaction, and roughly at first, as a head that goes by ear is."""
    rng = np.random.default_rng([scenario.seed, 3])
    takes = [(take.start_s, person) for person in scenario.people for take in person.takes if take.audible]
    moves, faced = [], None
    for start_s, person in sorted(takes, key=lambda pair: pair[0]):
        if person is not faced:
            faced, pan_deg = person, person.spot(start_s).bearing.azimuth_deg
            miss_deg = rng.normal(0, 40 if rng.random() < MISLED_SHARE else 4)
            moves += [
                (start_s + rng.uniform(0.2, 0.6), pan_deg + miss_deg),
                (start_s + rng.uniform(1, 1.6), pan_deg),
            ]
    moves.sort(reverse=True)
    pan, blocks = Axis(rng.uniform(80, 160), rng.choice([150, 600, 1500]), 20), []
    for tick in Room(scenario).ticks:
        poses = []
        for time_s in frame_times_s(tick):
            while moves and moves[-1][0] <= time_s:
                pan.target = float(np.clip(moves.pop()[1], -PAN_LIMIT_DEG, PAN_LIMIT_DEG))
            poses.append(Bearing(float(pan.position)))
            pan.advance(FRAME_S)
        blocks.append(Poses(tick, tuple(poses)))
    return blocks
