"""How well the head follows a conversation: `python -m lookwho.bench.robot TALKERS --gallery FILE`.

The room, the stages and attention run in closed loop in simulated time, with a real head's dynamics.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lookwho.bench.attention import Look, Senses, follow, looks, senses_of
from lookwho.configs.head import Head
from lookwho.core.messages.fusion import Verdict
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.inputs import Poses
from lookwho.core.metrics.turns import Score, score_turns, total
from lookwho.core.setup import Setup
from lookwho.core.turns import turns_of
from lookwho.hardware.heads import dynamixel
from lookwho.hardware.heads.emulators.ptu import PtuUnit
from lookwho.hardware.heads.motion import Axis
from lookwho.hardware.room.gathering import gathering
from lookwho.hardware.room.scenario import Scenario
from lookwho.hardware.room.simulator import Room
from lookwho.hardware.room.talkers import Talker, read_talkers
from lookwho.hardware.room.truth import true_turns
from lookwho.loading import load_setup

PEOPLE = 5
FIRST_SEED = 100  # attention was developed on lower ones


class Followed(NamedTuple):
    looks: list[Look]
    score: Score


def axes_of(driver: str) -> tuple[Axis, Axis]:
    """As that driver sets up its emulated unit, at the default speed cap."""
    speed = Head("ptu", "").max_speed_deg_s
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
    said, strangers = (
        turns_of(one.event for one in verdicts),
        [p.name for p in scenario.people if not p.known],
    )
    return Followed(looks(scenario, track), score_turns(true_turns(scenario), said, strangers=strangers))


def five_of(talkers: Sequence[Talker], setup: Setup, seconds: float, seed: int) -> Scenario:
    chosen = [talkers[index] for index in np.random.default_rng(seed).permutation(len(talkers))[:PEOPLE]]
    strangers = {talker.name for talker in chosen} - set(setup.enrolled.voices.owners)
    return gathering(chosen, seconds, seed, strangers=strangers)


def summary(runs: Sequence[Followed]) -> str:
    found, score = [look for run in runs for look in run.looks], total(run.score for run in runs)
    delays_s, overshoots_deg = [look.delay_s for look in found], [look.overshoot_deg for look in found]
    if not found:
        return "The head never had to turn."
    median_s, slow_s = np.quantile(delays_s, [0.5, 0.9], method="inverted_cdf")
    return (
        f"Turns: {len(found)}, of which never reached: {np.isinf(delays_s).sum()}\n"
        f"To within 10°: median {median_s:.2f} s, 90% {slow_s:.2f} s\n"
        f"Overshoot: median {np.median(overshoots_deg):.1f}°, 90% {np.quantile(overshoots_deg, 0.9):.1f}°, "
        f"largest {max(overshoots_deg):.1f}°, over 3° in {np.greater(overshoots_deg, 3).sum()}\n"
        f"Identity per 1 s step: {score.step_accuracy:.3f} of {score.steps:.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("talkers", type=Path, help="a folder of clips for each person")
    add("--gallery", type=Path, required=True, help="whoever is not in it is a stranger")
    add("--head", choices=("dynamixel", "ptu"), default="dynamixel")
    add("--runs", type=int, default=4)
    add("--seconds", type=float, default=60)
    args = parser.parse_args()
    setup, talkers = load_setup(gallery=args.gallery), read_talkers(args.talkers)
    runs = []
    for seed in range(FIRST_SEED, FIRST_SEED + args.runs):
        runs.append(followed(setup, five_of(talkers, setup, args.seconds, seed), axes_of(args.head)))
        print(f"Run {len(runs)}. " + summary(runs[-1:]).replace("\n", ". "), file=sys.stderr)
    print(summary(runs))


if __name__ == "__main__":
    main()
