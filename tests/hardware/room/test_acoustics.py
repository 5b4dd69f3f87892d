import numpy as np
import pyroomacoustics as pra
import pytest
from scipy import signal

from lookwho.hardware.room import acoustics
from lookwho.hardware.room.scenario import Walls

PAIR = np.array([[0, 0.1, 0], [0, -0.1, 0]])
SOURCE = np.array([1.3, 0.7, 0.1])


def whole_response(walls):
    response = acoustics.tail_response(walls, PAIR, np.random.default_rng(0))
    early = acoustics.early_response(walls, SOURCE, PAIR)[:, acoustics.HALF_TAPS :]
    response[:, : early.shape[1]] += early
    return signal.sosfilt(signal.butter(2, 100, "high", fs=16000, output="sos"), response)


def test_early_reflections_match_pyroomacoustics():
    walls = Walls(rt60_s=0.5)
    x, y, z = walls.size_m
    eyring = 1 - np.exp(-0.161 * x * y * z / (2 * (x * y + y * z + x * z)) / walls.rt60_s)
    room = pra.ShoeBox(walls.size_m, fs=16000, materials=pra.Material(eyring), max_order=10)
    room.add_source(SOURCE + walls.robot_m).add_microphone_array((PAIR + walls.robot_m).T).compute_rir()
    lead = pra.constants.get("frac_delay_length") // 2
    band = signal.butter(4, [200, 6500], "band", fs=16000, output="sos")
    for ours, (theirs,) in zip(acoustics.early_response(walls, SOURCE, PAIR), room.rir, strict=True):
        ours, theirs = signal.sosfilt(band, [ours[acoustics.HALF_TAPS :][:690], theirs[lead:][:690]])
        assert np.sum((ours - theirs) ** 2) < 0.01 * np.sum(theirs**2)


@pytest.mark.parametrize("rt60_s", [0.2, 0.4, 0.8])
def test_reverberation_has_the_time_asked_for_and_about_the_energy_of_theory(rt60_s):
    walls = Walls(rt60_s=rt60_s)
    response = whole_response(walls)[0]
    assert pra.experimental.measure_rt60(response, 16000, 30) == pytest.approx(rt60_s, rel=0.15)
    assert abs(10 * np.log10(np.sum(response[85:] ** 2) / acoustics.reverberant_energy(walls))) < 2.5


def test_diffuse_noise_has_the_coherence_of_sound_from_all_sides():
    left, right = acoustics.diffuse_noise(PAIR, 2**17, 1.0, np.random.default_rng(0))
    hz, cross = signal.csd(left, right, 16000, nperseg=256)
    coherence = cross.real / signal.welch(left, 16000, nperseg=256)[1]
    assert np.abs(coherence - np.sinc(2 * hz * 0.2 / 343)).max() < 0.12
