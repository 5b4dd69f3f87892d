"""A bag's `AudioData` or `AudioDataStamped` topic as timed sound."""

from typing import Any

import av
import numpy as np

from lookwho.configs.bag import Bag
from lookwho.core.errors import BadInput
from lookwho.core.messages.arrays import Floats
from lookwho.hardware.media.bags.reader import BagMessage, BagReader
from lookwho.hardware.media.tracks import TimedSound

# By GStreamer's name, which `audio_capture` passes on: a sample's type, and its full scale.
SAMPLE_FORMATS = {"S16LE": ("<i2", 2**15), "S32LE": ("<i4", 2**31), "F32LE": ("<f4", 1)}
JITTER_S = 0.3  # unstamped sound that arrives no further off than this follows on without a gap
OTHER_CLOCK_NS = 2 * 10**9  # stamps this far from their arrival are from another clock, as in simulation


def sound_topic(bag: BagReader, wanted: str | None) -> str | None:
    """Unasked, it passes over the unstamped copy that `audio_capture` publishes beside the stamped one."""
    topics = bag.topics("AudioData", "AudioDataStamped")
    if wanted is None:
        topics = [one for one in topics if f"{one}_stamped" not in topics]
    return bag.choose(topics, wanted, "sound_topic")


class SoundTopic:
    def __init__(self, bag: BagReader, topic: str, settings: Bag, picture: BagMessage | None) -> None:
        """`picture` is any image of the bag: it tells how the stamps' clock stands to the recorder's."""
        self.topic = topic
        self.end_s, self.decoded, self.damaged = 0.0, False, False
        if settings.sound_rate_hz:
            self.rate_hz, self.channels, kind = settings.sound_rate_hz, settings.sound_channels, "S16LE"
        elif info := bag.beside(topic, "AudioInfo"):
            self.rate_hz, self.channels = int(info.sample_rate), int(info.channels)
            kind = info.sample_format if info.coding_format.lower() in ("wave", "") else info.coding_format
        else:
            raise BadInput(
                f"{bag.path} has no AudioInfo for {topic}: "
                "set bag.sound_rate_hz and bag.sound_channels in the rig"
            )
        self._kind = kind.upper()
        if self._kind not in ("MP3", *SAMPLE_FORMATS) or not self.rate_hz or not self.channels:
            raise BadInput(
                f"{bag.path}: {topic} has {self.channels} channels of {kind!r} at {self.rate_hz} Hz, "
                f"and lookwho reads {', '.join(SAMPLE_FORMATS)} and MP3"
            )
        self._mp3: Any = av.CodecContext.create("mp3float", "r") if self._kind == "MP3" else None
        ahead_ns = picture.received_ns - picture.time_ns if picture else 0
        self._recorder_ahead_ns = ahead_ns if abs(ahead_ns) > OTHER_CLOCK_NS else 0
        first = bag.first(topic)
        self.start_ns = self._begins_ns(first, 0 if self._mp3 else self._samples(first).shape[1])

    def decode(self, message: BagMessage, start_ns: int) -> TimedSound | None:
        samples = self._samples(message)
        if not samples.size:
            return None
        time_s = (self._begins_ns(message, samples.shape[1]) - start_ns) / 1e9
        # An MP3 decoder holds sound back, so what it gives is not what the stamp is about.
        exact = message.stamp_ns and not self._mp3
        if self.decoded and not exact and abs(time_s - self.end_s) <= JITTER_S:
            time_s = self.end_s
        self.end_s, self.decoded = max(self.end_s, time_s + samples.shape[1] / self.rate_hz), True
        return TimedSound(samples, self.rate_hz, time_s)

    def _begins_ns(self, message: BagMessage, count: int) -> int:
        """Without a stamp, sound is taken to end as it arrives."""
        return (
            message.stamp_ns or message.received_ns - self._recorder_ahead_ns - count * 10**9 // self.rate_hz
        )

    def _samples(self, message: BagMessage) -> Floats:
        data, nothing = bytes(getattr(message.body, "audio", message.body).data), np.zeros((self.channels, 0))
        try:
            if self._mp3:
                frames = (
                    [frame for packet in self._mp3.parse(data) for frame in self._mp3.decode(packet)]
                    if data
                    else []
                )
                return np.hstack([nothing, *(frame.to_ndarray() for frame in frames)], dtype=np.float32)
            kind, scale = SAMPLE_FORMATS[self._kind]
            return np.frombuffer(data, kind).reshape(-1, self.channels).T.astype(np.float32) / scale
        except (av.FFmpegError, ValueError):
            self.damaged = True
            return nothing
