"""Picks the sources of a live run."""

from pathlib import Path

from lookwho.configs.rig import Rig
from lookwho.hardware.devices.camera import Camera
from lookwho.hardware.devices.microphone import Microphone
from lookwho.hardware.devices.playback import Playback
from lookwho.hardware.devices.source import Sources
from lookwho.hardware.devices.stream import Stream
from lookwho.hardware.media.source import is_url


def sources_for(rig: Rig, source: str | Path | None = None, audio: Path | None = None) -> Sources:
    """A file, a stream's address or, without either, the rig's devices."""
    if source is None:
        device = str(rig.camera.device)
        return Sources(Microphone(), Stream(device, sound=False) if is_url(device) else Camera())
    if is_url(source):
        return Sources(Stream(str(source), sound=True), Stream(str(source), sound=False))
    # Actors on a cluster have another working folder.
    path, sound_path = str(Path(source).absolute()), str(audio.absolute()) if audio else None
    return Sources(Playback(path, True, sound_path), Playback(path, False, sound_path))
