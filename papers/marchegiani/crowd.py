"""Who has been met in this run, and whose face each region in view is."""

import msgspec
import numpy as np

from lookwho.configs.classic import Classic
from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.setup import Prints
from lookwho.papers.marchegiani.descriptors import (
    FARTHEST_RIVAL,
    Eigenfaces,
    distances,
    gap,
    nearest,
    rivals_gap,
)
from lookwho.papers.marchegiani.moments import Moments
from lookwho.papers.marchegiani.updating import Presence

MOST_PERSONS = 100
MEMORY_PRINTS = 8  # of a region's running mean
SETTLED_PRINTS = 3
# Limits on `gap`, the distance between two faces.
SAME_FACE = 0.42  # both seen in this run
KEEP_LABEL = 0.7  # a label once given outlasts a turn of the head
SWITCH_MARGIN = 0.05
# A stranger is about as near to several people in the gallery, so a match must stand out from its rivals.
STANDS_OUT = 0.86
FIRST_LOOK = 0.08  # and more so while it rests on few pictures
WITH_VOICE, VOTES = 1.1, 5


class Acquaintance(msgspec.Struct):
    known: bool
    tick: int  # when last seen or heard
    look: Floats | None = None  # the running mean of their face here
    voice: Moments = msgspec.field(default_factory=Moments)
    azimuth_deg: float | None = None


class FaceRegion(msgspec.Struct):
    """The paper's Q: one followed face."""

    tick: int
    box: Box | None = None
    label: str | None = None
    lips: float = 0.0
    look: Floats | None = None
    prints: int = 0
    votes: int = 0  # how often more than not its voice was that of the person whom it most resembles
    listed: list[str] = []
    rivals: float = FARTHEST_RIVAL  # `rivals_gap` in the latest search of the whole gallery
    distances: dict[str, tuple[float, float]] = {}  # X2 and X3 of `look`, for those that trials asked about

    @property
    def limit(self) -> float:
        """On the gap to someone in the gallery."""
        return (STANDS_OUT - FIRST_LOOK / max(self.prints, 1)) * self.rivals


class Crowd(msgspec.Struct):
    persons: dict[str, Acquaintance] = {}
    regions: dict[int, FaceRegion] = {}
    guests: int = 0
    aliases: list[tuple[str, str]] = []  # not yet announced

    def meet(self, name: str | None, tick: int) -> str:
        """The label of an enrolled person, or of a new guest."""
        self.guests += name is None
        label = name or f"guest-{self.guests}"
        if label not in self.persons and len(self.persons) >= MOST_PERSONS:
            self.relabel(min(self.persons, key=lambda other: self.persons[other].tick), None)
        self.persons.setdefault(label, Acquaintance(name is not None, tick))
        return label

    def in_view(self) -> dict[str, FaceRegion]:
        return {region.label: region for region in self.regions.values() if region.box and region.label}

    def relabel(self, old: str, name: str | None) -> None:
        """Give someone an enrolled person's name, or forget them."""
        person = self.persons.pop(old, None)
        for region in self.regions.values():
            region.label = name if region.label == old else region.label
        if person and name:
            self.aliases.append((old, name))
            self.persons.setdefault(name, person).known = True


