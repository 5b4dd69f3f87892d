"""Which of a recording's audio tracks are heard. People may each have one, or it may be a dub or a copy."""

import contextlib
import functools
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.stream import Disposition

from lookwho.configs.rig import MAX_CHANNELS, Microphones
from lookwho.core.errors import BadInput
from lookwho.core.formats.paths import is_url, shown
from lookwho.core.messages.arrays import Floats, unit
from lookwho.hardware.media.source import Location, open_container

ALTERNATIVE = (
    Disposition.dub | Disposition.comment | Disposition.visual_impaired | Disposition.hearing_impaired
)
COMPARED_S, COMPARED_HZ = 60, 4000
LONGEST_LAG_S = 0.1  # between copies, whose codecs have different delays
COPY_CORRELATION = 0.95


class TrackChoice(NamedTuple):
    streams: list[Any]
    warnings: list[str]


def main_stream(streams: Sequence[Any]) -> Any:
    """The stream that a player would choose."""
    decodable = [stream for stream in streams if stream.codec_context]
    return max(decodable, key=lambda stream: bool(stream.disposition & Disposition.default), default=None)


def choose_tracks(source: Location, streams: Sequence[Any], microphones: Microphones | None) -> TrackChoice:
    """Of all the audio `streams`. Without `microphones` it is the main one alone."""
    usable = [stream for stream in streams if stream.codec_context and stream.channels]
    main = main_stream(usable)
    if main is None or microphones is None or len(streams) == 1:
        return TrackChoice([main] if main else [], [])
    numbered = dict(enumerate(streams, 1))
    if microphones.tracks:
        if wrong := [number for number in microphones.tracks if numbered.get(number) not in usable]:
            have = ", ".join(str(number) for number, stream in numbered.items() if stream in usable)
            raise BadInput(f"{shown(source)}: the rig names audio track {wrong[0]}, but it has tracks {have}")
        return TrackChoice([numbered[number] for number in microphones.tracks], [])
    chosen, warnings = [main], []
    for number, stream in numbered.items():
        if stream is main:
            continue
        if cause := _objection(source, stream, chosen, microphones):
            left_out = f"{shown(source)}: audio track {number} is left out, since {cause}"
            warnings.append(f"{left_out}; a rig's microphones.tracks chooses the tracks")
        else:
            chosen.append(stream)
    return TrackChoice(chosen, warnings)


def _objection(source: Location, stream: Any, chosen: Sequence[Any], microphones: Microphones) -> str | None:
    if not (stream.codec_context and stream.channels):
        return "it cannot be decoded"
    if len({stream.language, chosen[0].language} - {None, "", "und"}) > 1:
        return "it is in another language"
    if stream.disposition & ALTERNATIVE:
        return "it is a dub, a commentary or a description"
    if microphones.positions_m or microphones.channels or microphones.playback_channel is not None:
        return "the rig describes the channels of one track"
    if sum(one.channels for one in [*chosen, stream]) > MAX_CHANNELS:
        return f"at most {MAX_CHANNELS} channels are used"
    if not is_url(source):  # a stream cannot be read ahead
        copies = _copies(Path(source), Path(source).stat().st_mtime_ns)
        if any(frozenset((stream.index, other.index)) in copies for other in chosen):
            return "it begins as a copy of another"
    return None


@functools.lru_cache(maxsize=8)  # a recording is opened many times
def _copies(path: Path, _changed_ns: int) -> set[frozenset[int]]:
    """The pairs of streams that begin with the same sound."""
    starts = _starts(path)
    size, lag = 2 * COMPARED_S * COMPARED_HZ, round(LONGEST_LAG_S * COMPARED_HZ)
    spectra = {index: np.fft.rfft(unit(sound), size) for index, sound in starts.items() if sound.any()}
    return {
        frozenset((a, b))
        for a, b in itertools.combinations(spectra, 2)
        if np.abs(np.fft.irfft(spectra[a] * spectra[b].conj())[np.arange(-lag, lag)]).max() > COPY_CORRELATION
    }


def _starts(path: Path) -> dict[int, Floats]:
    """The first `COMPARED_S` of each audio stream, as one channel."""
    with open_container(path) as container:
        streams = [stream for stream in container.streams.audio if stream.codec_context and stream.channels]
        resamplers = {stream.index: av.AudioResampler("flt", "mono", COMPARED_HZ) for stream in streams}
        parts: dict[int, list[Floats]] = {index: [np.zeros(0, np.float32)] for index in resamplers}
        counts = dict.fromkeys(resamplers, 0)
        with contextlib.suppress(
            av.FFmpegError, ValueError, IndexError
        ):  # damage is reported when it is read
            for packet in container.demux(*streams):
                index = packet.stream.index
                for frame in packet.decode():
                    assert isinstance(frame, av.AudioFrame)
                    for part in resamplers[index].resample(frame):
                        parts[index].append(np.nan_to_num(part.to_ndarray()[0], posinf=0, neginf=0))
                        counts[index] += part.samples
                if counts[index] >= COMPARED_S * COMPARED_HZ:
                    break
    return {index: np.concatenate(sound) for index, sound in parts.items()}
