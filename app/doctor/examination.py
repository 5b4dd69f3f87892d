"""The checks in their order. Each sees the rig as the ones before have corrected it."""

import contextlib
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from lookwho.configs.rig import Rig
from lookwho.core.errors import Failure
from lookwho.core.geometry import Bearing, Lens
from lookwho.core.messages.clock import FRAME_S, TICK_S
from lookwho.core.messages.setup import Setup
from lookwho.doctor.channels import check_order, check_signals
from lookwho.doctor.finding import Finding
from lookwho.doctor.observation import Observation, observe
from lookwho.doctor.offset import check_offset
from lookwho.doctor.turning import check_head
from lookwho.hardware.devices.source import Sources
from lookwho.hardware.devices.take import take
from lookwho.hardware.heads.guard import GuardedHead

TAKE_S = 15
LEAST_SPEECH_S = 2.0
USUAL_FOV_DEG = 70.0


def examine(sources: Sources, setup: Setup, say: Callable[[str], None]) -> Iterator[Finding]:
    """`say` tells the person at the devices what to do."""
    rig = setup.rig
    with contextlib.closing(take(sources, setup)) as blocks:
        say(
            "Stand alone in the picture, about halfway between its middle and one side, facing the camera. "
            f"Say short sentences, with a pause after each, for {TAKE_S} seconds."
        )
        observation = observe(itertools.islice(blocks, round(TAKE_S / TICK_S)), setup)
        try:
            head = GuardedHead(rig.head) if rig.head and sources.head else None
        except Failure as error:
            head = None
            yield Finding("fault", str(error))
        pan_deg = 0.0
        if head:
            say("Thank you. Now keep still: the head will move a little.")
            with head:
                for finding in check_head(head, (frames for _, frames in blocks), rig):
                    rig = finding.rig or rig
                    yield finding
                pose = head.pose()
            if pose and rig.head and setup.rig.head:
                pan_deg = pose.azimuth_deg * (1 if rig.head.reverse_pan == setup.rig.head.reverse_pan else -1)
    yield from check_take(observation, rig, pan_deg)


def check_take(seen: Observation, rig: Rig, pan_deg: float = 0.0) -> Iterator[Finding]:
    """`pan_deg` is where the head stood meanwhile."""
    if seen.size:
        yield Finding("ok", f"the camera gives {seen.size[0]}×{seen.size[1]} pictures")
    else:
        yield Finding("fault", "there is no picture")
    finding, rows = check_signals(seen.samples, rig)
    rig = finding.rig or rig
    yield finding
    if not rows or not seen.size:
        return
    what = "channel order and offset" if len(rig.microphones.positions_m) > 1 else "the offset"
    if np.sum(seen.speech > 0.5) * FRAME_S < LEAST_SPEECH_S:
        yield Finding("unknown", f"{what}: too little speech was heard")
        return
    if seen.motion is None or seen.face is None:
        yield Finding("unknown", f"{what}: {seen.faces} faces were in view, and it takes one")
        return
    if len(rows) == len(rig.microphones.positions_m) > 1:
        turned_deg = pan_deg * ((rig.camera.mount == "head") - (rig.microphones.mount == "head"))
        lens = Lens(seen.size, rig.camera.horizontal_fov_deg or USUAL_FOV_DEG)
        azimuth_deg = lens.bearing(seen.face, Bearing(turned_deg)).azimuth_deg
        finding = check_order(seen.samples[rows], seen.speech, azimuth_deg, rig)
        rig = finding.rig or rig
        yield finding
    yield check_offset(seen.samples[rows[0]], seen.motion, rig)
