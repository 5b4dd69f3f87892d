"""Fits the filters of `synchrony` to clips of people speaking."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lookwho.core.errors import BadInput
from lookwho.core.geometry import Box
from lookwho.core.hearing.echoes import in_a_room
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.clock import FRAME_S, FRAME_SAMPLES
from lookwho.core.messages.hearing import SIGNALS
from lookwho.core.models.trained import Fit
from lookwho.core.sight.lips.lrasd import MFCC_OVERLAP_SAMPLES, MOUTH_PX, frame_cepstra, mfcc_of, mouth_of
from lookwho.core.sight.lips.synchrony import TAPS, mouth_motion, taps

VARIANTS = 8  # of each clip
MIN_FRAMES = 500


class MouthClip(NamedTuple):
    """One face, 25 frames a second, with sound that is in step."""

    frames: Sequence[Image]  # grey
    boxes: Sequence[Box]
    mono: Floats
    speaking: NDArray[np.bool_]  # per frame


def fit(clips: Iterable[MouthClip], seed: int = 0) -> Fit:
    """The arrays of the part `synchrony`. The clips are taken one at a time."""
    random = np.random.default_rng(seed)
    variants = [variant for clip in clips for variant in _variants(clip, random)]
    if sum(speaking.sum() for *_, speaking in variants) < MIN_FRAMES * VARIANTS:
        raise BadInput(f"fitting lips to sound takes {MIN_FRAMES * FRAME_S:g} s of faces that speak")
    scale = np.vstack([motion[TAPS - 1 :][speaking] for motion, _, speaking in variants]).std(axis=0) + 1e-6
    lips = np.vstack([taps(np.tanh(motion / scale))[speaking] for motion, _, speaking in variants])
    sound = np.vstack([taps(change)[speaking] for _, change, speaking in variants])
    white_lips, white_sound = _whitening(lips), _whitening(sound)
    left, strength, right = np.linalg.svd((lips @ white_lips).T @ (sound @ white_sound) / len(lips))
    gain = np.sqrt(strength[:SIGNALS] / strength[:SIGNALS].sum())
    return {
        "motion_scale": scale.astype(np.float32),
        "lips": (white_lips @ left[:, :SIGNALS] * gain).astype(np.float32),
        "sound": (white_sound @ right[:SIGNALS].T * gain).astype(np.float32),
    }


def _variants(
    clip: MouthClip, random: np.random.Generator
) -> Iterator[tuple[Floats, Floats, NDArray[np.bool_]]]:
    """The clip off centre and swaying, as a turned head is; all but once in a noisy room."""
    count = min(len(clip.frames), len(clip.mono) // FRAME_SAMPLES)
    if count <= TAPS:
        return
    mono, times_s = clip.mono[: count * FRAME_SAMPLES], np.arange(count)[:, None] * FRAME_S
    for variant in range(VARIANTS):
        shifts = random.uniform(-1, 1, 2) * [0.125, 0.055]  # in sides of the face
        shifts = shifts + 0.018 * np.sin(times_s * random.uniform(2, 6, 2) + random.uniform(0, 6, 2))
        mouths = [
            mouth_of(frame, box.shifted(right * box.side, down * box.side))
            for frame, box, (right, down) in zip(clip.frames, clip.boxes, shifts, strict=False)
        ]
        heard = in_a_room(mono, random) if variant else mono
        cepstra = frame_cepstra(mfcc_of(np.pad(heard, (MFCC_OVERLAP_SAMPLES, 0))))
        yield mouth_motion(_coarsened(mouths, random)), np.diff(cepstra, axis=0), clip.speaking[TAPS:count]


def _coarsened(mouths: Sequence[Image], random: np.random.Generator) -> Image:
    """As from farther away, in dimmer light and with more grain."""
    size, light, grain = (int(random.uniform(22, 60)),) * 2, random.uniform(0.35, 1), random.uniform(0, 2.5)
    small = np.stack([cv2.resize(mouth, size, interpolation=cv2.INTER_AREA) for mouth in mouths])
    noisy = random.normal(small * light, grain).clip(0, 255).astype(np.uint8)
    return np.stack([cv2.resize(mouth, (MOUTH_PX, MOUTH_PX)) for mouth in noisy])


def _whitening(values: Floats) -> Floats:
    moments = values.T @ values / len(values)
    powers, axes = np.linalg.eigh(moments + np.diag(0.1 * np.diag(moments) + 1e-9))
    return np.asarray(axes / np.sqrt(powers))
