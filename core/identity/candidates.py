"""Who might be speaking in a tick: each person in view, the likeliest out of view, and a stranger."""

import math
from typing import NamedTuple

import numpy as np

from lookwho.core.activity.evidence import around, out_of_view
from lookwho.core.activity.senses import Senses
from lookwho.core.activity.speakers import Background
from lookwho.core.geometry import Bearing
from lookwho.core.identity.intake import PLACE_SPREAD_DEG
from lookwho.core.identity.likeness import MOVED
from lookwho.core.identity.persons import Cluster, Persons
from lookwho.core.identity.units import LOOK_WEIGHT, TALK_S, VOICE, VOICE_S, track_id
from lookwho.core.messages.arrays import Floats, unit
from lookwho.core.messages.clock import block_end_s

MOST_UNSEEN = 8
NEW_VOICE_S = 0.6  # an unseen stranger is reported once they have spoken for so long
DOUBT = 0.15  # a face or voice that misses a name by less than this may yet earn it
DOUBT_S = 2.0  # and is no guest for so long


class Candidate(NamedTuple):
    cluster: Cluster | None  # None for the stranger
    background: Background
    place: Floats  # a distribution over AZIMUTHS_DEG
    face: int | None = None
    bearing: Bearing | None = None
    doubtful: bool = False
    present: bool = True

    def earns_label(self, *, speaks: bool) -> bool:
        return (speaks or not self.doubtful) if self.face is not None else (speaks and not self.doubtful)


class Candidates:
    def __init__(self, persons: Persons, senses: Senses, presence_s: float) -> None:
        self._persons, self._compass, self._now_s = persons, senses.compass, block_end_s(senses.history.tick)
        self._anywhere = out_of_view(senses.compass.in_view())
        self.window = persons.roster.windows[-1] if persons.roster.windows else None
        seen: dict[int, Cluster] = {}
        unseen = []
        for cluster in persons.clusters:
            faces = [
                track_id(one.id) for one in cluster.units if one.is_track and track_id(one.id) in senses.faces
            ]
            if faces:  # of a person and their portrait, the one that moves is the person
                seen[max(faces, key=senses.history.usual_motion)] = cluster
            elif cluster.label or self.window in cluster.units:
                unseen.append((self._now_s - cluster.latest.end_s, cluster))
        self.doubles = [face for face in senses.faces if face not in seen]
        self._faces = len(seen)
        self.all = [
            self._in_view(cluster, face, senses.faces[face].bearing) for face, cluster in sorted(seen.items())
        ]
        latest = sorted((pair for pair in unseen if pair[0] <= presence_s), key=lambda pair: pair[0])
        self.all += [self._unseen(cluster, gone_s) for gone_s, cluster in latest[:MOST_UNSEEN]]
        self.all.append(Candidate(None, self._out_of_view(Background(stranger=1)), self._anywhere))

    def _in_view(self, cluster: Cluster, face: int, bearing: Bearing | None) -> Candidate:
        young = self._now_s - self._persons.roster.tracks[face].start_s < DOUBT_S
        doubtful = (
            young and cluster.label is None and (_near_miss(cluster) or cluster.sums[LOOK_WEIGHT] < 0.5)
        )
        background = self._background(cluster)._replace(face=1, crowd=math.log(self._faces))
        place = around(bearing.azimuth_deg) if bearing else self._anywhere
        return Candidate(cluster, background, place, face, bearing, bool(doubtful))

    def _unseen(self, cluster: Cluster, gone_s: float) -> Candidate:
        azimuth_deg, place = cluster.azimuth_deg, self._anywhere
        if azimuth_deg is not None:
            place = (1 - MOVED) * around(azimuth_deg, PLACE_SPREAD_DEG) + MOVED * place
        # Last known by their face, and not to be seen where they were: they have left, or are hidden.
        left = cluster.latest.observed is None and cluster.sums[LOOK_WEIGHT] > 0
        hidden = bool(left and (azimuth_deg is None or self._compass.sees(azimuth_deg)))
        background = self._background(cluster)._replace(unseen=1, gone=math.log1p(gone_s) / 3, hidden=hidden)
        bearing = None if azimuth_deg is None else Bearing(azimuth_deg)
        doubtful = bool(cluster.sums[VOICE_S] < (DOUBT_S if _near_miss(cluster) else NEW_VOICE_S))
        return Candidate(cluster, self._out_of_view(background), place, None, bearing, doubtful, not hidden)

    def _out_of_view(self, background: Background) -> Background:
        return background._replace(unseen_with_faces=self._faces > 0, unseen_in_turn=self._compass.turning)

    def _background(self, cluster: Cluster) -> Background:
        background = Background(unlabelled=cluster.label is None, talk=math.tanh(cluster.sums[TALK_S] / 4))
        if self.window is None:
            return background
        voice_print = self._persons.gallery.voices.print_of(cluster.label)
        if voice_print is not None:
            likeness = float(unit(self.window.sums[VOICE]) @ voice_print)
            background = background._replace(voice_print=3 * likeness, has_print=1)
        voice = float(np.arcsinh(cluster.voice_odds)) / 2
        return background._replace(holds_floor=self.window in cluster.units, voice=voice)


def _near_miss(cluster: Cluster) -> bool:
    return cluster.match is not None and cluster.match.margin > -DOUBT
