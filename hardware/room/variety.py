"""Varied scenarios for training, each from its seed. The head looks straight ahead in them."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lookwho.configs.rig import Camera, Microphones, Rig
from lookwho.core.geometry import wrap_deg
from lookwho.core.messages.clock import RATE_HZ
from lookwho.hardware.room.conversation import Manner, converse
from lookwho.hardware.room.portraits import FACE_M
from lookwho.hardware.room.scenario import Scenario, SoundSource, Spot, Stay, Take, Walls, standing
from lookwho.hardware.room.talkers import FACE_SHARE, Phrase, Talker, loud_spans, read_samples

Rng = np.random.Generator


@dataclass(frozen=True)
class SceneMaterial:
    talkers: Sequence[Talker]
    voices: Sequence[Talker] = ()  # heard from out of view, in every third scenario
    noises: Sequence[Path] = ()
    strangers: Sequence[str] = ()  # never known; others are strangers at random


def varied_scenario(material: SceneMaterial, seconds: float, seed: int) -> Scenario:
    """Consecutive seeds go round the microphone layouts and spread evenly over reverberation and noise."""
    rng = np.random.default_rng(seed)
    fov_deg = float(rng.choice([70, 80, 90]))
    people = _people(material, seconds, fov_deg, seed, rng)
    manner = Manner(
        gap_s=(0.0, float(rng.choice([0.5, 1.0, 1.5]))),
        phrases=(1, int(rng.integers(2, 6))),
        short=rng.uniform(0, 0.25),
        overlap=rng.uniform(0.25, 0.6) * (_spread(seed, 7) < 0.5),
        mouthing=rng.uniform(0.08, 0.35) * (rng.random() < 0.8),
        lulls=0.2 * (_spread(seed, 13) < 0.5),
    )
    noises = _noises(material.noises, seconds, rng)
    return Scenario(
        seconds,
        converse(people, seconds, manner, seed),
        noises,
        random_rig(fov_deg, seed % 5, rng),
        _walls([*people, *noises], round(0.15 + 0.65 * _spread(seed, 2), 2), rng),
        snr_db=round(30 * _spread(seed + 5, 3), 1),
        noise_slope=rng.uniform(0.3, 1.8),
        light=round(rng.uniform(0.3, 0.6) if rng.random() < 0.3 else rng.uniform(0.8, 1.1), 2),
        seed=seed,
    )


def _spread(seed: int, prime: int) -> float:
    """From 0 to 1, more evenly over a few seeds than chance would."""
    return (seed + 1) * math.sqrt(prime) % 1


def random_rig(fov_deg: float, layout: int, rng: Rng) -> Rig:
    """`layout` 0 and 3 are wide pairs, 1 a narrow pair, 2 a square and 4 one microphone."""
    positions_m: tuple[tuple[float, float], ...] = ()
    if layout == 2:
        a = float(rng.choice([0.02285, 0.032, 0.05]))
        positions_m = (a, a), (-a, a), (-a, -a), (a, -a)
    elif layout != 4:
        half_m = round(rng.uniform(0.029, 0.06) if layout == 1 else rng.uniform(0.06, 0.125), 3)
        positions_m = (0.0, half_m), (0.0, -half_m)
    return Rig(Camera(fov_deg), Microphones(positions_m))


def _people(
    material: SceneMaterial, seconds: float, fov_deg: float, seed: int, rng: Rng
) -> list[SoundSource]:
    count = 2 + int(5 * _spread(seed, 11))
    guests = min(int(rng.integers(1, 3)), count - 1) if material.voices and seed % 3 == 2 else 0
    talkers = [material.talkers[i] for i in rng.permutation(len(material.talkers))[: count - guests]]
    talkers += [material.voices[i] for i in rng.permutation(len(material.voices))[:guests]]
    talkers.sort(key=lambda talker: not talker.rests)
    filmed = sum(bool(talker.rests) for talker in talkers)
    in_view = filmed - int(filmed > 2 and not guests and rng.random() < 0.6)
    stays = _comings_and_goings(_seats(in_view, fov_deg, rng), seconds, fov_deg, rng)
    taken_deg: list[float] = []
    for _ in talkers[in_view:]:
        # A camera hides those beside it; a talker who is only heard may be anywhere when there is no picture.
        nearest_deg = fov_deg / 2 + 15 if in_view else 0
        drawn = rng.choice([-1, 1], 8) * rng.uniform(nearest_deg, rng.choice([100, 180]), 8)
        taken_deg.append(
            next((a for a in drawn if all(abs(wrap_deg(a - b)) > 20 for b in taken_deg)), drawn[0])
        )
        stays.append((standing(Spot(float(taken_deg[-1]), rng.uniform(1, 3), rng.uniform(-0.2, 0.4))),))
    return [
        SoundSource(
            talker,
            own,
            gain_db=rng.uniform(-5, 5),
            sway_m=rng.uniform(0.002, 0.025),
            known=talker.name not in material.strangers and (index == 0 or rng.random() > 0.2),
        )
        for index, (talker, own) in enumerate(zip(talkers, stays, strict=True))
    ]


def _seats(count: int, fov_deg: float, rng: Rng) -> list[Spot]:
    """Side by side within the frame, with nobody hidden."""
    distances_m = np.exp(rng.uniform(math.log(0.8), math.log(3), count))
    while (widths_deg := np.degrees(0.85 * FACE_M[1] / FACE_SHARE / distances_m)).sum() > fov_deg - 4:
        distances_m[distances_m.argmin()] *= 1.15
    gaps_deg = rng.dirichlet(np.ones(count + 1))[:count] * (fov_deg - 4 - widths_deg.sum())
    azimuths_deg = np.cumsum(gaps_deg + widths_deg) - widths_deg / 2 - (fov_deg - 4) / 2
    seats = [
        Spot(float(azimuth), float(distance), float(distance) * rng.uniform(-0.12, 0.12))
        for azimuth, distance in zip(azimuths_deg, distances_m, strict=True)
    ]
    return [seats[index] for index in rng.permutation(count)]


def _comings_and_goings(
    seats: list[Spot], seconds: float, fov_deg: float, rng: Rng
) -> list[tuple[Stay, ...]]:
    stays: list[tuple[Stay, ...]] = [(standing(seat),) for seat in seats]
    if len(seats) >= 2 and rng.random() < 0.3:  # two leave and come back in each other's seat
        gone_s = seconds * rng.uniform(0.35, 0.6)
        back_s = gone_s + rng.uniform(0.6, 3)
        stays[:2] = [(standing(seats[i], 0, gone_s), standing(seats[1 - i], back_s)) for i in (0, 1)]
    elif seats and rng.random() < 0.35:  # one steps back and returns
        away = seats[0]._replace(distance_m=min(seats[0].distance_m * 1.8, 3.2))
        times_s = np.sort(rng.uniform(0.1, 0.7, 2)) * seconds + [0, 3]
        moves = [(0, seats[0]), (times_s[0], seats[0]), (times_s[0] + 2, away), (times_s[1], away)]
        stays[0] = ((*moves, *standing(seats[0], times_s[1] + 2)),)
    if len(seats) >= 3 and rng.random() < 0.5:  # one walks in from the side, and perhaps out again
        seat = seats[-1]
        door = seat._replace(azimuth_deg=math.copysign(fov_deg / 2 + 15, seat.azimuth_deg))
        walk_s = math.radians(abs(door.azimuth_deg - seat.azimuth_deg)) * seat.distance_m / 0.6
        enter_s = seconds * rng.uniform(0.05, 0.35)
        leave_s = enter_s + walk_s + seconds * rng.uniform(0.35, 0.8)
        stays[-1] = (((enter_s, door), *standing(seat, enter_s + walk_s, leave_s), (leave_s + walk_s, door)),)
    return stays


def noise_source(
    path: Path, spot: Spot, start_s: float, longest_s: float = 1e9, gain_db: float = 0
) -> SoundSource:
    """A recording played once from its first sound on, as loud as speech at a gain of 0."""
    samples = read_samples(path)
    spans = loud_spans(samples) or [(0.0, len(samples) / RATE_HZ)]
    phrase = Phrase(path, spans[0][0], min(spans[-1][1], spans[0][0] + longest_s))
    return SoundSource(Talker(path.stem, (phrase,)), (standing(spot),), (Take(start_s, phrase),), gain_db)


def _noises(paths: Sequence[Path], seconds: float, rng: Rng) -> tuple[SoundSource, ...]:
    noises = []
    for _ in range(rng.poisson(seconds / 9) if paths and rng.random() < 0.7 else 0):
        spot = Spot(rng.uniform(-180, 180), rng.uniform(1, 2.2), rng.uniform(-0.8, 0.4))
        noise = noise_source(paths[int(rng.integers(len(paths)))], spot, seconds * rng.uniform(0, 0.95), 12)
        lasting = noise.takes[0].phrase.seconds > 3
        noises.append(
            dataclasses.replace(noise, gain_db=rng.uniform(-14, -2) if lasting else rng.uniform(-6, 5))
        )
    return tuple(noises)


def _walls(sources: Sequence[SoundSource], rt60_s: float, rng: Rng) -> Walls:
    """Around everyone, and larger where the reverberation is long."""
    spots = [spot for source in sources for stay in source.stays for _, spot in stay]
    floor_m = np.array([(0, 0), *(spot.position_m[:2] for spot in spots)])
    behind_m, ahead_m = rng.uniform(0.5, 1 + 1.5 * rt60_s, (2, 2))
    x, y = behind_m - floor_m.min(axis=0)
    length, width = np.ptp(floor_m, axis=0) + behind_m + ahead_m
    size_m = float(length), float(width), rng.uniform(2.4, 3.1)
    return Walls(size_m, (float(x), float(y), rng.uniform(1, 1.5)), rt60_s, directivity=rng.uniform(1, 1.4))
