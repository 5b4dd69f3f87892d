"""What a span of ticks says of each candidate for its speech, as columns that fitted weights judge."""

import numpy as np

from lookwho.core.activity.delay import MOST_SHIFT_TICKS, Delay
from lookwho.core.activity.history import LIPS, MOTION, READ, SEEN, CueSpan
from lookwho.core.geometry import AZIMUTHS_DEG, offsets_deg
from lookwho.core.messages.arrays import Floats, softmax

MOUTH = (
    *("seen", "read", "lips", "lips_lead", "motion", "motion_lead", "idle_motion"),
    *("in_step", "delay_known", "delay_missing"),
)
DIRECTION = ("heard", "loudest", "loudest_lead")

FACE_SPREAD_DEG = 3.0
BEHIND_CAMERA = 0.15  # how likely an unseen voice is to come from within the view, against elsewhere
FLOOR = 0.03  # no tick counts for nothing, and no direction rules a place out


def mouth_columns(span: CueSpan, delay: Delay, shift_ticks: int) -> Floats:
    """Faces x MOUTH. The mouths are taken `shift_ticks` before the sound."""
    ticks = len(span.speech)
    cues = span.cues[:, MOST_SHIFT_TICKS - shift_ticks :][:, :ticks]
    means = (span.speech + FLOOR) @ cues / (span.speech + FLOOR).sum()
    seen, read, motion = means[:, SEEN], means[:, READ], means[:, MOTION]
    lips = means[:, LIPS] / np.sqrt(read + 1e-6)  # a few reads stand for the ticks between them, in part
    talking = np.maximum(lips + read, 0)
    columns = [
        *(seen, read, lips, _lead(lips - 2 * (read == 0)) * read),
        *(motion, _lead(motion - (seen == 0)) * seen),
        np.maximum(cues[:, :, MOTION], 0) @ (1 - span.speech) / ticks,
        *(span.agreement @ delay.weights / ticks, delay.sure * talking, delay.missing * talking),
    ]
    return np.stack(columns, axis=1)


def direction_columns(directions: Floats, places: Floats) -> Floats:
    """Candidates x DIRECTION, from ticks x AZIMUTHS_DEG, and where each candidate may be."""
    # Averaged as a likelihood, a second voice shows in the first's gaps. Summed as a log, it does not.
    heard = np.log(FLOOR + (1 - FLOOR) * places @ np.exp(directions).mean(axis=0))
    loudest = np.log(FLOOR + (1 - FLOOR) * places @ source(directions) * len(AZIMUTHS_DEG))
    return np.stack([heard, loudest, _lead(loudest)], axis=1) / 3


def source(directions: Floats) -> Floats:
    """Where the one voice of these ticks is. They share echoes, so count for less than their number."""
    return softmax(directions.sum(axis=0) / np.sqrt(len(directions)))


def around(azimuth_deg: float, spread_deg: float = FACE_SPREAD_DEG) -> Floats:
    bell: Floats = np.exp(-0.5 * (offsets_deg(azimuth_deg) / spread_deg) ** 2)
    return bell / float(bell.sum())


def out_of_view(in_view: Floats) -> Floats:
    anywhere: Floats = 1 - (1 - BEHIND_CAMERA) * in_view
    return anywhere / float(anywhere.sum())


def _lead(values: Floats) -> Floats:
    """How far each lies behind the best."""
    return np.asarray(values - values.max(initial=-np.inf))
