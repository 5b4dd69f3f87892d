"""Microphones through PortAudio, at their own rate."""

import functools
import queue
import time
from collections.abc import Iterator
from typing import Any

from lookwho.configs.rig import MAX_CHANNELS, Microphones
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.setup import Setup
from lookwho.core.pipeline.blocks import microphone_channels
from lookwho.hardware.devices.capture import Heard, SoundCapture, Unplugged
from lookwho.hardware.devices.source import Device, Source
from lookwho.hardware.devices.timing import SoundTimeline

CHUNK_S = 0.02
SILENCE_S = 3.0  # without a sample for this long the device is gone; a sound server may take two to wake


class Microphone(Source, frozen=True):
    """The rig's `microphones.device`: an index, a part of a name, or the system's default."""

    def open(self, setup: Setup, *, again: bool) -> Device:
        microphones = setup.rig.microphones
        named = microphones.device is not None
        name = f"the microphone {microphones.device!r}" if named else "the microphone"
        return SoundCapture(
            name, functools.partial(listen, microphones), microphones, required=named and not again
        )


def inputs() -> list[dict[str, Any]]:
    """PortAudio's description of each device that records, as plugged in now. No stream may be open."""
    portaudio = _portaudio()
    portaudio._terminate()  # it lists devices only when it starts
    portaudio._initialize()
    return [device for device in portaudio.query_devices() if device["max_input_channels"]]


def listen(microphones: Microphones) -> Iterator[Heard]:
    portaudio = _portaudio()
    device = _find(microphones.device)
    rate_hz, channels = device["default_samplerate"], _channels(device["max_input_channels"], microphones)
    microphone_channels(channels, microphones)
    chunks: queue.Queue[tuple[Floats, float]] = queue.Queue(SoundCapture.backlog)

    def keep(samples: Floats, *_: object) -> None:
        if not chunks.full():
            chunks.put((samples.T.copy(), time.monotonic()))

    timeline, count = SoundTimeline(), 0
    try:
        with portaudio.InputStream(
            rate_hz, round(rate_hz * CHUNK_S), device["index"], channels, "float32", "high", callback=keep
        ):
            while True:
                chunk, arrival_s = chunks.get(timeout=SILENCE_S)
                samples, time_s = timeline(chunk, rate_hz, count / rate_hz, arrival_s)
                count += chunk.shape[1]
                yield samples, rate_hz, time_s
    except portaudio.PortAudioError as error:
        raise Unplugged(str(error.args[0])) from error
    except queue.Empty:
        return


def _portaudio() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise Unplugged(
            "PortAudio is missing: install it, as with `sudo apt install libportaudio2`"
        ) from error
    return sounddevice


def named(wanted: str, devices: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those with exactly this name or, if there are none, with it in their name."""
    typed = wanted.strip().casefold()
    exact = [one for one in devices if one["name"].casefold() == typed]
    return exact or [one for one in devices if typed in one["name"].casefold()]


def _find(wanted: int | str | None) -> dict[str, Any]:
    devices = inputs()
    if isinstance(wanted, str):
        found = named(wanted, devices)
    else:
        index = _portaudio().default.device[0] if wanted is None else wanted
        found = [one for one in devices if one["index"] == index]
    if len(found) == 1:
        return found[0]
    names = ", ".join(f"{one['index']} {one['name']!r}" for one in found or devices) or "none"
    raise Unplugged(f"several have that name: {names}" if found else f"no such device; there are: {names}")


def _channels(offered: int, microphones: Microphones) -> int:
    """How many to open. A sound server offers dozens, and makes up those that its device lacks."""
    playback = () if microphones.playback_channel is None else (microphones.playback_channel,)
    if microphones.positions_m and offered < MAX_CHANNELS:
        return offered  # all, so that an array with more channels than the rig knows of is noticed
    highest = max((*microphones.channels, *playback), default=0)
    return min(offered, max(highest + 1, max(len(microphones.positions_m), 1) + len(playback)))
