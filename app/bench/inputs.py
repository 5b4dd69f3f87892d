"""What the benchmarks run on: the user's recording, or rooms made on the spot."""

import dataclasses
import functools
import itertools
import math
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from msgspec.structs import replace

from lookwho.configs.rig import Microphones
from lookwho.configs.settings import EngineName
from lookwho.core.errors import BadInput
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.setup import Setup
from lookwho.hardware.cast import PEOPLE_DIR, TALKERS_DIR
from lookwho.hardware.media.recording import Recording
from lookwho.hardware.media.source import open_container
from lookwho.hardware.room.conversation import Manner, converse
from lookwho.hardware.room.scenario import STEREO_RIG, Scenario, SoundSource, Spot, standing
from lookwho.hardware.room.talkers import Talker, read_talkers
from lookwho.hardware.room.writing import write_recording
from lookwho.loading import load_setup
from lookwho.people.enrolment import enrol, people_in

ARRAY_RADIUS_M = 0.1
SEATS_IN_A_ROW = 6


class Footage(NamedTuple):
    path: Path
    rig: str | Path | None
    seconds: float


@dataclasses.dataclass
class Bench:
    """The user's choices, and the inputs made from them, each made once."""

    folder: Path  # for what is made on the way
    seconds: float = 20.0
    minutes: float | None = None
    faces: int | None = None
    height: int | None = None
    input: Path | None = None
    rig: str | None = None
    talkers: Path | None = None
    data: Path | None = None
    gallery: Path | None = None
    engine: EngineName | None = None
    settings: Path | None = None
    models: Path | None = None

    @functools.cached_property
    def bare_setup(self) -> Setup:
        return load_setup(gallery=False, settings=self.settings, engine=self.engine, models=self.models)

    @functools.cached_property
    def people(self) -> Path:
        """The gallery."""
        if not self.gallery:
            enrol(people_in(PEOPLE_DIR), self.folder / "cast.db", self.bare_setup)
        return self.gallery or self.folder / "cast.db"

    @functools.cached_property
    def cast(self) -> list[Talker]:
        return read_talkers(self.talkers or TALKERS_DIR)

    def setup(self, clip: Footage, engine: EngineName | None = None) -> Setup:
        engine = engine or self.engine
        return load_setup(
            gallery=self.people, rig=clip.rig, settings=self.settings, engine=engine, models=self.models
        )

    def options(self, clip: Footage | None = None) -> list[object]:
        """The same, for a command line."""
        given = {"--settings": self.settings, "--engine": self.engine, "--models": self.models}
        chosen = {**given, "--gallery": self.people, "--rig": clip.rig} if clip else given
        return [word for option in chosen.items() if option[1] for word in option]

    def fresh(self, name: str) -> Path:
        return next(p for n in itertools.count() if not (p := self.folder / f"{name}-{n}").exists())

    def clip(self, *, visits: bool = False) -> Footage:
        """The user's recording, or five faces at 720p."""
        if self.input is None:
            return self.room(self.faces or 5, self.height or 720, visits=visits)
        if not (seconds := Recording(self.input).duration_s) or seconds < 2:
            raise BadInput(f"{self.input} must state its length, and last at least 2 s")
        return Footage(self.input.absolute(), self.rig, seconds)

    def room(self, faces: int, height: int | None, microphones: int = 2, *, visits: bool = False) -> Footage:
        """People in rows who talk in turn. With `visits` they come and go. Without a height, sound alone."""
        name, seconds = f"room-{faces}-{height}-{microphones}-{visits}", self.seconds * (3 if visits else 1)
        if not (self.folder / f"{name}.mkv").exists():
            people = converse(self._seated(faces, seconds, visits), seconds, Manner(mouthing=0.1), seed=0)
            turns = [2 * math.pi * n / microphones for n in range(microphones)]
            ring = tuple(
                (round(ARRAY_RADIUS_M * math.sin(a), 4), round(ARRAY_RADIUS_M * math.cos(a), 4))
                for a in turns
            )
            size = (height or 720) * 8 // 9 * 2, height or 720
            scenario = Scenario(
                seconds, people, rig=replace(STEREO_RIG, microphones=Microphones(ring)), frame_size=size
            )
            write_recording(scenario, self.folder, name, picture=height is not None)
        return Footage(self.folder / f"{name}.mkv", self.folder / f"{name}.rig.toml", seconds)

    def lasting(self, clip: Footage, seconds: float) -> Footage:
        """The clip cut short or repeated, without encoding it anew."""
        path = self.folder / f"{clip.path.stem[:40]}-{seconds:g}s.mkv"
        if not path.exists():
            try:
                _repeat(clip, seconds, path)
            except (av.FFmpegError, ValueError) as error:
                raise BadInput(
                    f"{clip.path} cannot be copied to a length of {seconds:g} s: {error}"
                ) from error
        return Footage(path, clip.rig, seconds)

    def _seated(self, faces: int, seconds: float, visits: bool) -> list[SoundSource]:
        rows = np.array_split(np.arange(faces), math.ceil(faces / SEATS_IN_A_ROW))
        spots = [
            Spot(12.5 * (seat - (len(row) - 1) / 2), 1.7, 0.42 * ((len(rows) - 1) / 2 - level))
            for level, row in enumerate(rows)
            for seat in range(len(row))
        ]
        people = []
        for index, (spot, talker) in enumerate(zip(spots, itertools.cycle(self.cast))):
            if index >= len(self.cast):
                talker = dataclasses.replace(talker, name=f"{talker.name}-{index}")
            leaves_s = seconds * 0.7 * index / faces + TICK_S
            away = standing(spot, 0, leaves_s), standing(spot, leaves_s + 0.3 * seconds)
            people.append(SoundSource(talker, away if visits else (standing(spot),)))
        return people


def _repeat(clip: Footage, seconds: float, path: Path) -> None:
    with av.open(str(path), "w") as target:
        with open_container(clip.path) as source:
            kept = [*source.streams.video[:1], *source.streams.audio[:1]]
            streams = {stream.index: target.add_stream_from_template(stream) for stream in kept}
        latest: dict[int, int] = {}
        for start_s in np.arange(0, seconds, clip.seconds):
            with open_container(clip.path) as source:
                for packet in source.demux(streams=list(streams)):
                    if packet.pts is None or not packet.time_base:
                        continue
                    index = packet.stream.index
                    shift = round((start_s - (source.start_time or 0) / av.time_base) / packet.time_base)
                    dts = shift + (packet.pts if packet.dts is None else packet.dts)
                    packet.pts += shift
                    if packet.dts is not None:
                        if dts <= latest.get(index, dts - 1):
                            continue  # the end of one pass may overlap the start of the next
                        packet.dts = latest[index] = dts
                    elif index in latest:  # Matroska leaves the first ones out, and the muxer would guess
                        packet.dts = latest[index] = latest[index] + 1
                    if dts * packet.time_base < seconds:
                        packet.stream = streams[index]
                        target.mux(packet)
