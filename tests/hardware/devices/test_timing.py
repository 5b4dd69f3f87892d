import numpy as np
import pytest

from lookwho.configs.rig import Microphones
from lookwho.core.pipeline.blocks import SoundCutter
from lookwho.hardware.devices.timing import PictureTimeline, SoundTimeline

RATE_HZ, CHUNK = 16_000, 320


def record(seconds, drift, click_s, delay_s=0.0, lose=()):
    """A microphone whose clock is off by `drift`, heard through a jittery queue. Gives its blocks."""
    random, timeline, cutter = (
        np.random.default_rng(0),
        SoundTimeline(),
        SoundCutter(Microphones(delay_s=delay_s)),
    )
    true_rate_hz, blocks, count, arrival_s = RATE_HZ * (1 + drift), [], 0, 0.0
    for start in range(0, round(seconds * RATE_HZ), CHUNK):
        chunk = (np.arange(start, start + CHUNK) == round(click_s * true_rate_hz)).astype(np.float32)[None]
        arrival_s = max(arrival_s, (start + CHUNK) / true_rate_hz + random.exponential(0.01))
        if start // CHUNK not in lose:
            samples, time_s = timeline(chunk, RATE_HZ, count / RATE_HZ, arrival_s)
            blocks += cutter.push(samples, RATE_HZ, time_s)
            count += CHUNK
    return blocks


def click_time_s(blocks):
    loud = next(block for block in blocks if block.samples is not None and block.samples.any())
    return loud.tick * 0.2 - 0.08 + loud.samples.argmax() / RATE_HZ


@pytest.mark.parametrize("drift", [-1e-3, 1e-3])
def test_a_drifting_microphone_stays_in_step_and_loses_nothing(drift):
    blocks = record(120, drift, click_s=119)
    assert click_time_s(blocks) == pytest.approx(119, abs=0.006)  # uncorrected, it is 0.12 s off
    assert not any(block.lost_s for block in blocks)


def test_the_rigs_delay_moves_the_sound():
    assert click_time_s(record(12, 0, click_s=10.3, delay_s=0.3)) == pytest.approx(10, abs=0.006)


def test_an_overflow_becomes_a_counted_gap():
    blocks = record(20, 0, click_s=19, lose=range(500, 515))
    assert sum(block.lost_s for block in blocks) == pytest.approx(0.3, abs=0.03)
    assert click_time_s(blocks) == pytest.approx(19, abs=0.006)


@pytest.mark.parametrize(("true_hz", "within_s"), [(25.02, 0.005), (23.05, 0.08), (10, 0.08), (60, 0.08)])
def test_pictures_keep_to_the_machines_clock_whatever_rate_they_claim(true_hz, within_s):
    random, timeline = np.random.default_rng(0), PictureTimeline()
    errors = [timeline(n / 25, n / true_hz + random.uniform(0, 0.01)) - n / true_hz for n in range(5000)]
    assert np.abs(errors[50:]).max() <= within_s
