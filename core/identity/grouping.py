"""The one function that says who is who. It runs as the conversation goes, and once more over all of it."""

import itertools
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from lookwho.core.identity.catalogue import Catalogues, Match
from lookwho.core.identity.clustering import SPEAKER_S, Clustering
from lookwho.core.identity.likeness import Likeness
from lookwho.core.identity.units import APART, LOOK, TALK_S, Unit, track_id, voice_sums

BLOCK = 150  # units that are added at a time, so that the work grows no faster than the recording
# Bonds, in log odds.
SEEN_TOGETHER = -2.5  # from each side; a portrait, a mirror or an inset can still be the same person
OVERLAPPING = -8.0
SAME_LANE = 1.5
UNBROKEN = 1.0  # speech that runs on, before the segmentation model has judged it
SAME_NAME = 4.0
APART_TICKS = 5  # of each of two mouths talking without the other
NEAR_S = 0.3  # after a longer pause the lanes tell little


class Grouping(NamedTuple):
    clustering: Clustering
    matches: dict[int, Match]  # by group, its best in the gallery
    leads: dict[int, float]  # by a segment's index, the log odds of its group against the next


def group(
    persons: Sequence[Unit],
    tracks: Sequence[Unit],
    segments: Sequence[Unit],
    likeness: Likeness,
    gallery: Catalogues,
    given_names: Collection[str],
    speakers: tuple[int, int],
) -> Grouping:
    """`persons` are earlier units, folded. `speakers` is the least and the most that there may be.

    Faces come first, being surer than voices. Each unit is left with its bonds, to be folded with them.
    """
    clustering = Clustering([*persons, *tracks, *segments], likeness)
    seen = range(len(persons) + len(tracks))
    _keep_names_apart(clustering, given_names)
    _bond_tracks(tracks)
    for unit in (*persons, *tracks):
        clustering.bond(unit, unit.bonds)
    groups = _merge_in_blocks(clustering, [], seen, 0)
    for track in tracks:
        others = [other for other in track.bonds if other in clustering.index]
        apart = {
            other: APART for other in others if clustering.group_of(other) != clustering.group_of(track.id)
        }
        clustering.bond(track, apart)
        track.bonds |= apart
    for face_group in groups:
        # The gallery tells how someone whose face is known will sound, before they have spoken.
        match = gallery.faces.nearest(clustering.sums[face_group, LOOK])
        if match and match.margin >= 0 and (voice := gallery.voices.print_of(match.name)) is not None:
            clustering.sums[face_group] += voice_sums(voice * math.sqrt(likeness.clarity), 1.0)
    for index, segment in enumerate(segments):
        segment.bonds = _to_faces(segment, clustering) | _to_next(segment, segments[index + 1 : index + 4])
        clustering.bond(segment, segment.bonds)
    heard, (least, most) = range(seen.stop, len(clustering.units)), speakers
    groups = _merge_in_blocks(clustering, groups, heard, least)
    # Groups that only the least number holds apart would drain into each other.
    forced = least > 1 and (clustering.sums[groups, TALK_S] >= SPEAKER_S).sum() <= least
    leads = clustering.reassign(() if forced else heard)
    clustering.merge(groups, least, most)
    return Grouping(clustering, _match(clustering, gallery, likeness), leads)


def _merge_in_blocks(clustering: Clustering, groups: list[int], new: range, least: int) -> list[int]:
    for start in range(0, len(new), BLOCK):
        groups = clustering.merge([*groups, *new[start : start + BLOCK]], least)
    return groups


def _keep_names_apart(clustering: Clustering, given_names: Collection[str]) -> None:
    """Those whom the user has given two names are two people."""
    named = [unit for unit in clustering.units if unit.label in given_names]
    bearers = {unit.label: unit for unit in sorted(named, key=lambda unit: unit.end_s - unit.start_s)}
    for one, other in itertools.combinations(bearers.values(), 2):
        clustering.bond(one, {other.id: APART})


def _bond_tracks(tracks: Sequence[Unit]) -> None:
    outtalked = {(track.id, other): ticks for track in tracks for other, ticks in track.outtalked.items()}
    for track in tracks:
        track.bonds = {
            other: APART if min(ticks, outtalked.get((other, track.id), 0)) >= APART_TICKS else SEEN_TOGETHER
            for other, ticks in track.outtalked.items()
        }


def _to_faces(segment: Unit, clustering: Clustering) -> dict[int, float]:
    """Of a person who is in the picture twice, the face that fits best counts."""
    links = sorted((log_odds, track_id(face)) for face, log_odds in segment.links.items())
    best = {clustering.group_of(track): (track, odds) for odds, track in links if track in clustering.index}
    return dict(best.values())


def _to_next(segment: Unit, following: Sequence[Unit]) -> dict[int, float]:
    bonds = {}
    for other in following:
        gap_s = other.start_s - segment.end_s
        if segment.provisional or other.provisional:
            bonds[other.id] = UNBROKEN * (abs(gap_s) < NEAR_S)
        elif gap_s < NEAR_S:
            bonds[other.id] = (
                OVERLAPPING if gap_s < 0 else SAME_LANE if segment.lane == other.lane else -SAME_LANE
            )
    return bonds


def _match(clustering: Clustering, gallery: Catalogues, likeness: Likeness) -> dict[int, Match]:
    """Groups that earn the same name are merged, unless too much tells against it. Then the best has it."""
    found = {group: gallery.match(clustering.sums[group], likeness.clarity) for group in clustering.members}
    claims = sorted(
        ((match, group) for group, match in found.items() if match), key=lambda claim: claim[0].rank
    )
    bearers: dict[str, int] = {}
    for match, claimant in reversed(claims):
        bearer = bearers.setdefault(match.name, claimant)
        if bearer != claimant and match.margin >= 0 and clustering.gain(bearer, claimant) + SAME_NAME > 0:
            clustering.join(bearer, claimant)
    return {group: match for match, group in claims if bearers[match.name] == group}
