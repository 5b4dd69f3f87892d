"""One label for a person over all the recordings of a study. The prints live only in this process."""

import itertools
import logging
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lookwho.core.errors import Failure
from lookwho.core.formats.results import read_summary
from lookwho.core.gallery.names import guest_number, is_guest
from lookwho.core.hearing.campplus import CamPlusPlus
from lookwho.core.identity.catalogue import Catalogues
from lookwho.core.identity.clustering import Clustering
from lookwho.core.identity.grouping import BLOCK
from lookwho.core.identity.likeness import Likeness
from lookwho.core.identity.units import APART, TALK_S, Unit, voice_sums
from lookwho.core.messages.clock import RATE_HZ
from lookwho.core.messages.setup import Enrolled, Setup
from lookwho.core.models.trained import fit_of
from lookwho.core.sight.sface import CROP_PX, SFace
from lookwho.outputs.terminal import with_progress
from lookwho.scoring.runs import runs_in
from lookwho.study.folder import Corrected
from lookwho.study.media import pictures_at, places_of, recording_of, speech_of
from lookwho.study.spans import by_person, shared_s

log = logging.getLogger(__name__)

TOLD_APART = -2.0  # log odds: their own recording took them for two, with less to go by
ANOTHER_DAY = 0.9  # how alike a voice is to itself in another recording, as a share of that within one
TALK_OVER_S = 1.0  # two who speak at once for so long are two people


class _Member(NamedTuple):
    folder: Path
    units: dict[str, Unit]  # by label
    labels: dict[str, str]  # what each guest, found or made by a correction, is called now


def study_of(folder: Path) -> str | None:
    """Recordings of one study share their guests' numbers."""
    study: str | None = read_summary(folder).get("same_people", {}).get("study")
    return study


def highest_guest(folders: Iterable[Path]) -> int:
    summaries = list(map(read_summary, folders))
    labels = [label for one in summaries for label in one.get("talk_time_s", {})]
    labels += [label for one in summaries for label in one.get("same_people", {}).get("labels", {}).values()]
    return max((guest_number(label) for label in labels if is_guest(label)), default=0)


def share_labels(folders: Sequence[Path], out: Path, setup: Setup) -> list[str]:
    """Recordings under `out` that are in the study already keep their labels. Returns what went wrong."""
    everything = {run.folder: study_of(run.folder) for run in runs_in(out).values()} if folders else {}
    studies = Counter(filter(None, [everything.get(folder) for folder in folders]))
    studies = studies or Counter(filter(None, everything.values()))
    study = studies.most_common(1)[0][0] if studies else secrets.token_hex(8)
    settled = [folder for folder, own in everything.items() if own == study]
    if not (fresh := [folder for folder in folders if everything.get(folder) != study]):
        return []
    embedder, members, problems = _PersonEmbedder(setup), [], []
    for folder in with_progress([*settled, *fresh], "Comparing people"):
        try:
            with Corrected(folder).editing() as results:
                guests = {found: now for found, now in results.draft.labels.items() if is_guest(found)}
                members.append(_Member(folder, embedder(results), guests | results.draft.created))
        except Failure as error:
            problems.append(f"{error}, so its people are not compared with the others")
    newcomers = [member for member in members if everything.get(member.folder) != study]
    for member in newcomers:
        for label in filter(is_guest, member.units):
            member.units[label].label = None
    embedder.likeness.products *= ANOTHER_DAY
    numbers = itertools.count(highest_guest(settled) + 1)
    _label([unit for member in members for unit in member.units.values()], embedder.likeness, numbers)
    for folder, units, labels in newcomers:
        # A guest whom a correction names needs a number too, for when that is undone.
        new = {
            found: str(units[now].label) if is_guest(now) and now in units else f"guest-{next(numbers)}"
            for found, now in labels.items()
        }
        with Corrected(folder).editing() as results:
            results.join_study(study, new)
    return problems


def _label(units: Sequence[Unit], likeness: Likeness, numbers: Iterator[int]) -> None:
    """Gives the units without a label that of their person, or a new one."""
    clustering, bearers = Clustering(units, likeness), dict[str, int]()
    for index, unit in enumerate(units):
        clustering.bond(unit, unit.bonds)
        if unit.label and bearers.setdefault(unit.label, index) != index:
            clustering.join(bearers[unit.label], index)
    for one, other in itertools.combinations(bearers.values(), 2):
        clustering.bond(units[one], {units[other].id: APART})
    groups, left = list(bearers.values()), [index for index, unit in enumerate(units) if not unit.label]
    for start in range(0, len(left), BLOCK):
        groups = clustering.merge([*groups, *left[start : start + BLOCK]])
    labels = {clustering.group_of(units[index].id): label for label, index in bearers.items()}
    for unit in (units[index] for index in left):
        if (group := clustering.group_of(unit.id)) not in labels:
            labels[group] = f"guest-{next(numbers)}"
        unit.label = labels[group]


class _PersonEmbedder:
    def __init__(self, setup: Setup) -> None:
        self.likeness, self._ids = Likeness(), itertools.count()
        self._voice, self._face = CamPlusPlus(setup), SFace(setup)
        centre = fit_of("fusion", setup)["voice_centre"]
        self._centred = Catalogues(Enrolled(), setup.settings.fusion, centre).voices.centred

    def __call__(self, results: Corrected) -> dict[str, Unit]:
        recording, people = recording_of(results.folder, results.summary), results.draft.people()
        units = {person: Unit(next(self._ids), 0, 0, label=person) for person in people}
        for person, pieces in speech_of(results, recording, people).items():
            heard = [voice_sums(self._centred(self._voice(piece)), len(piece) / RATE_HZ) for piece in pieces]
            for one, other in itertools.pairwise(heard):
                self.likeness.learn(one, other)
            units[person].sums = sum(heard, units[person].sums)
            units[person].sums[TALK_S] = sum(map(len, pieces)) / RATE_HZ
        for person, unit in units.items():
            for picture, box in pictures_at(recording, places_of(results, person)):
                crop = picture.cut(box.square(2), (CROP_PX, CROP_PX), colour=True)
                unit.see(self._face([crop])[0], 1.0)
        self.likeness.speakers = max(self.likeness.speakers, len(results.timeline.talk_time_s()))
        _keep_apart(results, units)
        return units


def _keep_apart(results: Corrected, units: dict[str, Unit]) -> None:
    """Two labels of one recording may prove to be one person, unless it or its user has shown otherwise."""
    least = results.summary.get("settings", {}).get("fusion", {}).get("min_speakers", 1)
    speech, faces = by_person(results.draft.segments), results.draft.faces
    pictures = {frozenset(map(faces.get, tracks)) for tracks in results.sightings.together()}
    for one, other in itertools.combinations(units, 2):
        stated = least > 1 or any(correction.statements for correction in results.corrections)
        seen = any({one, other} <= picture for picture in pictures)
        heard = shared_s(speech.get(one, []), speech.get(other, [])) >= TALK_OVER_S
        units[one].bonds[units[other].id] = APART if stated or seen or heard else TOLD_APART