class Recogniser:
    """Names each region from the running mean of its features (section 5, step 3)."""

    def __init__(self, prints: Prints, settings: Classic) -> None:
        self.faces = Eigenfaces(prints)
        self._length = settings.candidates
        self._presence = Presence(self.faces.names, settings.burn_in_s)

    def see(self, crowd: Crowd, region: FaceRegion, row: Floats) -> None:
        if self._replaced(crowd, region, self.faces.code(row)):
            region.prints = 0
        region.prints += 1
        before = row if region.look is None else region.look
        region.look = (before + (row - before) / min(region.prints, MEMORY_PRINTS)).astype(np.float32)
        gaps = self._gaps(crowd, region, self.faces.code(region.look))
        self._choose(crowd, region, gaps)
        if region.label:
            person = crowd.persons[region.label]
            if person.look is None or region.prints >= SETTLED_PRINTS:
                person.look = region.look

    def hear(self, crowd: Crowd, region: FaceRegion, listed: dict[str, float]) -> None:
        """A guest gets a name that the face falls just short of, if the voice keeps giving it too."""
        if not (region.label and region.listed) or crowd.persons[region.label].known:
            return
        name = region.listed[0]
        near = gap(np.array(self.distances(region, [name])[0])) < WITH_VOICE * region.limit
        region.votes = max(region.votes + (1 if near and listed.get(name, 0) >= 0.5 else -1), 0)
        if region.votes >= VOTES and name not in crowd.in_view():
            crowd.relabel(region.label, name)

    def distances(self, region: FaceRegion, names: list[str]) -> list[tuple[float, float]]:
        """From a region to people of the gallery; the largest possible for anyone else."""
        missing = [name for name in names if name not in region.distances and name in self.faces]
        if missing and region.look is not None:
            found = self.faces.distances(self.faces.code(region.look), missing)
            region.distances |= {
                name: (x2, x3) for name, (x2, x3) in zip(missing, found.tolist(), strict=True)
            }
        return [region.distances.get(name, (1.0, 1.0)) for name in names]

    def _replaced(self, crowd: Crowd, region: FaceRegion, code: Floats) -> bool:
        """Whether someone else who was seen here has taken the face's place without its track ending."""
        if region.look is None or (own := self._gap(code, region.look)) < SAME_FACE:
            return False
        looks = [p.look for label, p in crowd.persons.items() if p.look is not None and label != region.label]
        return any(self._gap(code, look) < min(SAME_FACE, own - 2 * SWITCH_MARGIN) for look in looks)

    def _gap(self, code: Floats, look: Floats) -> float:
        return float(gap(distances(code, self.faces.code(look))))

    def _gaps(self, crowd: Crowd, region: FaceRegion, code: Floats) -> dict[str, float]:
        """To the nearest in the gallery, and to those seen before."""
        region.distances, region.listed = {}, []
        # A face that has just come is the newcomer, for whom the whole gallery is searched.
        names = self._presence.to_compare(region.tick, search=region.prints <= SETTLED_PRINTS)
        if names:
            found = self.faces.distances(code, names)
            if len(names) == len(self.faces.names):
                region.rivals = rivals_gap(found)
            listed = nearest(found, names, self._length)
            region.distances = {name: tuple(found[names.index(name)].tolist()) for name in listed}
            region.listed = self._presence.admit(region.tick, listed)
        asked = [name for name in (*region.listed, region.label) if name and name in self.faces]
        gaps = dict(zip(asked, gap(np.reshape(self.distances(region, asked), (-1, 2))).tolist(), strict=True))
        others = crowd.in_view().keys() - {region.label}
        for label, person in crowd.persons.items():
            # Against the gallery a name can be checked. Against itself it would always hold.
            if person.look is not None and label not in others and label not in gaps:
                gaps[label] = self._gap(code, person.look)
        return gaps

    def _choose(self, crowd: Crowd, region: FaceRegion, gaps: dict[str, float]) -> None:
        holders = {label: other for label, other in crowd.in_view().items() if other is not region}
        for label in holders.keys() & gaps.keys():
            if gaps[label] > gap(np.array(self.distances(holders[label], [label])[0])) - SWITCH_MARGIN:
                del gaps[label]
        old = region.label
        alike = [
            label
            for label in gaps
            if gaps[label] < (region.limit if label in region.distances else SAME_FACE)
        ]
        best = min(alike, key=lambda label: (label not in self.faces, gaps[label]), default=None)
        if old and gaps.get(old, 0) < KEEP_LABEL:
            if best and best in self.faces and not crowd.persons[old].known:
                crowd.relabel(old, best)
            elif best is None or gaps[best] > gaps.get(old, 0) - SWITCH_MARGIN:
                return
        elif best is None and region.prints < SETTLED_PRINTS:
            return  # too soon to call it a stranger's
        region.label = best if best in crowd.persons else crowd.meet(best, region.tick)
        if region.label in holders:
            holders[region.label].label = None
