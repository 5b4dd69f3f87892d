"""Writes bags as ROS's usual nodes would fill them. No bag here was recorded by ROS itself."""

import contextlib
import math

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores

from lookwho.core.geometry import Box
from lookwho.hardware.media.bags.reader import known_types
from lookwho.hardware.media.recording import Recording

EPOCH_NS = 1_700_000_000 * 10**9
AUDIO = "audio_common_msgs/msg/"
SENSOR = "sensor_msgs/msg/"


class BagWriter(contextlib.ExitStack):
    """`kind` is mcap, sqlite3 or, for ROS 1, bag. Stamps count from `clock_ns`, and arrival from EPOCH_NS."""

    def __init__(self, path, kind="mcap", clock_ns=EPOCH_NS):
        super().__init__()
        self._ros1, self._clock_ns, self._connections = kind == "bag", clock_ns, {}
        self._types = known_types(Stores.ROS1_NOETIC) if self._ros1 else known_types()
        if self._ros1:
            self._writer = self.enter_context(rosbag1.Writer(path))
        else:
            storage = rosbag2.StoragePlugin[kind.upper()]
            self._writer = self.enter_context(rosbag2.Writer(path, version=9, storage_plugin=storage))

    def put(self, topic, kind, time_s, late_s=0.02, **fields):
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, kind, typestore=self._types)
        sec, nanosec = divmod(self._clock_ns + round(time_s * 1e9), 10**9)
        message = self._made(kind, fields | {"header": {"stamp": {"sec": sec, "nanosec": nanosec}}})
        serialize = self._types.serialize_ros1 if self._ros1 else self._types.serialize_cdr
        arrival_ns = EPOCH_NS + round((time_s + late_s) * 1e9)
        self._writer.write(self._connections[topic], arrival_ns, serialize(message, kind))

    def image(self, time_s, pixels, encoding="bgr8", topic="/camera/image_raw"):
        rows = np.pad(pixels.reshape(len(pixels), -1), ((0, 0), (0, 4)))  # rows may be padded
        shape = {"height": len(pixels), "width": pixels.shape[1], "step": rows.shape[1]}
        self.put(topic, SENSOR + "Image", time_s, encoding=encoding, data=rows.ravel(), **shape)

    def compressed(self, time_s, data, topic="/camera/image_raw/compressed"):
        self.put(topic, SENSOR + "CompressedImage", time_s, format="jpeg", data=np.frombuffer(data, np.uint8))

    def lens(self, width, fov_deg):
        matrix = np.eye(3).ravel() * width / 2 / math.tan(math.radians(fov_deg / 2))
        self.put("/camera/camera_info", SENSOR + "CameraInfo", 0, width=width, k=matrix, K=matrix)

    def sound_info(self, channels, rate_hz, sample_format="S16LE", coding_format="wave"):
        formats = {"sample_format": sample_format, "coding_format": coding_format}
        self.put(
            "/audio/audio_info", AUDIO + "AudioInfo", 0, channels=channels, sample_rate=rate_hz, **formats
        )

    def sound(self, time_s, data, late_s=0.1, *, stamped=True):
        audio = {"data": np.frombuffer(data, np.uint8)}
        if stamped:
            self.put("/audio/audio_stamped", AUDIO + "AudioDataStamped", time_s, late_s, audio=audio)
        else:
            self.put("/audio/audio", AUDIO + "AudioData", time_s, late_s, **audio)

    def joints(self, time_s, topic="/joint_states", **angles_deg):
        position = np.radians([*angles_deg.values()])
        self.put(topic, SENSOR + "JointState", time_s, name=[*angles_deg], position=position)

    def _made(self, kind, given):
        """Fields that are not given are empty."""
        values = {}
        for name, (node, detail) in self._types.fielddefs[kind][1]:
            if node == Nodetype.NAME:
                values[name] = self._made(detail, given.get(name, {}))
            elif node == Nodetype.BASE:
                values[name] = given.get(name, "" if detail[0] == "string" else 0)
            else:
                values[name] = given.get(name, np.zeros(detail[1] if node == Nodetype.ARRAY else 0))
        return self._types.types[kind](**values)


def bag_of(source, path, fov_deg=None, pan_deg=None):
    """A recording's pictures and sound, without loss."""
    recording = Recording(source)
    with BagWriter(path) as bag:
        for picture, time_s in recording.timed_pictures():
            bag.image(time_s, picture.cut(Box(0, 0, *picture.size), picture.size, colour=True))
        for samples, rate_hz, time_s in recording.timed_sounds():  # noqa: B007
            bag.sound(time_s, samples.T.astype("<f4").tobytes())
        bag.sound_info(len(samples), rate_hz, "F32LE")
        if fov_deg:
            bag.lens(picture.size[0], fov_deg)
        if pan_deg:
            bag.joints(0, head_pan_joint=pan_deg)
    return path
