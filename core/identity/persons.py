"""Keeps the tracks and segments of a run, has them grouped into persons, and says what that changes."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec

from lookwho.configs.fusion import Fusion
from lookwho.core.activity.links import Observed
from lookwho.core.gallery.names import is_guest
from lookwho.core.identity.catalogue import Catalogues, Match
from lookwho.core.identity.grouping import Grouping, group
from lookwho.core.identity.labels import Labeller
from lookwho.core.identity.likeness import Likeness
from lookwho.core.identity.units import LOOK_WEIGHT, TALK_S, VOICE_S, Unit, fold, track_id
from lookwho.core.messages.arrays import Floats, logistic
from lookwho.core.messages.fusion import Revision, Segment

RECENT_SEGMENTS = 20  # these are grouped afresh at each revision; older ones wait for the last pass
RECENT_S = 60.0
HORIZON_S = 4 * 3600.0  # older segments are never revised, and only their sums are kept
TELLING_S = 1.0  # less clear speech than this cannot show that a voice is a new person
ALONE_LOG_ODDS = 1.0  # the confidence in a segment that is all there is of its person
BREATH_S = 1.0  # after a pause of up to this, speech in the same lane is mostly the same voice
FOLLOWS_S = 0.25  # the gap, or the overlap, within which one stretch of speech follows another


class Roster(msgspec.Struct):
    """What a restarted stage needs. Its size does not grow with the run, only with the people in it."""

    persons: list[Unit] = []  # all that is not recent, folded
    tracks: dict[int, Unit] = {}  # by face
    segments: list[Unit] = []
    windows: list[Unit] = []  # provisional segments, for the seconds that are not settled yet
    withdraw_from_s: float | None = None  # where the provisional segments that were last announced begin
    likeness: Likeness = msgspec.field(default_factory=Likeness)
    labels: Labeller = msgspec.field(default_factory=Labeller)


@dataclass(eq=False)
class Cluster:
    """One person, as the latest grouping has them."""

    units: list[Unit]
    sums: Floats
    label: str | None
    match: Match | None
    voice_odds: float = 0.0  # that the latest window is their voice, from all their other speech

    @property
    def latest(self) -> Unit:
        return max(self.units, key=lambda unit: unit.end_s)

    @property
    def azimuth_deg(self) -> float | None:
        """Where they were last seen or heard. A provisional segment may not be theirs, so comes last."""
        placed = [unit for unit in self.units if unit.azimuth_deg is not None]
        return (
            max(placed, key=lambda unit: (not unit.provisional, unit.end_s)).azimuth_deg if placed else None
        )


class Persons:
    def __init__(self, settings: Fusion, gallery: Catalogues, roster: Roster) -> None:
        self.gallery, self.roster = gallery, roster
        self.clusters: list[Cluster] = []
        self.aliases: list[tuple[str, str]] = []  # not yet announced
        self._settings = settings
        self._archive: deque[Unit] = deque()  # what is folded into `roster.persons`, up to the horizon
        self._frozen = [msgspec.structs.replace(one, bonds=dict(one.bonds)) for one in roster.persons]
        self._changed: dict[int, Unit] = {}  # tracks and old segments whose new label is not yet announced
        self._leads: dict[int, float] = {}
        self._tail: list[Unit] = []

    def add_window(self, window: Unit) -> None:
        windows = self.roster.windows
        if before := next((one for one in windows if abs(window.start_s - one.end_s) < FOLLOWS_S), None):
            self.roster.likeness.learn(before.sums, window.sums)
        windows.append(self._labelled_as_before(window))

    def add_segments(self, segments: Sequence[Unit], settled_s: float) -> None:
        roster = self.roster
        for segment in segments:
            before = next((one for one in reversed(roster.segments) if one.lane == segment.lane), None)
            if before and segment.start_s - before.end_s < BREATH_S:
                roster.likeness.learn(before.sums, segment.sums)
            roster.segments.append(self._labelled_as_before(segment))
        roster.segments.sort(key=lambda segment: segment.id)
        roster.windows = [one for one in roster.windows if one.start_s > settled_s - FOLLOWS_S]

    def revise(self, now_s: float) -> None:
        roster = self.roster
        self._tail = _side_by_side(roster.windows)
        self._fold_older(now_s)
        grouping = self._group(
            roster.persons, [*roster.tracks.values()], [*roster.segments, *self._tail], last=False
        )
        if self._tail:
            clustering = grouping.clustering
            sums = clustering.sums.copy()
            sums[clustering.group[-1]] = clustering.without(len(clustering.units) - 1)
            odds = roster.likeness.voices(self._tail[-1].sums[None], sums[[*clustering.members]])[0]
            for cluster, voice_odds in zip(self.clusters, odds.tolist(), strict=True):
                cluster.voice_odds = voice_odds

    def last_pass(self, relink: Callable[[Observed], dict[int, float]]) -> None:
        """Groups everything within the horizon afresh, with what is known by now of the recording."""
        roster = self.roster
        units = [*self._archive, *roster.tracks.values(), *roster.segments]
        segments = sorted((unit for unit in units if unit.observed), key=lambda unit: unit.id)
        for segment in segments:
            segment.links = relink(segment.observed) if segment.observed else {}
        tracks = [unit for unit in units if not unit.observed]
        self._tail, self._archive, roster.segments = _side_by_side(roster.windows), deque(), segments
        self._group(self._frozen, tracks, [*segments, *self._tail], last=True)

    def label(self, cluster: Cluster) -> str:
        """Makes a guest of someone who has no label yet."""
        if cluster.label is None:
            self._give(cluster, self.roster.labels.new_guest())
        return str(cluster.label)

    def rename(self, old: str, new: str | None) -> None:
        """As the user says. Of someone who is forgotten no print stays."""
        roster, labels = self.roster, self.roster.labels
        lists = roster.persons, roster.segments, roster.windows, self._frozen
        bearers = [
            unit
            for units in (*lists, self._archive, roster.tracks.values())
            for unit in units
            if unit.label == old
        ]
        given = bearers and (is_guest(old) or old in labels.given)  # a match with the gallery stays a match
        labels.given = [name for name in labels.given if name != old] + ([new] if new and given else [])
        if new:
            self.aliases.append((old, new))
            for unit in bearers:
                unit.label = new
            return
        for units in lists:
            units[:] = [unit for unit in units if unit.label != old]
        self._archive = deque(unit for unit in self._archive if unit.label != old)
        roster.tracks = {face: track for face, track in roster.tracks.items() if track.label != old}

    def revision(self) -> Revision:
        """All that is recent, and what else has changed since the last one."""
        roster, changed = self.roster, [*self._changed.values()]
        spoken = {unit.id: unit for unit in (*changed, *roster.segments, *self._tail) if unit.observed}
        faces = tuple((track_id(unit.id), unit.label) for unit in changed if unit.is_track)
        tracks = [unit for cluster in self.clusters for unit in cluster.units if unit.is_track]
        owners = {track_id(track.id): track.label for track in tracks} | dict(faces)
        segments = tuple(self._segment(unit, owners) for unit in spoken.values())
        withdraw_from_s, self._changed = roster.withdraw_from_s, {}
        roster.withdraw_from_s = min((unit.start_s for unit in self._tail), default=None)
        return Revision(segments, withdraw_from_s, faces)

    def _group(
        self, persons: list[Unit], tracks: list[Unit], segments: list[Unit], *, last: bool
    ) -> Grouping:
        roster, settings = self.roster, self._settings
        speakers = settings.min_speakers if last else 1, settings.max_speakers  # until the end more may come
        grouping = group(
            persons, tracks, segments, roster.likeness, self.gallery, roster.labels.given, speakers
        )
        clustering, (labels, aliases) = grouping.clustering, roster.labels.carry(grouping)
        self.aliases += aliases
        self._leads = {clustering.units[index].id: lead for index, lead in grouping.leads.items()}
        self.clusters = []
        for number, members in clustering.members.items():
            units, sums = [clustering.units[index] for index in members], clustering.sums[number]
            self.clusters.append(cluster := Cluster(units, sums, None, grouping.matches.get(number)))
            # Scraps of sound that are like nobody, and have no face, are laughs, music or voices from afar.
            someone = sums[VOICE_S] >= TELLING_S or sums[LOOK_WEIGHT] > 0
            settled = someone and (last or any(unit.folded or unit.lane is not None for unit in units))
            label = labels.get(number) or (roster.labels.new_guest() if settled else None)
            self._give(cluster, None if last and not someone and is_guest(label or "") else label)
        spoken = [cluster for cluster in self.clusters if cluster.label and cluster.sums[TALK_S] > 0]
        roster.likeness.speakers = max(len(spoken), 1)
        return grouping

    def _give(self, cluster: Cluster, label: str | None) -> None:
        cluster.label = label
        for unit in (unit for unit in cluster.units if unit.label != label):
            older = (*self._archive, *self._frozen) if unit.folded else ()
            parts = [one for one in older if one.label == unit.label]
            for part in (*parts, unit):
                part.label = label
            self._changed |= {one.id: one for one in (*parts, unit) if one.is_track or one.observed}

    def _fold_older(self, now_s: float) -> None:
        roster, older = self.roster, []
        while roster.segments and (
            len(roster.segments) > RECENT_SEGMENTS or roster.segments[0].end_s < now_s - RECENT_S
        ):
            older.append(roster.segments.pop(0))
        recent_s = min((unit.start_s for unit in roster.segments), default=now_s - RECENT_S)
        older += [
            roster.tracks.pop(face) for face, track in [*roster.tracks.items()] if track.end_s < recent_s
        ]
        # Two folded persons who have proved to be one stay so.
        bearers = {person.label: person for person in reversed(roster.persons)}
        for person in [person for person in roster.persons if bearers[person.label] is not person]:
            roster.persons.remove(person)
            fold(person, roster.persons)
        for unit in (unit for unit in older if unit.label):
            fold(unit, roster.persons)
            self._archive.append(unit)
        if older:
            ids = {unit.id for unit in (*roster.persons, *roster.tracks.values(), *roster.segments)}
            for person in roster.persons:
                person.bonds = {other: bond for other, bond in person.bonds.items() if other in ids}
        while self._archive and self._archive[0].end_s < now_s - HORIZON_S:
            fold(frozen := self._archive.popleft(), self._frozen)
            for track in roster.tracks.values():
                track.outtalked.pop(frozen.id, None)

    def _labelled_as_before(self, segment: Unit) -> Unit:
        """With the label of the provisional segment that it takes the place of."""

        def shared_s(window: Unit) -> float:
            return min(window.end_s, segment.end_s) - max(window.start_s, segment.start_s)

        before = max(self._tail, key=shared_s, default=None)
        segment.label = before.label if before and shared_s(before) > 0 else None
        return segment

    def _segment(self, unit: Unit, owners: dict[int, str | None]) -> Segment:
        own = [(odds, face) for face, odds in unit.links.items() if owners.get(face) == unit.label]
        confidence = round(float(logistic(self._leads.get(unit.id, ALONE_LOG_ODDS))), 3)
        end_s = unit.end_s if unit.label else unit.start_s  # an empty one takes back what was said of it
        return Segment(
            unit.id, unit.start_s, end_s, unit.label or "", confidence, max(own)[1] if own else None
        )


def _side_by_side(windows: Sequence[Unit]) -> list[Unit]:
    """The latest window, and earlier ones that share no sound with it or with each other."""
    chosen: list[Unit] = []
    for window in reversed(windows):
        if not chosen or window.end_s < chosen[-1].start_s + FOLLOWS_S:
            chosen.append(window)
    return chosen[::-1]
