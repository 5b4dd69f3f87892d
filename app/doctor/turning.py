"""Nudges the head, and sees from the picture which way it really went."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from lookwho.configs.rig import Rig
from lookwho.core.geometry import Bearing, Box
from lookwho.core.messages.arrays import Image
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.inputs import Frames
from lookwho.doctor.finding import Finding, amended
from lookwho.hardware.heads.guard import GuardedHead

NUDGE_DEG = 7.0
ARRIVED_DEG = 1.0
PATIENCE_S = 10.0
SETTLE_S = 0.8  # for the head to stop shaking and a slow camera to show it
WIDTH = 640
LIKENESS = 0.6
STILL_PX = 8  # a 120-degree lens shifts by nearly three times as much


def check_head(head: GuardedHead, pictures: Iterator[Frames], rig: Rig) -> Iterator[Finding]:
    """`pictures` come in real time. The head ends where it began, unless that is outside its limits."""
    assert rig.head is not None
    home = Bearing(*(span.clip(at) for span, at in zip(head.limits, head.pose() or Bearing(), strict=True)))
    settle = round((SETTLE_S + max(-rig.microphones.delay_s, 0)) / TICK_S)
    for axis, name in enumerate(("pan", "tilt")):
        low, high = head.limits[axis]
        if high - low < 2 * NUDGE_DEG:
            yield Finding("unknown", f"the head's {name} has too little room to be checked")
            continue
        nudge_deg = NUDGE_DEG if home[axis] + NUDGE_DEG <= high else -NUDGE_DEG
        aside = Bearing(*(at + nudge_deg * (index == axis) for index, at in enumerate(home)))
        (start, before), (end, after) = (_look(head, pose, pictures, settle) for pose in (home, aside))
        turned_deg = end[axis] - start[axis]
        if abs(turned_deg - nudge_deg) > 2 * ARRIVED_DEG:
            yield Finding("fault", f"the head does not {name} when told to")
        elif rig.camera.mount == "base" or before is None or after is None:
            yield Finding("unknown", f"the head's {name} moves, but only a camera on it can tell which way")
        else:
            finding = _judge(name, _shift_px(before, after, axis), turned_deg, rig)
            rig = finding.rig or rig
            yield finding
    _look(head, home, pictures, 0)


def _look(
    head: GuardedHead, pose: Bearing, pictures: Iterator[Frames], settle: int
) -> tuple[Bearing, Image | None]:
    """Where the head got to, and what it sees there."""
    still, latest = 0, None
    for _, frames in zip(range(round(PATIENCE_S / TICK_S) + settle), pictures, strict=False):
        head.point(pose)
        latest = frames.pictures[-1] if frames.pictures else None
        still = still + 1 if math.dist(head.pose() or Bearing(), pose) < ARRIVED_DEG else 0
        if still > settle:
            break
    if latest is None:
        return head.pose() or Bearing(), None
    size = WIDTH, round(WIDTH * latest.size[1] / latest.size[0])
    return head.pose() or Bearing(), latest.cut(Box(0, 0, *latest.size), size, colour=False)


def _shift_px(before: Image, after: Image, axis: int) -> float | None:
    """How far the picture's middle moved right or down. None if it is not found, or only as a plain patch."""
    height, width = before.shape
    left, top = width // 3, height // 3
    middle = before[top:-top, left:-left]
    likeness = cv2.matchTemplate(after, middle, cv2.TM_CCOEFF_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(likeness)
    along, across = (x - left, y - top) if axis == 0 else (y - top, x - left)
    if best < LIKENESS or np.std(middle) < 2 or abs(across) > max(abs(along) / 2, STILL_PX):
        return None
    return float(along)


def _judge(name: str, shift_px: float | None, turned_deg: float, rig: Rig) -> Finding:
    """A camera that turns left or up sees the room move right or down."""
    if shift_px is None:
        return Finding(
            "unknown", f"the head's {name}: face it toward a scene that has detail and keeps still"
        )
    if abs(shift_px) < STILL_PX:
        advice = 'if the camera is not on the head, set mount = "base" under [camera]'
        return Finding("fault", f"the picture keeps still when the head is told to {name}: {advice}")
    text, amendment = f"the head's {name} turns the right way", None
    if shift_px * turned_deg < 0:
        text, key = f"the head's {name} is reversed", f"reverse_{name}"
        amendment = amended(rig, "head", **{key: not getattr(rig.head, key)})
    fov_deg = 2 * math.degrees(math.atan(WIDTH / 2 * abs(math.tan(math.radians(turned_deg)) / shift_px)))
    stated_deg = rig.camera.horizontal_fov_deg
    if name == "pan" and (stated_deg is None or abs(fov_deg / stated_deg - 1) > 0.1):
        text += f"; the camera's view is {fov_deg:.0f}° wide"
        amendment = amended(amendment or rig, "camera", horizontal_fov_deg=float(round(fov_deg)))
    return Finding("corrected" if amendment else "ok", text, amendment)
