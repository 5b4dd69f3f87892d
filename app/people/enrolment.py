"""Puts people in the gallery, from videos, photos and sound."""

import hashlib
import io
import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, islice, starmap, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
from msgspec.structs import replace
from tqdm import tqdm

from lookwho.configs.rig import Microphones
from lookwho.core.errors import BadInput
from lookwho.core.gallery.names import clean_name
from lookwho.core.gallery.prints import load_enrolled, spread
from lookwho.core.gallery.sample import Sample, decode_speech
from lookwho.core.gallery.store import Gallery, Kind, default_gallery_path
from lookwho.core.messages.arrays import Floats, Image, unit
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.setup import Setup
from lookwho.core.messages.sight import Detection
from lookwho.core.models.trained import fit_of
from lookwho.core.pipeline.engines import engine_for
from lookwho.core.sight.picture import ArrayPicture, Picture
from lookwho.hardware.media.folders import PHOTOS, RECORDINGS, media_in, subfolders
from lookwho.hardware.media.recording import Recording
from lookwho.hardware.media.samples import read_photo, read_pictures, read_sound
from lookwho.people.guest_buffer import GuestMedia
from lookwho.people.picking import MAX_CROPS, pick_faces, pick_speech, same_faces
from lookwho.people.upright import quarters_to_upright, turned
from lookwho.people.voice_over import is_voice_over

LONGEST_S = 120  # how much of each file is used
PICTURES_HZ = 2
FIRST_PICTURES = 3  # these tell which way up a video is
SAME_VOICE_COSINE = 0.3  # the prints of two samples of one person are more alike than this

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """What became of one file. With no refusal and nothing added, it had been enrolled before."""

    name: str
    path: Path
    faces: int = 0
    speech_s: float = 0.0
    refusal: str | None = None  # one line that names the file


class CheckedSample(NamedTuple):
    sample: Sample
    face: Floats | None  # its crops' prints


class Comparison(NamedTuple):
    kept: Sample | None
    misfit: Kind | None = None  # what is another person's


class Enroller:
    """Checks samples with the parts of one engine."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._engine = setup, engine_for(setup)
        self._microphones = Microphones(tracks=setup.rig.microphones.tracks)  # a file need not be the rig's
        self._detector = self._engine.face_detector()
        self._faces, self._voices = self._engine.face_embedder(), self._engine.voice_embedder()

    def pick(self, pictures: Iterable[Picture], mono: Floats, source: bytes = b"") -> CheckedSample:
        """Raises `BadInput` unless the pictures and the 16 kHz sound show one person. Either may be empty."""
        crops = pick_faces(pictures, self._detector)
        prints = [rows for crop in crops if len(rows := self._faces([crop]))]
        if len(same_faces(prints, self._faces)) > 1:
            raise BadInput("it shows several people, one after another")
        speech = pick_speech(mono, self._engine.speech_detector())
        if speech and not self._voices.is_one_voice(np.concatenate(speech)):
            raise BadInput("several people speak in it")
        if not crops and not speech:
            raise BadInput("no face and no speech were found in it")
        return CheckedSample(Sample.of(crops, speech, source), np.concatenate(prints) if prints else None)

    def salvage(self, media: GuestMedia) -> CheckedSample:
        """Like `pick`, from what a run kept of a guest, but it leaves out what may be someone else's."""

        def central(image: Image) -> list[Detection]:
            side = len(image)
            found = self._detector(image)
            return [face for face in found if math.dist(face.box.centre, (side / 2, side / 2)) < side / 8][:1]

        decoded = (PIL.Image.open(io.BytesIO(jpeg)) for jpeg in media.portraits)
        crops = pick_faces((ArrayPicture(np.array(image)[..., ::-1].copy()) for image in decoded), central)
        printed = [(crop, rows) for crop in crops if len(rows := self._faces([crop]))]
        groups = same_faces([rows for _, rows in printed], self._faces)
        kept = [printed[n] for group in groups[:1] if 2 * len(group) > len(printed) for n in sorted(group)]
        speech = pick_speech(media.speech, self._engine.speech_detector())
        if speech and not self._voices.is_one_voice(np.concatenate(speech)):
            # A few seconds from across a room often sound like two people. The face settles whose they are.
            speech = pick_speech(media.seen_speech, self._engine.speech_detector())
        prints = np.concatenate([rows for _, rows in kept]) if kept else None
        return CheckedSample(Sample.of([crop for crop, _ in kept], speech), prints)

    def read(self, path: Path, source: bytes = b"") -> CheckedSample:
        """`pick` on a photo, or on the start of a recording."""
        if photo := read_photo(path):
            upright = turned(photo, quarters_to_upright([photo], self._detector))
            return self.pick([upright], np.zeros(0, np.float32), source)
        timed = takewhile(lambda timed: timed.time_s < LONGEST_S, read_pictures(path, PICTURES_HZ))
        pictures = (picture for picture, _ in timed)
        first = list(islice(pictures, FIRST_PICTURES))
        turn = partial(turned, quarters=quarters_to_upright(first, self._detector))
        sound = read_sound(path, LONGEST_S, self._microphones)
        sample, face = self.pick(map(turn, chain(first, pictures)), sound, source)
        if sample.faces and sample.speech:
            stored = islice(Recording(path, self._microphones).blocks(), round(LONGEST_S / TICK_S))
            blocks = ((one, replace(seen, pictures=(*map(turn, seen.pictures),))) for one, seen in stored)
            if is_voice_over(blocks, self._setup, self._engine):
                log.warning("%s: the face keeps silent while someone speaks, so that voice is left out", path)
                sample = sample._replace(speech=())
        return CheckedSample(sample, face)

    def compare(self, gallery: Gallery, name: str, candidates: Sequence[CheckedSample]) -> list[Comparison]:
        """What may be kept of each candidate, given what is enrolled under the name."""
        crops, speech = gallery.samples(name) if name in gallery else ([], [])
        other_faces = self._other_faces(spread(crops, MAX_CROPS), candidates)
        other_voices = self._other_voices(speech, candidates)

        def comparison(index: int, candidate: CheckedSample) -> Comparison:
            if index in other_faces:
                return Comparison(None, "face")
            if index in other_voices:
                is_their_face = crops and candidate.face is not None
                return Comparison(candidate.sample._replace(speech=()) if is_their_face else None, "voice")
            return Comparison(candidate.sample)

        return list(starmap(comparison, enumerate(candidates)))

    def _other_voices(self, known: Sequence[Floats], candidates: Sequence[CheckedSample]) -> set[int]:
        """Which candidates hold another voice than the known one. The classic engine cannot tell."""
        heard = {index: sample.speech for index, (sample, _) in enumerate(candidates) if sample.speech}
        if not known or not heard or self._setup.settings.engine != "neural":
            return set()
        centre = fit_of("fusion", self._setup)["voice_centre"]  # what all voices in a room have in common
        own = unit(self._voices(known)[0] - centre)
        prints = {index: self._voices([*map(decode_speech, pieces)])[0] for index, pieces in heard.items()}
        return {index for index, row in prints.items() if unit(row - centre) @ own < SAME_VOICE_COSINE}

    def _other_faces(self, known: Sequence[Image], candidates: Sequence[CheckedSample]) -> set[int]:
        """Which candidates show another face than the known one or, for a new person, than most do."""
        faces = {index: face for index, (_, face) in enumerate(candidates) if face is not None}
        if not faces:
            return set()
        if known:
            faces[-1] = self._faces(known)
        indices = list(faces)
        groups = [{indices[n] for n in group} for group in same_faces(list(faces.values()), self._faces)]
        if known:
            return faces.keys() - next(group for group in groups if -1 in group)
        tied = len(groups) > 1 and len(groups[0]) == len(groups[1])
        return set(faces) if tied else faces.keys() - groups[0]


