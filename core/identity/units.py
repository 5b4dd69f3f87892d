"""What is clustered: face tracks, voice segments and persons, each as sums that add up when they merge."""

import math

import msgspec
import numpy as np

from lookwho.core.activity.links import Observed
from lookwho.core.geometry import AZIMUTHS_DEG
from lookwho.core.messages.arrays import Floats

PLACES = 60
VOICE, LOOK, PLACE = slice(0, 192), slice(192, 320), slice(320, 320 + PLACES)
VOICE_S, LOOK_WEIGHT, PLACE_WEIGHT, TALK_S, SIZE = range(PLACE.stop, PLACE.stop + 5)

NOISE_S = 0.8  # an embedding of this much speech is half voice and half chance
APART = -1000.0  # the bond of two that cannot be one person


class Unit(msgspec.Struct, eq=False):
    id: int  # from zero up for a segment, and `track_id` for a track; a person keeps that of their first unit
    start_s: float
    end_s: float
    sums: Floats = msgspec.field(default_factory=lambda: np.zeros(SIZE, np.float32))
    label: str | None = None
    azimuth_deg: float | None = None  # at `end_s`
    bonds: dict[
        int, float
    ] = {}  # by id, the log odds that another unit is the same person, apart from likeness
    # Of a track: for each face seen with it, the ticks in which this mouth talked and that one did not.
    outtalked: dict[int, int] = {}
    # Of a segment. One that is provisional has no lane.
    lane: int | None = None
    observed: Observed | None = None
    links: dict[int, float] = {}  # by face
    folded: bool = False  # it is a person: the sum of earlier units

    @property
    def is_track(self) -> bool:
        return self.id < 0 and not self.folded

    @property
    def provisional(self) -> bool:
        return self.observed is not None and self.lane is None

    def hear(self, embedding: Floats, seconds: float) -> None:
        self.sums = self.sums + voice_sums(embedding, seconds)

    def see(self, embedding: Floats, quality: float) -> None:
        self.sums = self.sums.copy()
        self.sums[LOOK] += quality * embedding
        self.sums[LOOK_WEIGHT] += quality

    def locate(self, source: Floats, weight: float) -> None:
        """`source` is a distribution over AZIMUTHS_DEG. It takes the place of any earlier one."""
        self.sums = self.sums.copy()
        self.sums[PLACE] = weight * source.reshape(PLACES, len(AZIMUTHS_DEG) // PLACES).sum(axis=1)
        self.sums[PLACE_WEIGHT] = weight


def track_id(face: int) -> int:
    """It is its own inverse."""
    return -1 - face


def voice_sums(embedding: Floats, seconds: float) -> Floats:
    """Scaled so that sums over their seconds estimate a voice without bias, however short the speech."""
    sums = np.zeros(SIZE, np.float32)
    sums[VOICE], sums[VOICE_S] = embedding * math.sqrt(seconds * (seconds + NOISE_S)), seconds
    return sums


def fold(unit: Unit, persons: list[Unit]) -> None:
    """Adds a unit for good to the person with its label."""
    person = next((person for person in persons if person.label == unit.label), None)
    if person is None:
        persons.append(person := Unit(unit.id, unit.start_s, unit.end_s, label=unit.label, folded=True))
    person.sums = person.sums + unit.sums
    if unit.end_s >= person.end_s:
        person.end_s, person.azimuth_deg = unit.end_s, unit.azimuth_deg
    for other, bond in unit.bonds.items():
        person.bonds[other] = person.bonds.get(other, 0) + bond
    for other_person in persons:
        if bond := other_person.bonds.pop(unit.id, 0):
            other_person.bonds[person.id] = other_person.bonds.get(person.id, 0) + bond
