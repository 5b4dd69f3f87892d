"""Recordings with several audio tracks."""

from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition

from lookwho.configs.rig import Microphones
from lookwho.core.errors import BadInput
from lookwho.hardware.media.recording import Recording
from tests.hardware.media.making import assert_sound, sound_at

PAIR = ((0, 0.1), (0, -0.1))


def track(tone, codec="flac", rate_hz=16_000, span_s=(0, 2), language=None, disposition=0):
    """It holds that channel of `sound_at`."""
    return locals()


def write(path, *tracks):
    with av.open(path, "w") as file:
        streams = [file.add_stream(one["codec"], one["rate_hz"], layout="mono") for one in tracks]
        packets = []
        for stream, one in zip(streams, tracks, strict=True):
            stream.disposition = one["disposition"]
            stream.metadata.update({"language": one["language"]} if one["language"] else {})
        for stream, one in zip(streams, tracks, strict=True):
            first, end = (round(seconds * stream.rate) for seconds in one["span_s"])
            samples = sound_at(np.arange(first, end) / stream.rate, one["tone"] + 1)[-1:].astype(np.float32)
            frame = av.AudioFrame.from_ndarray(samples, "flt", "mono")
            frame.sample_rate, frame.time_base, frame.pts = stream.rate, Fraction(1, stream.rate), first
            packets += [*stream.encode(frame), *stream.encode(None)]
        file.mux(sorted(packets, key=lambda packet: packet.pts * packet.time_base))
    return path


def test_tracks_of_any_rate_and_span_become_channels_in_step(tmp_path):
    path = write(tmp_path / "a.mkv", track(0, span_s=(0, 14)), track(1, rate_hz=48_000, span_s=(0.5, 2)))
    recording = Recording(path)
    sounds = list(recording.sounds())
    assert (recording.channels, recording.warnings, sounds[-1].tick) == (2, [], 70)
    assert_sound(sounds, from_s=0.6)
    assert sounds[60].samples[0].any() and not sounds[60].samples[1].any()
    assert np.allclose(next(recording.sounds(65)).samples, sounds[65].samples, atol=0.01)


@pytest.mark.parametrize(
    ("second", "microphones", "cause"),
    [
        (track(0, "ac3", 48_000), Microphones(), "copy"),
        (track(1, language="deu"), Microphones(), "another language"),
        (track(1, disposition=Disposition.comment), Microphones(), "commentary"),
        (track(1), Microphones(PAIR), "the channels of one track"),
    ],
)
def test_a_track_is_left_out_only_with_a_word(tmp_path, second, microphones, cause):
    recording = Recording(write(tmp_path / "a.mkv", track(0, language="eng"), second), microphones)
    assert {len(sound.samples) for sound in recording.sounds() if sound.samples is not None} == {1}
    (warning,) = recording.warnings
    assert "track 2 is left out" in warning and cause in warning


def test_the_rig_chooses_tracks(tmp_path):
    path = write(tmp_path / "a.mkv", track(1, language="eng"), track(2), track(0, language="deu"))
    recording = Recording(path, Microphones(PAIR, tracks=(3, 1)))
    assert_sound(list(recording.sounds()))
    assert (recording.channels, recording.warnings) == (2, [])
    with pytest.raises(BadInput, match="names audio track 4, but it has tracks 1, 2, 3"):
        Recording(path, Microphones(tracks=(4,)))
