"""What happens in the room: who stands where and says what when. Plain data."""

import bisect
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lookwho.configs.rig import Camera, Microphones, Rig
from lookwho.core.errors import BadInput
from lookwho.core.geometry import Bearing, Lens, wrap_deg
from lookwho.hardware.room.talkers import Phrase, Talker

DEFAULT_FOV_DEG = 80.0
STEREO_RIG = Rig(Camera(DEFAULT_FOV_DEG), Microphones(((0.0, 0.1), (0.0, -0.1))))


class Spot(NamedTuple):
    """Where a face is, seen from the robot's base."""

    azimuth_deg: float
    distance_m: float = 1.5  # along the floor
    height_m: float = 0.0  # above the camera

    @property
    def bearing(self) -> Bearing:
        return Bearing(wrap_deg(self.azimuth_deg), math.degrees(math.atan2(self.height_m, self.distance_m)))

    @property
    def position_m(self) -> tuple[float, float, float]:
        angle = math.radians(self.azimuth_deg)
        return self.distance_m * math.cos(angle), self.distance_m * math.sin(angle), self.height_m


Stay = tuple[tuple[float, Spot], ...]  # times and spots, from entering to leaving; one walks between them


def standing(spot: Spot, start_s: float = 0.0, end_s: float = 1e9) -> Stay:
    return (start_s, spot), (end_s, spot)


@dataclass(frozen=True)
class Take:
    """A phrase performed in the room."""

    start_s: float
    phrase: Phrase
    gain_db: float = 0.0
    audible: bool = True  # otherwise only the lips move

    @property
    def end_s(self) -> float:
        return self.start_s + self.phrase.seconds


@dataclass(frozen=True)
class SoundSource:
    """A person, or a thing that makes noise."""

    talker: Talker
    stays: tuple[Stay, ...]
    takes: tuple[Take, ...] = ()  # in order, one at a time
    gain_db: float = 0.0
    sway_m: float = 0.01
    known: bool = True  # false for a stranger
    lip_share: float = 1.0  # under 1 the mouth seems to move less

    @property
    def name(self) -> str:
        return self.talker.name

    def present(self, start_s: float, end_s: float) -> bool:
        return any(stay[0][0] <= start_s and end_s < stay[-1][0] for stay in self.stays)

    def spot(self, time_s: float) -> Spot:
        """Where it is, or was last."""
        stay = next((stay for stay in reversed(self.stays) if stay[0][0] <= time_s), self.stays[0])
        times, spots = zip(*stay, strict=True)
        return Spot(*(float(np.interp(time_s, times, values)) for values in zip(*spots, strict=True)))

    def takes_within(self, start_s: float, end_s: float) -> tuple[Take, ...]:
        first = bisect.bisect_right(self.takes, start_s, key=lambda take: take.end_s)
        return self.takes[first : bisect.bisect_right(self.takes, end_s, key=lambda take: take.start_s)]

    def speaking(self, time_s: float) -> bool:
        return any(take.audible for take in self.takes_within(time_s, time_s))


@dataclass(frozen=True)
class Walls:
    size_m: tuple[float, float, float] = (6.4, 5.6, 2.8)
    robot_m: tuple[float, float, float] = (3.0, 2.9, 1.3)  # from the back right corner of the floor
    rt60_s: float = 0.4  # 0 for no reflections
    directivity: float = 1.0  # a talker's power toward the robot over the mean; about 2 when facing it


@dataclass(frozen=True)
class Scenario:
    seconds: float
    people: tuple[SoundSource, ...]
    noises: tuple[SoundSource, ...] = ()
    rig: Rig = STEREO_RIG
    walls: Walls = Walls()
    snr_db: float = 20.0  # the people's mean level at the microphones over the steady noise
    noise_slope: float = 1.0  # the steady noise's power falls as frequency to this power
    motor_db: float = -10.0  # the head's motors at 100 degrees a second, against that same mean level
    light: float = 1.0  # under 1 is dim and grainy
    frame_size: tuple[int, int] = (1280, 720)
    seed: int = 0
    sound_delay_s: float = 0.0  # the lips run this far ahead of the sound, which the truth follows
    band_hz: tuple[float, float] | None = None  # all that is kept of each voice, as on a telephone

    def __post_init__(self) -> None:
        for source in self.people + self.noises:
            spots_m = (
                np.array([spot.position_m for stay in source.stays for _, spot in stay]) + self.walls.robot_m
            )
            if self.walls.rt60_s and ((spots_m < 0) | (spots_m > self.walls.size_m)).any():
                raise BadInput(f"{source.name} stands outside the walls of the simulated room")

    @property
    def lens(self) -> Lens:
        return Lens(self.frame_size, self.rig.camera.horizontal_fov_deg or DEFAULT_FOV_DEG)

    @property
    def microphones_m(self) -> tuple[tuple[float, float], ...]:
        return self.rig.microphones.positions_m or ((0.0, 0.0),)
