"""Finds how far the sound lags the picture, from a mouth's motion and the voice that goes with it."""

import numpy as np

from lookwho.configs.rig import Rig
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import FRAME_S, RATE_HZ
from lookwho.doctor.finding import Finding, amended

REACH_FRAMES = 35
PEAK_FRAMES = 7  # half the width of a peak of likeness
HARMLESS_FRAMES = 2  # also the most by which lips lead or trail a voice of their own accord
VOWELS_HZ = (300, 4000)
LIKENESS = 0.3
LEAD = 0.1  # over any other peak: evenly paced speech fits at several offsets


def check_offset(mono: Floats, motion: Floats, rig: Rig) -> Finding:
    lag = lag_frames(mono, motion)
    if lag is None:
        return Finding("unknown", "the offset: lips and voice do not fit clearly; vary the pauses, and retry")
    if abs(lag) <= HARMLESS_FRAMES:
        return Finding("ok", "sound and picture are in step")
    delay_s = round(float(np.clip(rig.microphones.delay_s + lag * FRAME_S, -10, 10)), 2)
    text = f"the sound comes {abs(delay_s):.2f} s {'after' if delay_s > 0 else 'before'} the picture"
    return Finding("corrected", text, amended(rig, "microphones", delay_s=delay_s))


def lag_frames(mono: Floats, motion: Floats) -> int | None:
    """`motion` has one value a frame, NaN where the face was not seen."""
    frames = mono.reshape(len(motion), -1)
    frequencies_hz = np.fft.rfftfreq(frames.shape[1], 1 / RATE_HZ)
    band = (frequencies_hz >= VOWELS_HZ[0]) & (frequencies_hz < VOWELS_HZ[1])
    power = (np.abs(np.fft.rfft(frames * np.hanning(frames.shape[1]))[:, band]) ** 2).sum(axis=1)
    loudness = np.log(power + np.percentile(power, 95) / 100 + 1e-20)
    change = np.convolve(np.abs(np.diff(loudness, prepend=loudness[0])), [1, 2, 1], "same")
    # A mouth moves while the voice is loud, and most where the loudness changes.
    voice, mouth = _standard(loudness) + _standard(change), np.sqrt(np.maximum(motion, 0))
    lags, seen = np.arange(-REACH_FRAMES, REACH_FRAMES + 1), np.flatnonzero(np.isfinite(mouth))
    likeness = np.zeros(len(lags))
    for index, lag in enumerate(lags):
        both = seen[(seen + lag >= 0) & (seen + lag < len(voice))]
        if len(both) > REACH_FRAMES:
            likeness[index] = np.mean(_standard(mouth[both]) * _standard(voice[both + lag]))
    best = int(lags[likeness.argmax()])
    rival = likeness[abs(lags - best) > PEAK_FRAMES].max()
    return best if likeness.max() > max(LIKENESS, rival + LEAD) and abs(best) < REACH_FRAMES else None


def _standard(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / (values.std() + 1e-12))
