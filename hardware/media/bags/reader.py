"""Opens a bag, and finds and reads its topics."""

import contextlib
import functools
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from lookwho.core.errors import BadInput

# SQLite bags from before ROS 2 Iron hold no definitions, and these are not among the standard ones.
AUDIO_TYPES = {
    "AudioData": "uint8[] data",
    "AudioDataStamped": "std_msgs/Header header\naudio_common_msgs/AudioData audio",
    "AudioInfo": (
        "uint8 channels\nuint32 sample_rate\nstring sample_format\nuint32 bitrate\nstring coding_format"
    ),
}


class BagMessage(NamedTuple):
    topic: str
    body: Any
    received_ns: int

    @property
    def stamp_ns(self) -> int | None:
        """None without a header, or where the publisher left it empty."""
        header = getattr(self.body, "header", None)
        return (header.stamp.sec * 10**9 + header.stamp.nanosec or None) if header else None

    @property
    def time_ns(self) -> int:
        return self.stamp_ns or self.received_ns


@functools.cache
def known_types(release: Stores = Stores.ROS2_HUMBLE) -> Typestore:
    store = get_typestore(release)
    for name, fields in AUDIO_TYPES.items():
        store.register(get_types_from_msg(fields, f"audio_common_msgs/msg/{name}"))
    return store


class BagReader:
    def __init__(self, path: Path) -> None:
        self.path, self.cut_off = path, False
        try:
            self._reader = AnyReader([path], default_typestore=known_types())
            self._reader.open()
        except Exception as error:  # each storage format and compression has errors of its own
            if not path.exists():
                raise BadInput(f"{path}: No such file or directory") from None
            raise BadInput(
                f"{path}: not a ROS bag that lookwho can read: {' '.join(str(error).split())}"
            ) from error
        self.duration_s = max(self._reader.duration, 0) / 1e9

    def topics(self, *types: str) -> list[str]:
        """Those that hold messages of these types, which are named without their package."""
        connections = (one for one in self._reader.connections if one.msgcount)
        return sorted({one.topic for one in connections if one.msgtype.rpartition("/")[2] in types})

    def choose(self, topics: Sequence[str], wanted: str | None, key: str) -> str | None:
        """The one that the rig's `key` names, or else the only one."""
        if wanted is None and len(topics) > 1:
            raise BadInput(f"{self.path} has {', '.join(topics)}: name one as bag.{key} in the rig")
        found = [topic for topic in topics if wanted is None or topic.lstrip("/") == wanted.lstrip("/")]
        if wanted is not None and not found:
            raise BadInput(f"{self.path}: bag.{key} is {wanted!r}, but it has {', '.join(topics) or 'none'}")
        return found[0] if found else None

    def messages(self, topics: Collection[str]) -> Iterator[BagMessage]:
        """In the order received, as far as the bag can be read."""
        connections = [one for one in self._reader.connections if one.topic in topics]
        try:
            for connection, received_ns, data in self._reader.messages(connections) if connections else ():
                body = self._reader.deserialize(data, connection.msgtype)
                yield BagMessage(connection.topic, body, received_ns)
        except Exception:
            self.cut_off = True

    def first(self, topic: str) -> BagMessage:
        if (message := next(self.messages([topic]), None)) is None:
            raise BadInput(f"{self.path}: its topic {topic} cannot be read")
        return message

    def beside(self, topic: str, kind: str) -> Any:
        """The first message of a kind, such as CameraInfo, from the nearest namespace that has any."""
        for namespace in Path("/", topic).parents:
            found = [one for one in self.topics(kind) if Path("/", one).parent == namespace]
            if found:
                return self.first(found[0]).body if len(found) == 1 else None
        return None

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._reader.close()