def enrol(people: Mapping[str, Sequence[Path]], gallery_path: Path | None, setup: Setup) -> list[Outcome]:
    """Enrols each person from files and folders. A file that is refused costs no other file."""
    enroller, gallery_path = Enroller(setup), gallery_path or default_gallery_path()
    outcomes = []
    with Gallery(gallery_path, create=True) as gallery:
        for name, paths in tqdm(
            people.items(), "Enrolling", unit="person", delay=1, leave=False, disable=None
        ):
            outcomes += _enrol_person(enroller, gallery, name, paths)
    load_enrolled(gallery_path, setup)  # caches the prints, so that the first run starts at once
    return outcomes


def people_in(folder: Path) -> dict[str, list[Path]]:
    """One person for each sub-folder."""
    folders = subfolders(folder)
    if not folders:
        raise BadInput(f"{folder} has no sub-folders: it needs one for each person, named after them")
    return {path.name: [path] for path in folders}


def _enrol_person(enroller: Enroller, gallery: Gallery, name: str, paths: Sequence[Path]) -> list[Outcome]:
    try:
        name = gallery.spelling(name) if name in gallery else clean_name(name)
    except BadInput as error:
        return [Outcome(name, path, refusal=f"{path}: {error}") for path in paths]
    outcomes, picked = [], {}
    for path in (file for given in paths for file in _files(given)):
        try:
            source = _source(path)
            owners = gallery.owners(source)
            if name in owners or source in picked:
                outcomes.append(Outcome(name, path))
                continue
            picked[source] = path, enroller.read(path, source)
            if owners:
                log.warning("%s is also enrolled as %s: the two names will be confused", path, owners[0])
        except BadInput as error:
            outcomes.append(Outcome(name, path, refusal=f"{path}: {str(error).removeprefix(f'{path}: ')}"))
    comparisons = enroller.compare(gallery, name, [candidate for _, candidate in picked.values()])
    samples = []
    for (path, _), (sample, misfit) in zip(picked.values(), comparisons, strict=True):
        fault = f"{path}: it {'shows' if misfit == 'face' else 'holds'} another {misfit}"
        if sample is None:
            outcomes.append(Outcome(name, path, refusal=f"{fault} than the other samples of {name}"))
            continue
        if misfit:
            log.warning("%s than the other samples of %s, so only the face is kept", fault, name)
        outcomes.append(Outcome(name, path, len(sample.faces), sample.speech_s))
        samples.append(sample)
    gallery.add(name, *samples)
    return outcomes


def _files(path: Path) -> list[Path]:
    """An empty folder stays, to be refused by name."""
    return (path.is_dir() and media_in(path, RECORDINGS | PHOTOS)) or [path]


def _source(path: Path) -> bytes:
    if not path.is_file():
        raise BadInput("it holds no videos, photos or sound" if path.is_dir() else "no such file")
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise BadInput(str(error.strerror)) from error
