"""How well the head follows a conversation.

The room, the stages and attention run in closed loop in simulated time, with a real head's dynamics.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lookwho.bench.closed_loop import Senses, follow, noise_alone, senses_of
from lookwho.bench.inputs import Bench, Footage
from lookwho.configs.head import Head
from lookwho.core.messages.fusion import Verdict
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.inputs import Poses
from lookwho.core.messages.setup import Setup
from lookwho.core.timeline.turns import turns_as_told
from lookwho.hardware.heads import dynamixel
from lookwho.hardware.heads.emulators.ptu import PtuUnit
from lookwho.hardware.heads.motion import Axis
from lookwho.hardware.room.gathering import gathering
from lookwho.hardware.room.scenario import Scenario
from lookwho.hardware.room.simulator import Room
from lookwho.hardware.room.talkers import Talker, clips_in
from lookwho.hardware.room.truth import true_turns
from lookwho.outputs.tables import Figures, Rows
from lookwho.scoring.head import Look, looks
from lookwho.scoring.turns import Score, score_turns, total

PEOPLE = 5
HEADS = ("dynamixel", "ptu")
SEEDS = range(100, 103)  # attention was developed on lower ones


class Followed(NamedTuple):
    looks: list[Look]
    score: Score


def axes_of(driver: str) -> tuple[Axis, Axis]:
    """As that driver sets up its emulated unit, at the default speed cap."""
    speed = Head("ptu", "unused").max_speed_deg_s
    if driver == "dynamixel":
        acceleration = dynamixel.ACCELERATION * dynamixel.ACCELERATION_UNIT_DEG_S2
        return Axis(speed, acceleration), Axis(speed, acceleration)
    pan, tilt = PtuUnit().axes
    pan.speed = tilt.speed = speed
    return pan, tilt


def followed(setup: Setup, scenario: Scenario, axes: tuple[Axis, Axis]) -> Followed:
    """Names are scored as they were given at the time, without hindsight."""
    verdicts: list[Verdict] = []

    def senses(setup: Setup, room: Room) -> Senses:
        sense = senses_of(setup, room)

        def keep(poses: Poses) -> tuple[Verdict | None, Hearing | None]:
            verdict, hearing = sense(poses)
            verdicts.extend([verdict] if verdict else [])
            return verdict, hearing

        return keep

    track = follow(setup, scenario, senses, axes=axes)
    said = turns_as_told(one.event for one in verdicts)
    strangers = [person.name for person in scenario.people if not person.known]
    return Followed(looks(scenario, track), score_turns(true_turns(scenario), said, strangers=strangers))


def gathered(
    talkers: Sequence[Talker], setup: Setup, seconds: float, seed: int, count: int = PEOPLE
) -> Scenario:
    chosen = [talkers[index] for index in np.random.default_rng(seed).permutation(len(talkers))[:count]]
    strangers = {talker.name for talker in chosen} - set(setup.enrolled.voices.owners)
    return gathering(chosen, seconds, seed, strangers=strangers)


def figures(runs: Sequence[Followed]) -> Figures:
    found, score = [look for run in runs for look in run.looks], total(run.score for run in runs)
    row: Figures = {"turns": len(found), "right_per_step": score.step_accuracy}
    if not found:
        return row
    delays_s, overshoots_deg = np.array([(look.delay_s, look.overshoot_deg) for look in found]).T
    return row | {
        "reached": float(np.isfinite(delays_s).mean()),
        "delay_p50_s": float(np.percentile(delays_s, 50, method="inverted_cdf")),
        "delay_p90_s": float(np.percentile(delays_s, 90, method="inverted_cdf")),
        "overshoot_p50_deg": float(np.median(overshoots_deg)),
        "overshoot_max_deg": float(overshoots_deg.max()),
    }


def attention(bench: Bench) -> Rows:
    """Conversations with each head and, given `data`, noise alone for ten times the length of one."""
    setup, seconds = bench.setup(Footage(bench.folder, None, 0)), 3 * bench.seconds
    rooms = [gathered(bench.cast, setup, seconds, seed, bench.faces or PEOPLE) for seed in SEEDS]
    rows: Rows = {head: figures([followed(setup, room, axes_of(head)) for room in rooms]) for head in HEADS}
    if bench.data and (noises := clips_in(bench.data / "noise")):
        rows["noise alone"] = {"moved_deg": moved_deg(setup, noise_alone(noises, 10 * seconds, SEEDS[0]))}
    return rows


def moved_deg(setup: Setup, empty_room: Scenario) -> float:
    track = follow(setup, empty_room, functools.partial(senses_of, picture=False))
    return float(np.abs(np.diff(track, axis=0)).sum())
