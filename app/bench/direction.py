"""Direction from sound alone, per second of speech, against the methods of `pyroomacoustics`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pyroomacoustics

from lookwho.bench.inputs import Bench
from lookwho.configs.rig import Microphones, Rig
from lookwho.core.activity.bearings import Compass
from lookwho.core.errors import BadInput
from lookwho.core.geometry import wrap_deg
from lookwho.core.hearing.localiser import Localiser
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import BLOCK_SAMPLES, RATE_HZ
from lookwho.core.messages.inputs import Sound
from lookwho.core.messages.setup import Setup
from lookwho.core.parts import Inputs
from lookwho.core.pipeline.engines import engine_for
from lookwho.hardware.media.recording import Recording
from lookwho.hardware.room.random_rooms import RandomRoom, at_level, excerpt, heard
from lookwho.hardware.room.talkers import clips_in, read_samples
from lookwho.outputs.tables import Rows

Layout = tuple[tuple[float, float], ...]

WIDE_PAIR: Layout = (0.0, 0.1), (0.0, -0.1)
NARROW_PAIR: Layout = (0.0, 0.029), (0.0, -0.029)
SQUARE: Layout = (0.02285, 0.02285), (-0.02285, 0.02285), (-0.02285, -0.02285), (0.02285, -0.02285)
DUMMY_HEAD: Layout = (0.0, 0.09), (0.0, -0.09)  # as the files state it; the way round the head is longer

RT60_S = 0.6
SNR_DB = 10.0
ROOMS = 48  # the seconds in one room err alike, so it takes many rooms to settle a median
SECONDS = 4  # of speech in each trial
RIVALS = "SRP", "MUSIC", "NormMUSIC"
RIVAL_BANDS_HZ = (300, 3500), (300, 7300)  # the second ends where ours does
RIVAL_WINDOW = 512
NEAR_DEG = 5


class DirectionTrial(NamedTuple):
    sound: Floats  # microphones x samples: one second before the speech that is judged, then that speech
    azimuth_deg: float


class MethodErrors(NamedTuple):
    condition: str
    seconds: int
    median_deg: float
    near: float  # the share of seconds within NEAR_DEG
    rival: str  # whichever method and band had the lowest median in this condition
    rival_median_deg: float
    rival_near: float


def direction(bench: Bench) -> Rows:
    if not bench.data or not clips_in(bench.data / "voices" / "strangers"):
        raise BadInput("`bench direction` needs --data DIR, with speech in DIR/voices/strangers")
    rows = (row._asdict() for row in compare_directions(bench.bare_setup, bench.data))
    return {row.pop("condition"): row for row in rows}


def compare_directions(setup: Setup, data: Path, rooms: int = ROOMS) -> Iterator[MethodErrors]:
    """The talkers, `voices/strangers`, are none of those that the network was trained on."""
    speech = [read_samples(path) for path in clips_in(data / "voices" / "strangers")]
    hard = f"RT60 {RT60_S} s, SNR {SNR_DB:.0f} dB"
    conditions = [
        (f"200 mm pair, {hard}", WIDE_PAIR, simulated(speech, WIDE_PAIR, rooms)),
        ("the same, noise from one place", WIDE_PAIR, simulated(speech, WIDE_PAIR, rooms, machine=True)),
        (f"58 mm pair, {hard}", NARROW_PAIR, simulated(speech, NARROW_PAIR, rooms)),
        (f"46 mm square, {hard}", SQUARE, simulated(speech, SQUARE, rooms)),
        *[
            (f"dummy head, {path.stem.removeprefix('UniS_')}", DUMMY_HEAD, measured(speech, path))
            for path in sorted((data / "rooms").glob("*.sofa"))
        ],
        (
            "ReSpeaker, real speech",
            SQUARE,
            map(recorded, sorted((data / "rooms").glob("respeaker_180deg_*"))),
        ),
    ]
    return (compare(name, setup, layout, trials, RIVALS) for name, layout, trials in conditions)


def compare(
    condition: str, setup: Setup, layout: Layout, trials: Iterable[DirectionTrial], rivals: Sequence[str]
) -> MethodErrors:
    errors: dict[str, list[float]] = {}
    for sound, azimuth_deg in trials:
        seconds = np.split(sound[:, : sound.shape[1] // RATE_HZ * RATE_HZ], sound.shape[1] // RATE_HZ, axis=1)
        found = {"lookwho": ours(setup, layout, seconds)[1:]}
        for method in rivals:
            for band in RIVAL_BANDS_HZ:
                found[f"{method} to {band[1]} Hz"] = [
                    theirs(method, band, layout, one) for one in seconds[1:]
                ]
        for name, azimuths_deg in found.items():
            errors.setdefault(name, []).extend(abs(wrap_deg(each - azimuth_deg)) for each in azimuths_deg)
    scores = {
        name: (float(np.median(e)), float(np.mean(np.array(e) <= NEAR_DEG))) for name, e in errors.items()
    }
    own = scores.pop("lookwho")
    rival = min(scores, key=lambda name: scores[name][0])
    return MethodErrors(condition, len(errors[rival]), *own, rival, *scores[rival])


def ours(setup: Setup, layout: Layout, seconds: Sequence[Floats]) -> list[float]:
    setup = Setup(
        setup.settings, Rig(microphones=Microphones(layout)), setup.models_dir, trained=setup.trained
    )
    localiser, compass = Localiser(setup, engine_for(setup)), Compass(setup.rig)
    blocks = np.split(
        np.concatenate(seconds, axis=1, dtype=np.float32), len(seconds) * RATE_HZ // BLOCK_SAMPLES, 1
    )
    maps = [localiser.step(Inputs(n, [Sound(n, block)]))[0].direction for n, block in enumerate(blocks)]
    return [compass.peak_deg(second.sum(axis=0)) for second in np.split(np.array(maps), len(seconds))]


def theirs(method: str, band_hz: tuple[int, int], layout: Layout, second: Floats) -> float:
    """As with `ours`, a pair is only asked about the front, and the peak is placed between grid points."""
    widest_deg = 90 if len(layout) == 2 else 180
    grid = np.radians(np.arange(-widest_deg, widest_deg + 1.0))
    finder = pyroomacoustics.doa.algorithms[method](np.array(layout).T, RATE_HZ, RIVAL_WINDOW, azimuth=grid)
    frames = np.lib.stride_tricks.sliding_window_view(second, RIVAL_WINDOW, axis=1)[:, :: RIVAL_WINDOW // 2]
    finder.locate_sources(np.fft.rfft(frames * np.hanning(RIVAL_WINDOW)).swapaxes(1, 2), freq_range=band_hz)
    values = finder.grid.values
    index = int(values.argmax())
    before, at, after = np.pad(values, 1, mode="reflect")[index : index + 3]
    bend = before - 2 * at + after
    return float(np.degrees(finder.grid.azimuth[index]) + ((before - after) / (2 * bend) if bend else 0))


def simulated(
    speech: Sequence[Floats], layout: Layout, rooms: int, *, machine: bool = False
) -> Iterator[DirectionTrial]:
    """A talker 1-2.5 m away in pink noise, which comes from all sides or from a machine in the room."""
    random = np.random.default_rng(2009)
    for _ in range(rooms):
        room = RandomRoom.draw(random, np.array(layout), RT60_S)
        point = room.place((1.0, 2.5), widest_deg=75 if len(layout) == 2 else 180, rise_m=0.2)
        voice = _spoken(speech, room.full_response(point), random)
        noise = room.diffuse(voice.shape[1], slope=1.0)
        if machine:
            noise = heard(noise[0], room.full_response(room.place((1.0, 3.0))))
        yield DirectionTrial(
            voice + at_level(noise, -30 - SNR_DB), float(np.degrees(np.arctan2(point[1], point[0])))
        )


def measured(speech: Sequence[Floats], path: Path) -> Iterator[DirectionTrial]:
    """Responses in SOFA format, every 15 degrees up to 75, whose azimuth is positive on channel 1's side."""
    random = np.random.default_rng(2009)
    with h5py.File(path) as sofa:
        for response, (azimuth_deg, *_) in zip(sofa["Data.IR"], sofa["SourcePosition"], strict=True):
            if azimuth_deg % 15 == 0 and abs(wrap_deg(azimuth_deg)) <= 75:
                voice = _spoken(speech, response, random)
                hiss = at_level(random.standard_normal(voice.shape), -60)
                yield DirectionTrial(voice + hiss, -wrap_deg(float(azimuth_deg)))


def recorded(path: Path) -> DirectionTrial:
    blocks = [
        sound.samples for sound in Recording(path, Microphones(SQUARE)).sounds() if sound.samples is not None
    ]
    return DirectionTrial(np.concatenate(blocks, axis=1), 180.0)


def _spoken(speech: Sequence[Floats], response: Floats, random: np.random.Generator) -> Floats:
    voice = at_level(heard(excerpt(speech, SECONDS * RATE_HZ, random), response), -30)
    return np.pad(voice, ((0, 0), (RATE_HZ, 0)))
