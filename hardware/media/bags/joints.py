"""A bag's `JointState` topic as the head's poses."""

import itertools
import math
import re
from collections.abc import Iterator

import numpy as np

from lookwho.configs.bag import Bag
from lookwho.core.geometry import Bearing
from lookwho.core.messages.clock import frame_times_s
from lookwho.core.messages.inputs import Poses
from lookwho.hardware.media.bags.reader import BagReader

SURVEYED = 200  # messages of a topic, since several nodes may each publish some of the joints
# An arm has a `shoulder_pan_joint`, so the word alone will not do.
PAN = re.compile(r"(head|neck|ptu|camera).*(pan|yaw)|^pan(_joint)?$", re.IGNORECASE)
TILT = re.compile(r"(head|neck|ptu|camera).*(tilt|pitch)|^tilt(_joint)?$", re.IGNORECASE)


class HeadJoints:
    def __init__(self, bag: BagReader, settings: Bag) -> None:
        """`topic` is None if the bag has no joint of a head."""
        self._bag = bag
        self._signs = -1 if settings.reverse_pan else 1, 1 if settings.reverse_tilt else -1
        held = {
            topic: {
                name for one in itertools.islice(bag.messages([topic]), SURVEYED) for name in one.body.name
            }
            for topic in bag.topics("JointState")
        }
        if settings.joints_topic and (named := bag.choose([*held], settings.joints_topic, "joints_topic")):
            held = {named: held[named]}
        self.names = sorted(set().union(*held.values()))
        self._joints = [
            bag.choose([name for name in self.names if wanted or usual.search(name)], wanted, key)
            for usual, wanted, key in (
                (PAN, settings.pan_joint, "pan_joint"),
                (TILT, settings.tilt_joint, "tilt_joint"),
            )
        ]
        self.topic = bag.choose([one for one in held if held[one] & {*self._joints}], None, "joints_topic")

    def poses(self, start_ns: int, first_tick: int) -> Iterator[Poses]:
        """Of each block, without end. The first and last angles stand before and after the messages."""
        axes = [self._angles(joint, start_ns) for joint in self._joints]
        for tick in itertools.count(first_tick):
            pan, tilt = (
                (sign * np.interp(frame_times_s(tick), *axis)).tolist()
                for sign, axis in zip(self._signs, axes, strict=True)
            )
            yield Poses(tick, tuple(map(Bearing, pan, tilt)))

    def _angles(self, joint: str | None, start_ns: int) -> tuple[np.ndarray, np.ndarray]:
        """Times in seconds, and degrees."""
        found = {}
        for message in self._bag.messages([self.topic] if joint and self.topic else []):
            angle = dict(zip(message.body.name, message.body.position, strict=False)).get(joint, math.nan)
            if math.isfinite(angle):
                found[(message.time_ns - start_ns) / 1e9] = math.degrees(angle)
        times_s, angles_deg = np.array(sorted(found.items()) or [(0.0, 0.0)]).T.copy()
        return times_s, np.unwrap(angles_deg, period=360)
