"""The head in closed loop with the simulated room, in simulated time."""

from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path

import msgspec
import numpy as np

from lookwho.core.attention.policy import Gaze
from lookwho.core.geometry import Bearing
from lookwho.core.messages.base import Message
from lookwho.core.messages.clock import BLOCK_FRAMES, FRAME_S, block_end_s, frame_times_s
from lookwho.core.messages.fusion import Verdict
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.inputs import Frames, Poses
from lookwho.core.messages.setup import Setup
from lookwho.core.pipeline.local import Pipeline
from lookwho.hardware.heads.motion import Axis
from lookwho.hardware.room.scenario import Scenario, SoundSource, Spot
from lookwho.hardware.room.simulator import Room
from lookwho.hardware.room.variety import noise_source

BRISK = Axis(speed=140.0, acceleration=1500.0)  # as the Dynamixel driver moves
DELAY_S = 0.08  # from a block's end to the head acting on it

Senses = Callable[[Poses], tuple[Verdict | None, Hearing | None]]


def senses_of(setup: Setup, room: Room, *, picture: bool = True) -> Senses:
    heard: list[Message] = []
    pipeline = Pipeline(
        setup, lambda message: heard.append(message) if isinstance(message, Hearing) else None
    )

    def sense(poses: Poses) -> tuple[Verdict | None, Hearing | None]:
        frames = room.frames(poses) if picture else Frames(poses.tick, ())
        verdict, hearing = pipeline.step([room.sound(poses), frames, poses]), heard.pop()
        return verdict, hearing if isinstance(hearing, Hearing) else None

    return sense


def follow(
    setup: Setup,
    scenario: Scenario,
    senses: Callable[[Setup, Room], Senses] = senses_of,
    axes: tuple[Axis, Axis] = (BRISK, BRISK),
) -> list[Bearing]:
    """The head's pose in every frame from block 0 on. `axes` are pan and tilt, and are only copied."""
    setup, room = msgspec.structs.replace(setup, rig=scenario.rig), Room(scenario)
    sense, gaze = senses(setup, room), Gaze(setup)
    pan, tilt = map(copy, axes)
    track, sent = [], None
    for tick in room.ticks:
        for time_s in frame_times_s(tick):
            track.append(Bearing(pan.position, tilt.position))
            if sent and time_s >= block_end_s(tick - 1) + DELAY_S - 1e-6:
                pan.target, tilt.target = sent
            pan.advance(FRAME_S)
            tilt.advance(FRAME_S)
        poses = Poses(tick, tuple(track[-BLOCK_FRAMES:]))
        sent = gaze.step(*sense(poses), poses)
    return track


def noise_alone(paths: Sequence[Path], seconds: float, seed: int) -> Scenario:
    """The recordings one after another, as loud as speech, each from a place of its own."""
    random = np.random.default_rng(seed)
    noises: list[SoundSource] = []
    start_s = 1.0
    while start_s < seconds:
        for index in random.permutation(len(paths)):
            spot = Spot(random.choice([-1, 1]) * random.uniform(20, 160), random.uniform(1, 2.2))
            noises.append(noise_source(paths[index], spot, start_s, longest_s=30))
            start_s = noises[-1].takes[0].end_s + random.uniform(0.3, 1.5)
    return Scenario(seconds, (), tuple(noises), seed=seed)
