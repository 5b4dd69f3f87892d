"""Scenarios with the faults of real footage: faint lips, a delay, cuts, a narrator, a telephone line."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from lookwho.configs.rig import Microphones
from lookwho.core.messages.arrays import Floats
from lookwho.hardware.room.conversation import Manner, converse
from lookwho.hardware.room.scenario import Scenario, SoundSource, Spot, Stay, Walls, standing
from lookwho.hardware.room.talkers import Talker, read_samples
from lookwho.hardware.room.variety import Rng, SceneMaterial, varied_scenario

ALIKE_VOICES = 6
SHOT_S = (2.0, 6.0)
TELEPHONE_HZ = (300.0, 3400.0)
_ROOM_M, _ROBOT_M = (8.0, 8.0, 3.0), (4.0, 4.0, 1.4)  # everyone fits, in front of the camera or behind it


def untidy_scenario(material: SceneMaterial, seconds: float, seed: int) -> Scenario:
    """One microphone, as in most recordings. Consecutive seeds go round the faults."""
    rng = np.random.default_rng([seed, 3])
    if seed % 2:
        material = dataclasses.replace(material, talkers=_alike(material.talkers, rng))
    scenario = varied_scenario(material, seconds, seed)
    people = [dataclasses.replace(one, lip_share=min(rng.uniform(0.35, 1.4), 1)) for one in scenario.people]
    if seed % 3 == 0:
        people = _in_shots(people, seconds, rng)
    if seed % 6 == 4 and material.voices:
        people = _narrated(people, material.voices[seed % len(material.voices)], seconds, seed)
    return dataclasses.replace(
        scenario,
        people=tuple(people),
        rig=replace(scenario.rig, microphones=Microphones()),
        walls=Walls(_ROOM_M, _ROBOT_M, round(rng.uniform(0.15, 0.5), 2), directivity=2),
        snr_db=round(rng.uniform(12, 40), 1),
        sound_delay_s=round(rng.uniform(-0.5, 0.5), 2) if seed % 4 == 1 else round(rng.normal(0, 0.04), 2),
        band_hz=TELEPHONE_HZ if seed % 5 == 2 else None,
    )


def _alike(talkers: Sequence[Talker], rng: Rng) -> list[Talker]:
    """Those whose pitch and timbre are nearest to one of them."""
    spectra = np.array([_low_spectrum(talker) for talker in talkers])
    distances = np.linalg.norm(spectra - rng.choice(spectra), axis=1)
    return [talkers[index] for index in np.argsort(distances)[:ALIKE_VOICES]]


def _low_spectrum(talker: Talker) -> Floats:
    samples = read_samples(talker.phrases[0].path)
    frames = samples[: len(samples) // 512 * 512].reshape(-1, 512)
    log_power = np.log(np.mean(np.abs(np.fft.rfft(frames)[:, 3:32]) ** 2, axis=0) + 1e-9)
    return np.asarray(log_power - log_power.mean())


def _narrated(people: Sequence[SoundSource], voice: Talker, seconds: float, seed: int) -> list[SoundSource]:
    """Their talk is muted, and someone who is never seen speaks over it."""
    muted = [
        dataclasses.replace(one, takes=tuple(dataclasses.replace(take, audible=False) for take in one.takes))
        for one in people
        if one.talker.rests
    ]
    return [*muted, *converse([SoundSource(voice, (standing(Spot(180, 1.0)),))], seconds, Manner(), seed)]


def _in_shots(people: Sequence[SoundSource], seconds: float, rng: Rng) -> list[SoundSource]:
    """A picture that starts late, then close-ups of whoever speaks or of a listener.

    Those out of the shot stand behind the camera, which one microphone cannot hear.
    """
    filmed = [person for person in people if person.talker.rests]
    stays: dict[str, list[Stay]] = {person.name: [] for person in filmed}
    start_s, end_s, shown = 0.0, rng.uniform(0.5, 2.5), None
    while filmed and start_s < seconds:
        for person in filmed:
            azimuth_deg = rng.uniform(-25, 25) if person is shown else 180
            stays[person.name].append(standing(Spot(azimuth_deg, 1.0), start_s, end_s))
        start_s, end_s = end_s, end_s + rng.uniform(*SHOT_S)
        talking = [person for person in filmed if person.speaking(start_s + 1)]
        shown = talking[0] if talking and rng.random() < 0.5 else filmed[int(rng.integers(len(filmed)))]
    return [dataclasses.replace(one, stays=tuple(stays.get(one.name, one.stays))) for one in people]
