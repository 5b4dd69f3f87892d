"""What is plugged in and installed. Nothing is opened."""

from pathlib import Path

from serial.tools.list_ports import comports

from lookwho.configs.settings import Settings
from lookwho.core.formats.rigs import ready_rigs
from lookwho.core.messages.setup import Setup
from lookwho.core.models.pretrained import MODELS, absent_models, models_folder, needed_models
from lookwho.hardware.devices.capture import Unplugged
from lookwho.hardware.devices.microphone import inputs

VIDEO_DEVICES = Path("/sys/class/video4linux")


def inventory(setup: Setup) -> dict[str, list[str]]:
    needed = needed_models(Settings())
    absent = absent_models(needed, setup)
    missing = "missing: `lookwho models` downloads it"
    return {
        "Microphones": _microphones(),
        "Cameras": _cameras(),
        "Serial ports": [f"{port.device}  {port.description}" for port in sorted(comports())],
        f"Models in {models_folder(setup)}": [
            f"{MODELS[name].file}  {missing if name in absent else 'present'}" for name in needed
        ],
        "Ready rigs": [", ".join(ready_rigs())],
    }


def _microphones() -> list[str]:
    try:
        return [
            f"{one['index']}  {one['name']}  {one['max_input_channels']} channels, "
            f"{one['default_samplerate']:.0f} Hz"
            for one in inputs()
        ]
    except Unplugged as cause:
        return [str(cause)]


def _cameras() -> list[str]:
    if not VIDEO_DEVICES.parent.is_dir():
        return ["only Linux lists them: try --camera 0, 1, ..."]
    # A camera's further nodes, with an index above 0, carry no pictures.
    nodes = [node for node in sorted(VIDEO_DEVICES.glob("video*")) if _read(node / "index") == "0"]
    return [f"/dev/{node.name}  {_read(node / 'name')}" for node in nodes]


def _read(path: Path) -> str:
    return path.read_text(errors="replace").strip()
