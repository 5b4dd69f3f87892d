"""Finds microphones that are silent, copies of another, or not where the rig says."""

import itertools

import numpy as np

from lookwho.configs.rig import Rig
from lookwho.core.geometry import SOUND_M_S
from lookwho.core.hearing.channels import DEAD_POWER, SILENT_RMS, usable_pairs
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import FRAME_SAMPLES, RATE_HZ
from lookwho.core.pipeline.blocks import microphone_channels
from lookwho.doctor.finding import Finding, amended

BAND_HZ = (300, 7000)
CLIPPED_SHARE = 0.002
MOST_REORDERED = 6  # microphones; more have too many orders to try
ASIDE_DEG = 10.0  # nearer the axis than this, left and right sound alike
SLACK_DEG = 6.0  # the camera and the microphones see a person from slightly different places
CLEAR = 0.1  # the share by which the best order must fit better than any other
FITS = 0.75  # of what the best direction of all achieves


def check_signals(samples: Floats, rig: Rig) -> tuple[Finding, list[int]]:
    """Also gives the rows of `samples` that are of use."""
    if not len(samples):
        return Finding("fault", "there is no sound"), []
    if samples.std(axis=1).max() < SILENT_RMS:
        return Finding("fault", "the microphone gives only silence: is it muted, or not permitted?"), []
    numbers, positions_m = channel_numbers(len(samples), rig), rig.microphones.positions_m
    power, distinct = np.diff(samples).var(axis=1), usable_pairs(samples)
    good: list[int] = []
    problems = []
    for row, number in enumerate(numbers):
        if power[row] <= DEAD_POWER * power.max():
            problems.append(f"channel {number} is silent")
        elif twins := [other for other in good if not distinct[row, other]]:
            problems.append(f"channel {number} is a copy of channel {numbers[twins[0]]}")
        else:
            good.append(row)
    if problems and positions_m:
        kept_m = tuple(positions_m[row] for row in good) if len(good) > 1 else ()
        rig = amended(rig, "microphones", channels=tuple(numbers[row] for row in good), positions_m=kept_m)
        lost = "" if kept_m else ", and so without direction from sound"
        return Finding("fault", f"{'; '.join(problems)}: the rig goes without{lost}", rig), good
    if len(samples) < len(positions_m):
        return Finding("fault", f"the sound is mono, but the rig has {len(positions_m)} microphones"), good
    if np.mean(np.abs(samples) > 0.99) > CLIPPED_SHARE:
        return Finding("fault", "the sound is clipped: turn the input's volume down"), good
    # Without positions the channels are only mixed, and a silent or copied one does no harm.
    return Finding("ok", "; ".join(problems) or "every channel has a signal of its own"), good


def channel_numbers(count: int, rig: Rig) -> list[int]:
    """The input's own numbers for the `count` channels that the rig picks."""
    microphones = rig.microphones
    if count == 1:
        return list(microphones.channels[:1]) or [0]
    offered = max(*microphones.channels, microphones.playback_channel or 0, count - 1, 0) + 1
    extra = microphones.playback_channel is not None and not microphones.channels
    return microphone_channels(max(offered, count + extra), microphones)


def check_order(samples: Floats, speech: Floats, azimuth_deg: float, rig: Rig) -> Finding:
    """Tries each way of giving the channels to the rig's positions, against a talker seen at that azimuth."""
    count, positions_m = len(samples), np.array(rig.microphones.positions_m)
    if count > MOST_REORDERED:
        return Finding("unknown", f"the order of more than {MOST_REORDERED} channels is not checked")
    if abs(azimuth_deg) < ASIDE_DEG:
        return Finding("unknown", "the order of the channels: stand further to one side of the picture")
    products, frequencies_hz = _phase_products(samples, speech)
    orders = list(itertools.permutations(range(count)))

    def fits(azimuths_deg: Floats) -> Floats:
        """For each order, how well the channels agree when steered to the best of the azimuths."""
        angles = np.radians(azimuths_deg)
        leads_s = positions_m @ [np.cos(angles), np.sin(angles)] / SOUND_M_S
        steering = np.exp(2j * np.pi * leads_s[..., None] * frequencies_hz)
        # Channel i at position p with channel j at position q, for each azimuth.
        pairs = np.einsum("ijf,paf,qaf->ijpqa", products, steering.conj(), steering, optimize=True).real
        places = list(itertools.combinations(range(count), 2))
        return np.array([np.sum([pairs[o[p], o[q], p, q] for p, q in places], axis=0).max() for o in orders])

    scores = fits(azimuth_deg + np.linspace(-SLACK_DEG, SLACK_DEG, 13))
    best = orders[int(scores.argmax())]
    if scores.max() < FITS * fits(np.arange(-180.0, 180, 2)).max():
        advice = "check positions_m, horizontal_fov_deg and which way the microphones face"
        return Finding("fault", f"the voice is not heard from where the face is: {advice}")
    rivals = np.sort(scores)[-2] > (1 - CLEAR) * scores.max()
    if best == orders[0] and not rivals:
        return Finding("ok", "the voice is heard from where the face is")
    if rivals:
        wrong = scores[0] < (1 - 2 * CLEAR) * scores.max()
        text = "the channels are out of order" if wrong else "the order of the channels is unclear"
        return Finding("fault" if wrong else "unknown", f"{text}: try again, standing somewhere else")
    channels = tuple(channel_numbers(count, rig)[row] for row in best)
    text = f"channels are swapped: their order is now {list(channels)}"
    return Finding("corrected", text, amended(rig, "microphones", channels=channels))


def _phase_products(samples: Floats, speech: Floats) -> tuple[np.ndarray, Floats]:
    """Channels x channels x frequencies, from where speech sets in: that sound has met no wall yet."""
    hop, frequencies_hz = FRAME_SAMPLES // 4, np.fft.rfftfreq(FRAME_SAMPLES // 2, 1 / RATE_HZ)
    band = (frequencies_hz > BAND_HZ[0]) & (frequencies_hz < BAND_HZ[1])
    windows = np.lib.stride_tricks.sliding_window_view(samples, 2 * hop, axis=1)[:, ::hop]
    spectra = np.fft.rfft(windows * np.hanning(2 * hop))[..., band]
    power = (np.abs(spectra) ** 2).mean(axis=0)
    onsets = (power > 4 * np.roll(power, 2, axis=0)) & (power > 8 * np.percentile(power, 20, axis=0))
    weights = onsets * (speech.repeat(4)[: len(power), None] > 0.5)
    phases = spectra / (np.abs(spectra) + 1e-12)
    return np.einsum("itf,jtf->ijf", phases * weights, phases.conj()), frequencies_hz[band]
