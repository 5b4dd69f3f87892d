"""Writes a scenario as a recording, with its truth and rig beside it."""

import json
from collections.abc import Sequence
from pathlib import Path

from lookwho.core.clock import RATE_HZ, block_start_s, frame_times_s
from lookwho.core.formats.rttm import rttm_line
from lookwho.core.geometry import Box
from lookwho.core.messages.inputs import Poses
from lookwho.hardware.room.film import filming
from lookwho.hardware.room.scenario import Scenario
from lookwho.hardware.room.simulator import Room, held
from lookwho.hardware.room.truth import ground_truth, true_turns


def write_recording(
    scenario: Scenario, folder: Path, name: str, *, poses: Sequence[Poses] = (), picture: bool = True
) -> Path:
    """NAME.mkv, .rttm, .truth.json and .rig.toml. Without `poses` the head looks straight ahead."""
    room = Room(scenario)
    poses = poses or [held(tick) for tick in room.ticks]
    path = folder / f"{name}.mkv"
    _write_media(room, poses, path, picture)
    truth = ground_truth(scenario, poses)
    turns = true_turns(scenario)
    (folder / f"{name}.rttm").write_text("".join(rttm_line(name, turn) for turn in turns), encoding="utf-8")
    (folder / f"{name}.rig.toml").write_text(_rig_text(scenario))
    (folder / f"{name}.truth.json").write_text(json.dumps(truth))
    return path


def _rig_text(scenario: Scenario) -> str:
    rig = scenario.rig
    return (
        f'[camera]\nhorizontal_fov_deg = {scenario.lens.horizontal_fov_deg}\nmount = "{rig.camera.mount}"\n\n'
        f"[microphones]\npositions_m = {json.dumps(rig.microphones.positions_m)}\n"
        f'mount = "{rig.microphones.mount}"\n'
    )


def _write_media(room: Room, poses: Sequence[Poses], path: Path, picture: bool) -> None:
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
