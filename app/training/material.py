"""What the folders given to `lookwho train` hold, in the forms that the parts are fitted on.

Each form is made when the first part asks for it, and only once.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from lookwho.configs.rig import Rig
from lookwho.core.errors import BadInput
from lookwho.core.formats.labels import Span
from lookwho.core.gallery.prints import load_enrolled
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import RATE_HZ
from lookwho.core.messages.setup import Setup
from lookwho.core.models.pretrained import ensure_models
from lookwho.core.models.trained import Fit
from lookwho.core.pipeline.engines import engine_for
from lookwho.hardware.media.folders import media_in, subfolders
from lookwho.hardware.media.recording import Recording
from lookwho.hardware.media.samples import read_sound
from lookwho.hardware.room import variety
from lookwho.hardware.room.talkers import Talker, clips_in, read_talkers, speech_spans
from lookwho.hardware.room.writing import write_recording
from lookwho.outputs.terminal import with_progress
from lookwho.papers.marchegiani import simulation
from lookwho.papers.stefanov import hmm_training
from lookwho.papers.stefanov.action_units import UnitFinder
from lookwho.papers.stefanov.units import read_units
from lookwho.people.enrolment import enrol
from lookwho.scoring.pairing import label_files
from lookwho.training.faces import GREY_FACE, ColourCrops, FaceClip, recording_clips, talker_clips
from lookwho.training.labelled import Labelled, read_labelled
from lookwho.training.tapping import Tapped, tap

log = logging.getLogger(__name__)

SCENE_S = 30
UNITS_SUFFIX = ".units.csv"


@dataclass(eq=False)
class Material:
    """A folder with labels holds recordings. Any other holds one sub-folder of clips per talker."""

    folders: Sequence[Path]
    setup: Setup  # with nobody enrolled
    scratch: Path  # for composed scenes and their gallery
    gallery: Path | None = None
    rig: Rig | None = None
    scenes: int = 12  # how many to compose where there are only talkers
    seed: int = 0

    def __post_init__(self) -> None:
        self.recordings: list[Labelled] = []
        self.talker_folders: list[Path] = []
        self.clips: list[tuple[str, Path]] = []  # whose, and the file
        self.tables: list[tuple[str, Path]] = []  # of action units
        for folder in dict.fromkeys(folder.resolve() for folder in self.folders):
            people = subfolders(folder)
            if label_files(folder):
                self.recordings += read_labelled(folder, self.rig)
                continue
            clips = [(person.name, path) for person in people for path in clips_in(person)]
            tables = [(person.name, path) for person in people for path in _tables(person)]
            if not clips and not tables:
                raise BadInput(
                    f"{folder} holds neither RTTM or AVA labels with their recordings, "
                    "nor a sub-folder of clips for each talker"
                )
            self.talker_folders += [folder] if any(Recording(path).has_sound for _, path in clips) else []
            self.clips += clips
            self.tables += tables

    def adopt(self, part: str, fit: Fit) -> None:
        """Later parts are fitted to work with this one."""
        trained = self.setup.trained | {f"{part}.{name}": array for name, array in fit.items()}
        self.setup = msgspec.structs.replace(self.setup, trained=trained)
        if part in ("synchrony", "direction", self.setup.settings.lip_reader):
            vars(self).pop("tapped", None)

    @cached_property
    def talkers(self) -> list[Talker]:
        """As far as they can be heard."""
        heard = {path for _, path in self.clips if Recording(path).has_sound}
        talkers = [
            replace(talker, phrases=tuple(phrase for phrase in talker.phrases if phrase.path in heard))
            for folder in self.talker_folders
            for talker in read_talkers(folder)
        ]
        return [talker for talker in talkers if talker.phrases]

    def conversations(self, *, picture: bool) -> list[Labelled]:
        """The recordings or, without any, scenes composed from the talkers."""
        if self.recordings or len(self.talkers) < 2:
            return self.recordings
        folder = self.scratch / ("filmed" if picture else "heard")
        if not folder.exists():
            cast = variety.SceneMaterial(self._cast[0])
            picture &= any(talker.rests for talker in self.talkers)
            for seed in with_progress(range(self.seed, self.seed + self.scenes), "Composing scenes"):
                scenario = variety.varied_scenario(cast, SCENE_S, seed)
                write_recording(scenario, folder, f"scene{seed:02}", picture=picture)
        return read_labelled(folder)

    @cached_property
    def _cast(self) -> tuple[list[Talker], dict[str, list[Path]]]:
        """The talkers for scenes, and the clips left out to enrol them: the first of whoever has three."""
        cast, enrolment = [], {}
        for talker in self.talkers:
            first, *others = dict.fromkeys(phrase.path for phrase in talker.phrases)
            if len(others) >= 2:
                enrolment[talker.name] = [first]
                talker = replace(talker, phrases=tuple(p for p in talker.phrases if p.path != first))
            cast.append(talker)
        return cast, enrolment

    @cached_property
    def tapped(self) -> list[Tapped]:
        ensure_models(self.setup)
        conversations, gallery, setup = self.conversations(picture=True), self.gallery, self.setup
        if conversations and not self.recordings and not gallery:
            enrol(self._cast[1], gallery := self.scratch / "gallery.db", setup)
        if gallery:
            setup = msgspec.structs.replace(setup, enrolled=load_enrolled(gallery, setup))
        return [tap(labelled, setup) for labelled in with_progress(conversations, "Watching recordings")]

    @cached_property
    def faces(self) -> list[FaceClip]:
        """Never from composed scenes, which only repeat the talkers' clips."""
        faces: list[FaceClip] = []
        if filmed := [(person, path) for person, path in self.clips if Recording(path).has_picture]:
            ensure_models(self.setup, ["yunet"] if self.setup.settings.engine == "neural" else [])
            detector = engine_for(self.setup).face_detector()
            for person, path in with_progress(filmed, "Finding faces"):
                if not speech_spans(path) and not path.with_suffix(".json").exists():
                    log.warning("%s: passed over, since no sound and no JSON file says when it speaks", path)
                else:
                    faces += talker_clips(person, path, detector)
        for tapped in self.tapped if any(Recording(r.path).has_picture for r in self.recordings) else ():
            faces += recording_clips(tapped, _sound(tapped.labelled))
        return faces

    @cached_property
    def trial_clips(self) -> list[simulation.TrialClip]:
        heard = [clip for clip in self.faces if len(clip.mono)]
        return [
            simulation.TrialClip(clip.person, clip.mono, clip.speech, ColourCrops(clip)) for clip in heard
        ]

    @cached_property
    def unit_clips(self) -> list[hmm_training.UnitClip]:
        """A user's own tables go before the landmarker, and do not mix with it: their scale differs."""
        if self.tables:
            return [_table_clip(person, path) for person, path in self.tables]
        ensure_models(self.setup, ["landmarker"] if self.faces else [])
        clips = []
        for clip in with_progress(self.faces, "Measuring action units"):
            finder = UnitFinder(self.setup)
            if units := [finder(frame, GREY_FACE) for frame in clip.grey()]:
                speaking = clip.speaking[: len(units)]
                clips.append(hmm_training.UnitClip(clip.person, clip.source, np.array(units), speaking))
        return clips


