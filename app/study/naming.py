"""Puts a name on a label in finished results, and takes that person from them into the gallery."""

import logging
from collections.abc import Sequence
from itertools import starmap
from pathlib import Path

import numpy as np

from lookwho.core.errors import BadInput
from lookwho.core.gallery.names import clean_name, is_guest, name_key
from lookwho.core.gallery.prints import load_enrolled
from lookwho.core.gallery.sample import Sample
from lookwho.core.gallery.store import Gallery
from lookwho.core.messages.setup import Setup
from lookwho.core.sight.photographer import portrait
from lookwho.people.enrolment import CheckedSample, Enroller
from lookwho.people.guest_buffer import GuestMedia
from lookwho.scoring.runs import runs_in
from lookwho.study.edits import naming
from lookwho.study.folder import Corrected
from lookwho.study.media import pictures_at, places_of, recording_of, speech_of
from lookwho.study.same_people import study_of

log = logging.getLogger(__name__)

MOST_RECORDINGS = 5  # that one person is enrolled from


def bearers(path: Path, label: str, name: str) -> tuple[list[Path], str]:
    """The recordings that have the label, and the new label in the spelling that the results have for it."""
    people: dict[Path, dict[str, str]] = {}
    for run in runs_in(path).values():
        with Corrected(run.folder).editing() as results:
            people[run.folder] = {name_key(person): person for person in results.draft.people()}
    everyone = {key: person for own in people.values() for key, person in own.items()}
    for wanted in [label, *[name] * is_guest(name)]:
        if name_key(wanted) not in everyone:
            shown = ", ".join(list(everyone.values())[:12]) or "nobody"
            raise BadInput(f"nobody is called {wanted!r} in {path}, which has {shown}")
    folders = [folder for folder, own in people.items() if name_key(label) in own]
    guests = {name_key(one) for one in (label, name) if is_guest(one)}
    concerned = {*folders, *(folder for folder, own in people.items() if guests & own.keys())}
    if guests and len({study_of(folder) or folder for folder in concerned}) > 1:
        raise BadInput(
            f"{min(guests)} may be another person in each recording of {path}: "
            "name one recording's results, or replay them with --same-people"
        )
    respelt = name_key(name) == name_key(label) and not is_guest(name)
    return folders, (not respelt and everyone.get(name_key(name))) or clean_name(name)


def give_name(folder: Path, label: str, new: str) -> str | None:
    """Says what it did, if anything."""
    with Corrected(folder).editing() as results:
        if (old := results.draft.spelling(label)) in (None, new):
            return None
        results.add(correction := naming(results.draft, str(old), new))
        return correction.text


def enrol_from(folders: Sequence[Path], label: str, name: str, path: Path, setup: Setup) -> list[Sample]:
    """Gives the samples that were new to the gallery. It takes none that may be someone else's."""
    enroller, candidates = Enroller(setup), list[CheckedSample]()
    for folder in folders:
        try:
            found = _sample(folder, label, enroller)
        except BadInput as error:
            log.warning("%s", error)
            continue
        if found.sample.faces or found.sample.speech:
            candidates.append(found)
        if len(candidates) == MOST_RECORDINGS:
            break
    if not candidates:
        raise BadInput(f"the recordings have no clear face or speech of {label} to enrol")
    with Gallery(path, create=True) as gallery:
        comparisons = enroller.compare(gallery, name, candidates)
        misfits = sorted({one.misfit for one in comparisons if one.misfit})
        fault = f"{label} has another {' and '.join(misfits)} than the other samples of {name}"
        if not (kept := [one.kept for one in comparisons if one.kept]):
            raise BadInput(f"{fault}: nothing was named or enrolled")
        if misfits:
            log.warning("in some recordings %s, which is left out", fault)
        added = [sample for sample in kept if gallery.add(name, sample)]
    load_enrolled(path, setup)  # caches the prints, so that the next run starts at once
    return added


def _sample(folder: Path, label: str, enroller: Enroller) -> CheckedSample:
    with Corrected(folder).editing() as results:
        recording, person = recording_of(folder, results.summary), results.draft.spelling(label) or label
        portraits = list(starmap(portrait, pictures_at(recording, places_of(results, person))))
        pieces = speech_of(results, recording, [person]).get(person, [])
    speech = np.concatenate([np.zeros(0, np.float32), *pieces])
    return enroller.salvage(GuestMedia(portraits=portraits, speech=speech, seen_speech=speech[:0]))
