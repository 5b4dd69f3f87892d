"""Each part that the project trains, and the file that holds them."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from pathlib import Path

import numpy as np

from lookwho.core.errors import BadInput
from lookwho.core.formats.text import replacing
from lookwho.core.models.trained import Fit, fit_of, read_trained
from lookwho.hardware.media.samples import read_sound
from lookwho.hardware.room.random_rooms import read_speech
from lookwho.hardware.room.talkers import speech_spans
from lookwho.outputs.terminal import with_progress
from lookwho.papers.marchegiani import gplm_training, svm_training
from lookwho.papers.stefanov import hmm_training
from lookwho.training import fusion as fitting
from lookwho.training import synchrony as synchrony_training
from lookwho.training.direction import train as train_direction
from lookwho.training.faces import GREY_FACE
from lookwho.training.material import Material, sounds

MIN_BACKGROUND_VOICES = 4
MIN_DIRECTION_VOICES = 12
MIN_FUSION_SPEECH_S = 15


class TooLittle(BadInput):
    """The data is sound, but not enough for this part."""


@contextlib.contextmanager
def _if_enough() -> Iterator[None]:
    """Around a fit whose input has been read, so that what it refuses is the amount."""
    try:
        yield
    except BadInput as error:
        raise TooLittle(str(error)) from error


def svm(material: Material) -> Fit:
    recordings = [each for each in material.conversations(picture=False) if each.hears_all]
    if not (heard := list(sounds(recordings))):
        raise TooLittle("the speech detector needs sound with RTTM labels, or two talkers' clips")
    with _if_enough():
        return svm_training.fit_svm(heard)


def background(material: Material) -> Fit:
    voices = {turn.person for each in material.recordings for turn in each.turns}
    if len(voices | {person for person, _ in material.clips}) < MIN_BACKGROUND_VOICES:
        raise TooLittle(f"the model of voices at large needs {MIN_BACKGROUND_VOICES} speakers")
    clean = ((read_sound(path), speech_spans(path)) for _, path in material.clips)
    heard = list(chain(sounds(material.conversations(picture=False)), clean))
    with _if_enough():
        return svm_training.fit_background(heard)


@functools.lru_cache(maxsize=1)  # the fit and its experiment are one run
def trials(material: Material) -> gplm_training.TrialResults:
    clips = material.trial_clips
    with _if_enough():
        return gplm_training.run_trials(clips, material.seed, material.setup.trained)


def hmm(material: Material) -> Fit:
    clips = material.unit_clips
    with _if_enough():
        return hmm_training.fit(clips, seed=material.seed)


def synchrony(material: Material) -> Fit:
    speakers = [clip for clip in material.faces if len(clip.mono) and clip.speech]
    clips = (
        synchrony_training.MouthClip(clip.grey(), [GREY_FACE] * len(clip.boxes), clip.mono, clip.speaking)
        for clip in with_progress(speakers, "Watching lips")
    )
    with _if_enough():
        return synchrony_training.fit(clips, material.seed)


def direction(material: Material) -> Fit:
    if len(material.talkers) < MIN_DIRECTION_VOICES:
        raise TooLittle(f"the direction network needs the clips of {MIN_DIRECTION_VOICES} talkers")
    speech = [voice for folder in material.talker_folders for voice in read_speech(folder)]
    return train_direction(speech, material.seed)


def fusion(material: Material) -> Fit:
    turns = [turn for each in material.conversations(picture=True) for turn in each.turns]
    if (
        len({turn.person for turn in turns}) < 2
        or sum(turn.duration_s for turn in turns) < MIN_FUSION_SPEECH_S
    ):
        raise TooLittle(f"fusion needs {MIN_FUSION_SPEECH_S} s of labelled speech, of two speakers or more")
    return fitting.fit(
        [tapped.cues() for tapped in material.tapped], fit_of("fusion", material.setup), material.seed
    )


PARTS: dict[str, Callable[[Material], Fit]] = {
    "svm": svm,
    "background": background,
    "gplm": lambda material: trials(material).fit,
    "hmm": hmm,
    "synchrony": synchrony,
    "direction": direction,
    "fusion": fusion,
}


def read_parts(path: Path) -> dict[str, Fit]:
    """Those of an earlier run, if any. Refuses any other file, which `write_parts` would destroy."""
    arrays = read_trained(path) if path.exists() and (path.is_dir() or path.stat().st_size) else {}
    parts: dict[str, Fit] = {}
    for full_name, array in arrays.items():
        part, _, name = full_name.partition(".")
        parts.setdefault(part, {})[name] = array
    return parts


def write_parts(path: Path, parts: Mapping[str, Fit]) -> None:
    arrays = {f"{part}.{name}": array for part, fit in parts.items() for name, array in fit.items()}
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)
