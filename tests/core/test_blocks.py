import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookwho.configs.rig import Microphones
from lookwho.core.errors import BadInput
from lookwho.core.messages.clock import block_end_s
from lookwho.core.pipeline.blocks import FrameCutter, SoundCutter, last_tick

NOISE = np.random.default_rng(0).uniform(-0.3, 0.3, (2, 200_000)).astype(np.float32)


def cut_sound(rate_hz, seconds, chunk):
    cutter, samples = SoundCutter(Microphones()), NOISE[:, : round(seconds * rate_hz)]
    blocks = []
    for first in range(0, samples.shape[1], chunk):
        blocks += cutter.push(samples[:, first : first + chunk], rate_hz, round(first / rate_hz, 3))
    return blocks + cutter.finish(last_tick(seconds))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from([8000, 16_000, 22_050, 32_000, 44_100, 48_000, 96_000]),
    st.floats(0.2, 1.9),
    st.integers(100, 9000),
)
def test_neither_chunks_nor_a_cut_change_earlier_sound(rate_hz, cut_s, chunk):
    whole, part = cut_sound(rate_hz, 2, 1024), cut_sound(rate_hz, cut_s, chunk)
    assert [sound.tick for sound in part] == list(range(last_tick(cut_s) + 1))
    for before, after in zip(whole, part, strict=False):
        if block_end_s(before.tick) <= cut_s - 0.08:
            # From 8 kHz the resampler's transform spans more than 0.08 s, and its rounding shows.
            assert np.abs(before.samples - after.samples).max() <= (1e-6 if rate_hz == 8000 else 0)
            assert after.lost_s == 0


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(0, 4), max_size=60).map(sorted), st.floats(0, 4))
def test_a_cut_changes_no_earlier_frames(times_s, cut_s):
    def cut(until_s):
        cutter = FrameCutter()
        blocks = [block for time_s in times_s if time_s < until_s for block in cutter.push(time_s, time_s)]
        return blocks + cutter.finish(last_tick(until_s))

    part = cut(cut_s)
    assert [block.tick for block in part] == list(range(last_tick(cut_s) + 1))
    assert all(len(block.pictures) in (0, 5) for block in part)
    settled = [block for block in part if block_end_s(block.tick) <= cut_s]
    assert settled == cut(4)[: len(settled)]


def test_the_playback_channel_marks_the_robots_voice_and_is_no_microphone():
    samples = np.zeros((3, 32_000), np.float32)
    samples[0], samples[2], samples[1, 9000:11_000] = 0.1, 0.2, 0.3
    sounds = SoundCutter(Microphones(playback_channel=1)).push(samples, 16_000)
    assert [sound.tick for sound in sounds if sound.own_voice] == [3, 4]
    assert sounds[3].samples.mean(axis=1) == pytest.approx([0.1, 0.2])
    swapped = SoundCutter(Microphones(channels=(2, 0))).push(samples, 16_000)
    assert swapped[3].samples.mean(axis=1) == pytest.approx([0.2, 0.1])
    with pytest.raises(BadInput, match="names channel 3, but the sound has channels 0 to 2"):
        SoundCutter(Microphones(playback_channel=3)).push(samples, 16_000)


def test_a_silent_device_is_counted_and_what_comes_too_late_is_left_out():
    cutter, ramp = SoundCutter(Microphones()), np.arange(32_000, dtype=np.float32)[None] / 32_000
    sounds = cutter.push(ramp[:, :8000], 16_000, 0) + cutter.advance(1.0)
    sounds += cutter.push(ramp[:, 8000:], 16_000, 0.5)
    assert [sound.lost_s for sound in sounds] == [0, 0, 0.02, 0.2, 0.2, 0, 0, 0, 0, 0]
    assert sounds[3].samples is None
    assert sounds[5].samples[0, 0] == pytest.approx(0.92 / 2)


def test_samples_are_finite_and_within_range():
    samples = np.tile(np.array([np.nan, np.inf, -7, 0.5], np.float32), (1, 4000))
    assert set(SoundCutter(Microphones()).push(samples, 16_000)[1].samples[0]) == {0, 1, -1, 0.5}


def test_dropped_pictures_go_out_once():
    cutter = FrameCutter(first_tick=7)
    cutter.dropped += 3
    assert [(block.tick, block.dropped) for block in cutter.advance(1.8)] == [(7, 3), (8, 0)]
