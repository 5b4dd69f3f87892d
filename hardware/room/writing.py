"""Writes a scenario as a recording, with its truth and rig beside it."""

import json
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from lookwho.core.formats.rigs import rig_text
from lookwho.core.formats.rttm import rttm_line
from lookwho.core.geometry import Box
from lookwho.core.messages.clock import RATE_HZ, block_start_s, frame_times_s
from lookwho.core.messages.inputs import Frames, Poses
from lookwho.hardware.media.run_writer import RunWriter
from lookwho.hardware.room.film import filming
from lookwho.hardware.room.scenario import Scenario
from lookwho.hardware.room.simulator import Room, held
from lookwho.hardware.room.truth import ground_truth, true_turns


def write_recording(
    scenario: Scenario, folder: Path, name: str, *, poses: Sequence[Poses] = (), picture: bool = True
) -> Path:
    """NAME.mkv, .rttm, .truth.json and .rig.toml. Without `poses` the head looks straight ahead."""
    room = Room(scenario)
    path = folder / f"{name}.mkv"
    write = _write_run if poses else _write_film
    poses = poses or [held(tick) for tick in room.ticks]
    write(room, poses, path, picture)
    truth = ground_truth(scenario, poses)
    turns = true_turns(scenario)
    camera = replace(scenario.rig.camera, horizontal_fov_deg=scenario.lens.horizontal_fov_deg)
    (folder / f"{name}.rttm").write_text("".join(rttm_line(name, turn) for turn in turns), encoding="utf-8")
    (folder / f"{name}.rig.toml").write_text(rig_text(replace(scenario.rig, camera=camera)))
    (folder / f"{name}.truth.json").write_text(json.dumps(truth))
    return path


def _write_run(room: Room, poses: Sequence[Poses], path: Path, picture: bool) -> None:
    """As `live --record` would, so that a replay knows where the head pointed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with RunWriter(path, room.scenario.rig) as writer:
        for block in poses:
            writer.add(room.sound(block), room.frames(block) if picture else Frames(block.tick, ()), block)


def _write_film(room: Room, poses: Sequence[Poses], path: Path, picture: bool) -> None:
    scenario = room.scenario
    with filming(path, len(scenario.microphones_m), scenario.frame_size if picture else None) as film:
        for block in poses:
            samples, first = room.sound(block).samples, round(block_start_s(block.tick) * RATE_HZ)
            if samples is not None and (left := round(scenario.seconds * RATE_HZ) - first) > 0:
                film.add_sound(samples[:, max(-first, 0) : left])
            views = room.frames(block).pictures if picture else ()
            for time_s, view in zip(frame_times_s(block.tick), views, strict=False):
                if 0 <= round(time_s, 3) < scenario.seconds:
                    film.add_frame(view.cut(Box(0, 0, *view.size), view.size, colour=True))
