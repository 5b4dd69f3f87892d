"""One pass through a container: its sound and its pictures, each with its time from the start."""

import contextlib
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import av
from av.stream import Disposition

from lookwho.configs.rig import MAX_PIXELS, Microphones
from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import is_url, shown
from lookwho.hardware.media.run_recording import FORMAT_TAG
from lookwho.hardware.media.source import Location, open_container, stated_pixels
from lookwho.hardware.media.track_choice import choose_tracks, main_stream
from lookwho.hardware.media.track_merger import TrackMerger
from lookwho.hardware.media.tracks import AudioTrack, MediaTrack, TimedPicture, TimedSound, VideoTrack

SHORTFALL_S = 0.5  # a recording that is this much shorter than its header says was cut off
PRIMING_S = 0.2  # a start this little before zero only primes the decoder
LENGTH_IS_GUESSED = frozenset({"mp3", "aac", "ac3", "eac3", "amr", "mpeg"})
FILE_PATIENCE_S, STREAM_PATIENCE_S = 10.0, 0.5  # how far apart the tracks may be stored, or sent
BLOCK_FRAMING_BYTES = 32
SMALLEST_RIFF = 100  # bytes: a size that covers only the header was never filled in


class Decoder:
    def __init__(
        self,
        source: Location,
        microphones: Microphones | None = None,
        *,
        use_sound: bool = True,
        use_picture: bool = True,
    ) -> None:
        """`microphones` choose the audio tracks. Without them only the main one is heard."""
        self.name = shown(source)
        self._source = source
        self._container = open_container(source)
        self.tags = self._container.metadata
        streams = self._container.streams
        video = main_stream([one for one in streams.video if not one.disposition & Disposition.attached_pic])
        try:  # the second track of lookwho's own recordings holds the head's poses
            heard, self.warnings = choose_tracks(
                source, streams.audio, None if FORMAT_TAG in self.tags else microphones
            )
        except BadInput:
            self.close()
            raise
        starts = [
            float(s.start_time * s.time_base) for s in (video, *heard) if s and s.start_time is not None
        ]
        self._start_s = 0.0 if -PRIMING_S < min(starts, default=0) < 0 else min(starts, default=0.0)
        self.video = VideoTrack(video, self._start_s) if video and use_picture else None
        self.audio = [AudioTrack(stream, self._start_s) for stream in heard if use_sound]
        self.duration_s = (self._container.duration or 0) / av.time_base or None  # as the header has it
        self.cut_off = False  # known once `read` has ended
        if self.video and stated_pixels(source, video) > MAX_PIXELS:
            self.close()
            raise BadInput(f"{self.name}: its picture is over the limit of {MAX_PIXELS:,} pixels")

    def seek(self, time_s: float) -> None:
        """Go to `time_s` or before it. Where that cannot be done, reading starts at the beginning."""
        if time_s > 0 and not is_url(self._source):
            with contextlib.suppress(av.FFmpegError):
                self._container.seek(round((self._start_s + time_s) * av.time_base))

    def read(self, *, sound: bool = True, picture: bool = True) -> Iterator[TimedSound | TimedPicture]:
        """In the order stored. A track that is not asked for is not decoded, but its `end_s` is kept up."""
        merger = TrackMerger(self.audio, STREAM_PATIENCE_S if is_url(self._source) else FILE_PATIENCE_S)
        for track, packet in self._placed():
            for part in track.decode(packet) if (picture if track is self.video else sound) else ():
                if len(self.audio) > 1 and isinstance(part, TimedSound):
                    yield from merger.push(track, part)
                else:
                    yield part
        yield from merger.finish()

    def _placed(self) -> Iterator[tuple[MediaTrack, Any]]:
        """Each packet with its track, and in the end None for each track."""
        tracks = {track.stream.index: track for track in (*self.audio, self.video) if track}
        for packet in self._packets():
            if track := tracks.get(packet.stream.index):
                track.place(packet)
                yield track, packet
        yield from ((track, None) for track in tracks.values())

    def _packets(self) -> Iterator[Any]:
        reached_s, reached_bytes, broken = 0.0, 0, False
        units_s = [float(stream.time_base or 0) for stream in self._container.streams]
        try:
            for packet in self._container.demux():
                if packet.size:
                    end = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                    reached_s = max(reached_s, end * units_s[packet.stream.index])
                    reached_bytes, broken = (packet.pos or 0) + packet.size, packet.is_corrupt
                    yield packet
        except av.FFmpegError:
            broken = True
        except IndexError:
            pass  # PyAV, at the end of a transport stream in which a new stream appeared
        self.cut_off = broken or (not is_url(self._source) and self._falls_short(reached_s, reached_bytes))

    def _falls_short(self, reached_s: float, reached_bytes: int) -> bool:
        kind, size = self._container.format.name, self._container.size or 0
        with Path(self._source).open("rb") as file:
            header = file.read(64)
        if kind in ("wav", "avi"):  # FFmpeg fits their length to the file, but their header has its size
            magic, stated = struct.unpack_from("<4sI", header)
            return bool(magic == b"RIFF" and not SMALLEST_RIFF < stated <= size)
        if kind == "mpegts":
            return all(size % packet_bytes for packet_bytes in (188, 192, 204))
        if self.duration_s is None:
            # Matroska's length is written last, but a browser's WebM has none: it ends with a whole packet.
            is_whole_webm = b"webm" in header and size - reached_bytes <= BLOCK_FRAMING_BYTES
            return kind.startswith("matroska") and not is_whole_webm
        # An MP3 file that states its encoder's delay states its length too.
        is_guessed = kind in LENGTH_IS_GUESSED and not (kind == "mp3" and self._start_s)
        return not is_guessed and reached_s < self.duration_s - SHORTFALL_S

    def close(self) -> None:
        self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
