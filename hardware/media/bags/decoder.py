"""One pass through a bag, as `Decoder` makes through a container. Times are the messages' own stamps."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from lookwho.configs.bag import Bag
from lookwho.core.errors import BadInput
from lookwho.core.messages.inputs import Poses
from lookwho.hardware.media.bags.images import ImageTopic, image_topic
from lookwho.hardware.media.bags.joints import HeadJoints
from lookwho.hardware.media.bags.reader import BagReader
from lookwho.hardware.media.bags.sound import SoundTopic, sound_topic
from lookwho.hardware.media.tracks import LONGEST_GAP_S, TimedPicture, TimedSound


class BagDecoder:
    def __init__(self, path: Path, settings: Bag, *, use_sound: bool = True) -> None:
        self.name, self._settings = str(path), settings
        self.tags: dict[str, str] = {}
        self.warnings: list[str] = []
        self._bag, self._from_s = BagReader(path), -math.inf
        try:
            seen = image_topic(self._bag, settings.image_topic)
            heard = sound_topic(self._bag, settings.sound_topic) if use_sound else None
            self.video = ImageTopic(self._bag, seen) if seen else None
            picture = self.video.first if self.video else None
            self.audio = [SoundTopic(self._bag, heard, settings, picture)] if heard else []
            starts_ns = [one.start_ns for one in self.audio] + ([picture.time_ns] if picture else [])
            self._start_ns, self.duration_s = min(starts_ns, default=0), self._bag.duration_s or None
            self._time_s(max(starts_ns, default=0))
        except BadInput:
            self.close()
            raise

    @property
    def cut_off(self) -> bool:
        return self._bag.cut_off

    def joints(self) -> HeadJoints:
        return HeadJoints(self._bag, self._settings)

    def poses(self, first_tick: int) -> Iterator[Poses]:
        """Closes the bag when it is done with."""
        with self:
            yield from self.joints().poses(self._start_ns, first_tick)

    def seek(self, time_s: float) -> None:
        """Reading still starts at the beginning, but earlier pictures are not decoded."""
        self._from_s = time_s

    def read(self, *, sound: bool = True, picture: bool = True) -> Iterator[TimedSound | TimedPicture]:
        """In the order received. A topic that is not asked for still has its `end_s` kept up."""
        for message in self._bag.messages([one.topic for one in (*self.audio, self.video) if one]):
            if self.video and message.topic == self.video.topic:
                self.video.place(time_s := self._time_s(message.time_ns))
                wanted = picture and (time_s >= self._from_s or not self.video.decoded)
                if wanted and (seen := self.video.decode(message.body)):
                    yield TimedPicture(seen, time_s)
            elif heard := self.audio[0].decode(message, self._start_ns):
                self._time_s(self._start_ns + round(heard.time_s * 1e9))
                if sound:
                    yield heard

    def _time_s(self, time_ns: int) -> float:
        """From the start. A stamp from another clock would make years of silence, so it is refused."""
        time_s = (time_ns - self._start_ns) / 1e9
        if time_s > self._bag.duration_s + LONGEST_GAP_S:
            raise BadInput(
                f"{self.name}: its stamps lie {time_s:.0f} s apart, though it lasts "
                f"{self._bag.duration_s:.0f} s: sound and picture must be stamped by one clock"
            )
        return time_s

    def close(self) -> None:
        self._bag.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
