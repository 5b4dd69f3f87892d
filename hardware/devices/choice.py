"""Picks the sources of a live run."""

from pathlib import Path

from lookwho.configs.rig import Rig
from lookwho.core.formats.paths import is_url
from lookwho.hardware.devices.camera import CameraSource
from lookwho.hardware.devices.microphone import Microphone
from lookwho.hardware.devices.pan_tilt import PanTilt
from lookwho.hardware.devices.playback import Playback, RecordedHead
from lookwho.hardware.devices.source import Sources
from lookwho.hardware.devices.stream import Stream
from lookwho.hardware.media.recording import Recording


def sources_for(rig: Rig, source: str | Path | None = None, audio: Path | None = None) -> Sources:
    """A file, a stream's address or, without either, the rig's devices. A file never moves the head."""
    head = PanTilt() if rig.head else None
    if source is None:
        device = str(rig.camera.device).strip()
        return Sources(Microphone(), Stream(device, sound=False) if is_url(device) else CameraSource(), head)
    if is_url(source):
        return Sources(Stream(str(source), sound=True), Stream(str(source), sound=False), head)
    # Actors on a cluster have another working folder.
    path, sound_path = str(Path(source).absolute()), str(audio.absolute()) if audio else None
    recording = Recording(source, rig.microphones, audio, rig.bag)  # refuses a bad file before Ray starts
    poses = RecordedHead(path, sound_path) if recording.has_poses else None
    sound, picture = Playback(path, True, sound_path), Playback(path, False, sound_path)
    return Sources(sound, picture, poses, recording.own_rig(rig))
