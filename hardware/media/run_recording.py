"""A run's own recording: Matroska that any player shows, with the rig and the head's poses inside.

The sound is what the stages heard, sample for sample. The poses are a second sound track with one sample
per block, whose channels are the fields of `NOTE`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import av
import msgspec
import numpy as np

from lookwho.configs.rig import Camera, Microphones, Rig
from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import shown
from lookwho.core.geometry import Bearing
from lookwho.core.messages.clock import BLOCK_FRAMES
from lookwho.core.messages.inputs import Poses
from lookwho.hardware.media.source import Location, open_container

RECORDING = "recording.mkv"
FORMAT = 1
FORMAT_TAG, RIG_TAG = "LOOKWHO_FORMAT", "LOOKWHO_RIG"
NOTES_TITLE = "lookwho: head poses, not sound"
# Pan and tilt in each frame, NaN without a head; then `Sound.own_voice` and `Sound.lost_s`.
NOTE = np.dtype([("poses", "<f4", (BLOCK_FRAMES, 2)), ("own_voice", "<f4"), ("lost_s", "<f4")])


class Note(NamedTuple):
    poses: Poses | None
    own_voice: bool = False
    lost_s: float = 0.0


def tags_for(rig: Rig) -> dict[str, str]:
    """Only the geometry: channels are picked and delays undone already, and addresses may hold passwords."""
    camera = Camera(rig.camera.horizontal_fov_deg, rig.camera.mount)
    kept = Rig(camera, Microphones(rig.microphones.positions_m, rig.microphones.mount))
    return {FORMAT_TAG: str(FORMAT), RIG_TAG: msgspec.json.encode(kept).decode()}


def recorded_rig(tags: dict[str, str], name: str) -> Rig | None:
    """None for a file that lookwho did not record."""
    if FORMAT_TAG not in tags:
        return None
    if tags[FORMAT_TAG] != str(FORMAT):
        raise BadInput(f"{name} was recorded by a newer lookwho: upgrade to replay it")
    try:
        return msgspec.json.decode(tags.get(RIG_TAG, ""), type=Rig)
    except msgspec.DecodeError as error:
        raise BadInput(f"{name}: the rig recorded in it is damaged: {error}") from error


def read_notes(source: Location) -> Iterator[Note]:
    """From block 0. The last pose stands for ever."""
    poses, tick = None, 0
    with open_container(source) as file:
        track = next((one for one in file.streams.audio if one.metadata.get("title") == NOTES_TITLE), None)
        if track is None or track.codec_context.name != "pcm_f32le" or track.channels * 4 != NOTE.itemsize:
            raise BadInput(f"{shown(source)} is a converted copy without the head's poses: use the original")
        for note in _notes(file, track):
            if np.isfinite(note["poses"]).all():
                poses = Poses(tick, tuple(Bearing(*pose) for pose in note["poses"].tolist()))
            else:
                poses = None
            yield Note(poses, bool(note["own_voice"]), round(float(note["lost_s"]), 6))
            tick += 1
    while True:
        yield Note(Poses(tick, poses.poses[-1:] * BLOCK_FRAMES) if poses else None)
        tick += 1


def _notes(file: av.container.InputContainer, track: av.AudioStream) -> Iterator[np.void]:
    try:
        for packet in file.demux(track):
            yield from np.frombuffer(bytes(packet), NOTE, packet.size // NOTE.itemsize)
    except av.FFmpegError:
        return  # it is cut off, which the reader of its sound reports
