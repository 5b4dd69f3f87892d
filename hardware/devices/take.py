"""A few seconds from the devices, in the caller's own process."""

import contextlib
import time
from collections.abc import Generator
from typing import cast

from lookwho.core.errors import BadInput
from lookwho.core.messages.inputs import Frames, Sound
from lookwho.core.messages.setup import Setup
from lookwho.hardware.devices.source import DeviceContext, Sources

Blocks = Generator[tuple[Sound, Frames], None, None]


def take(sources: Sources, setup: Setup) -> Blocks:
    """Opens microphone and camera now. Time starts when the first block is asked for; closing frees them."""
    microphone, camera = (source.open(setup, again=False) for source in (sources.sound, sources.picture))
    if not (microphone.present or camera.present):
        raise BadInput("there is no camera and no microphone: plug one in, or name it in the rig")

    def blocks() -> Blocks:
        context = DeviceContext(time.monotonic())
        with (
            contextlib.closing(microphone.blocks(context)) as sounds,
            contextlib.closing(camera.blocks(context)) as pictures,
        ):
            for frames, sound in zip(pictures, sounds, strict=False):
                yield cast(Sound, sound), cast(Frames, frames)

    return blocks()