def sounds(recordings: Iterable[Labelled]) -> Iterator[tuple[Floats, list[Span]]]:
    """The labelled stretch of each that has sound, with its spans of speech."""
    for labelled in with_progress(recordings, "Listening"):
        start_s = labelled.span[0]
        if len(mono := _sound(labelled)[round(start_s * RATE_HZ) :]):
            yield mono, [(turn.start_s - start_s, turn.end_s - start_s) for turn in labelled.turns]


def _sound(labelled: Labelled) -> Floats:
    return read_sound(labelled.path, labelled.span[1], labelled.rig.microphones)


def _tables(folder: Path) -> list[Path]:
    return [
        path for path in media_in(folder, frozenset({".csv"})) if path.name.lower().endswith(UNITS_SUFFIX)
    ]


def _table_clip(person: str, path: Path) -> hmm_training.UnitClip:
    stem = path.name[: -len(UNITS_SUFFIX)]
    beside = [path.with_name(f"{stem}.json"), *(each for each in clips_in(path.parent) if each.stem == stem)]
    if not (timed := next((each for each in beside if each.exists()), None)):
        raise BadInput(f"{path} needs {stem}.json or its recording beside it, to tell when {person} speaks")
    units = read_units(path)
    return hmm_training.UnitClip(
        person, str(path), units, hmm_training.labels_from_speech(speech_spans(timed), len(units))
    )
