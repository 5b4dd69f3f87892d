"""Clean speech as some room would have it, to teach voice prints what does not matter."""

import numpy as np

from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import RATE_HZ


def in_a_room(speech: Floats, random: np.random.Generator) -> Floats:
    """With a random decay, distance, microphone colour and noise."""
    rt60_s = random.uniform(0.15, 0.8)
    times_s = np.arange(int(rt60_s * RATE_HZ)) / RATE_HZ
    response = random.standard_normal(len(times_s)) * 10 ** (-3 * times_s / rt60_s) * (times_s > 0.003)
    direct_db = random.uniform(-8, 8)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    size = 1 << (len(speech) + len(response)).bit_length()
    heard = np.fft.irfft(np.fft.rfft(speech, size) * np.fft.rfft(response, size))[: len(speech)]
    slope = (np.fft.rfftfreq(size, 1 / RATE_HZ) + 100) ** -random.uniform(0, 1)
    noise = np.fft.irfft(np.fft.rfft(random.standard_normal(size)) * slope)[: len(speech)]
    snr_db = random.uniform(3, 30)
    noisy: Floats = heard + noise * (heard.std() / noise.std() * 10 ** (-snr_db / 20))
    return noisy.astype(np.float32)
