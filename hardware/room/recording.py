"""Writes a scenario as a recording, with its truth and rig beside it."""

import json
from collections.abc import Sequence
from pathlib import Path

import av
import cv2
import numpy as np

from lookwho.core.clock import FRAME_S, RATE_HZ, block_start_s, frame_times_s
from lookwho.core.formats.text import replacing
from lookwho.core.geometry import Box
from lookwho.core.messages.inputs import Poses
from lookwho.hardware.room.scenario import Scenario
from lookwho.hardware.room.simulator import Room, held
from lookwho.hardware.room.truth import ground_truth


def write_recording(
    scenario: Scenario, folder: Path, name: str, *, poses: Sequence[Poses] = (), picture: bool = True
) -> Path:
    """NAME.mkv, .rttm, .truth.json and .rig.toml. Without `poses` the head looks straight ahead."""
    room = Room(scenario)
    poses = poses or [held(tick) for tick in room.ticks]
    path = folder / f"{name}.mkv"
    with replacing(path) as partial:
        _write_media(room, poses, partial, picture)
    truth = ground_truth(scenario, poses)
    lines = [
        f"SPEAKER {name} 1 {t['start']:.2f} {t['end'] - t['start']:.2f} <NA> <NA> {t['person']} <NA> <NA>\n"
        for t in truth["turns"]
    ]
    (folder / f"{name}.rttm").write_text("".join(lines), encoding="utf-8")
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
    layout = {1: "mono", 2: "stereo"}.get(len(scenario.microphones_m), f"{len(scenario.microphones_m)}c")
    with av.open(str(path), "w") as file:
        video = None
        if picture:
            options = {"preset": "ultrafast", "crf": "21", "threads": "1"}
            video = file.add_stream("libx264", rate=round(1 / FRAME_S), options=options)
            video.width, video.height = scenario.frame_size
        audio = file.add_stream("pcm_s16le", rate=RATE_HZ, layout=layout)
        for block in poses:
            samples = room.sound(block).samples
            assert samples is not None
            first = round(block_start_s(block.tick) * RATE_HZ)
            samples = samples[:, max(-first, 0) : round(scenario.seconds * RATE_HZ) - first]
            packed = np.rint(samples.T * 32767).astype(np.int16).reshape(1, -1)
            sound = av.AudioFrame.from_ndarray(packed, "s16", layout)
            sound.sample_rate, sound.pts = RATE_HZ, max(first, 0)
            file.mux(audio.encode(sound))
            if video is None:
                continue
            for time_s, view in zip(frame_times_s(block.tick), room.frames(block).pictures, strict=True):
                if 0 <= round(time_s, 3) < scenario.seconds:
                    pixels = view.cut(Box(0, 0, *view.size), view.size, colour=True)
                    frame = av.VideoFrame.from_ndarray(
                        cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420), "yuv420p"
                    )
                    frame.pts = round(time_s / FRAME_S)
                    file.mux(video.encode(frame))
        for stream in file.streams:
            file.mux(stream.encode(None))
