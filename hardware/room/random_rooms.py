"""Random rooms with talkers and noise, in which direction finding is trained and measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyroomacoustics
from scipy.signal import fftconvolve

from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import RATE_HZ
from lookwho.hardware.room import acoustics
from lookwho.hardware.room.scenario import Walls
from lookwho.hardware.room.talkers import read_samples, read_talkers

WALL_GAP_M = 0.3


@dataclass
class RandomRoom:
    """Points are forward, left and up from the microphones' centre."""

    walls: Walls
    heading_deg: float
    microphones_m: Floats
    random: np.random.Generator

    @classmethod
    def draw(
        cls, random: np.random.Generator, positions_m: Floats, rt60_s: float, directivity: float = 1.0
    ) -> "RandomRoom":
        size = random.uniform((4, 3.5, 2.5), (9, 7, 3.6))
        robot = random.uniform((0.5, 0.5, 0.8), (size[0] - 0.5, size[1] - 0.5, 1.5))
        inward_deg = np.degrees(np.arctan2(*(size / 2 - robot)[1::-1]))
        walls = Walls(tuple(size), tuple(robot), rt60_s, directivity)
        return cls(walls, inward_deg + random.uniform(-60, 60), np.pad(positions_m, ((0, 0), (0, 1))), random)

    def place(self, distances_m: tuple[float, float], widest_deg: float = 180, rise_m: float = 0.3) -> Floats:
        half_m = np.array(self.walls.size_m) / 2
        while True:
            angle = np.radians(self.random.uniform(-widest_deg, widest_deg))
            distance = self.random.uniform(*distances_m)
            up = self.random.uniform(-rise_m, rise_m)
            point = np.array([distance * np.cos(angle), distance * np.sin(angle), up])
            if (abs(self._along_walls(point) + self.walls.robot_m - half_m) < half_m - WALL_GAP_M).all():
                return point

    def quick_response(self, point: Floats) -> Floats:
        """Microphones x samples, as the simulated room makes them."""
        early = acoustics.early_response(self.walls, *map(self._along_walls, (point, self.microphones_m)))
        response = acoustics.tail_response(self.walls, self.microphones_m, self.random)
        response[:, : early.shape[1]] += early
        return response

    def full_response(self, point: Floats) -> Floats:
        """By `pyroomacoustics`, from image sources all the way. Slow, and never trained on."""
        absorption, order = pyroomacoustics.inverse_sabine(self.walls.rt60_s, self.walls.size_m)
        room = pyroomacoustics.ShoeBox(
            self.walls.size_m, fs=RATE_HZ, materials=pyroomacoustics.Material(absorption), max_order=order
        )
        room.add_source(self._along_walls(point) + self.walls.robot_m)
        room.add_microphone_array((self._along_walls(self.microphones_m) + self.walls.robot_m).T)
        room.compute_rir()
        length = min(len(each[0]) for each in room.rir)
        return np.array([each[0][:length] for each in room.rir])

    def diffuse(self, samples: int, slope: float = 0.0) -> Floats:
        return acoustics.diffuse_noise(self.microphones_m, samples, slope, self.random)

    def _along_walls(self, points: Floats) -> Floats:
        cos, sin = np.cos(np.radians(self.heading_deg)), np.sin(np.radians(self.heading_deg))
        return np.asarray(points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]))


def read_speech(folder: Path) -> list[Floats]:
    """Each talker's phrases, end to end."""
    return [
        np.concatenate(
            [
                read_samples(p.path)[int(p.start_s * RATE_HZ) : int((p.end_s + 0.1) * RATE_HZ)]
                for p in who.phrases
            ]
        )
        for who in read_talkers(folder)
    ]


def excerpt(speech: Sequence[Floats], samples: int, random: np.random.Generator) -> Floats:
    voice = speech[int(random.integers(len(speech)))]
    return voice.take(random.integers(len(voice)) + np.arange(samples), mode="wrap")


def heard(sound: Floats, response: Floats) -> Floats:
    return np.asarray(fftconvolve(sound[None], response, axes=1)[:, : len(sound)])


def coloured(sound: Floats, gains_db: Floats) -> Floats:
    """Filtered without delay, by gains that are spread evenly over the octaves from 60 Hz."""
    octaves = np.log2(np.fft.rfftfreq(sound.shape[-1], 1 / RATE_HZ).clip(62.5) / 62.5)
    gains = 10 ** (np.interp(octaves, np.linspace(0, 7, len(gains_db)), gains_db) / 20)
    return np.fft.irfft(np.fft.rfft(sound) * gains, sound.shape[-1])


def at_level(sound: Floats, level_db: float) -> Floats:
    return np.asarray(sound * (10 ** (level_db / 20) / (sound.std() + 1e-12)))
