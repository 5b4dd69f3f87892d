"""What each cue says about each candidate, as numbers for the filter. Zero always means "says nothing"."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from lookwho.core.arrays import Floats
from lookwho.core.clock import TICK_S
from lookwho.core.fusion.bearings import Compass
from lookwho.core.fusion.catalogue import Catalogue
from lookwho.core.fusion.ears import Ears
from lookwho.core.fusion.faces import Track
from lookwho.core.fusion.roster import Person
from lookwho.core.fusion.voices import USUAL_LIKENESS, Memory
from lookwho.core.geometry import AZIMUTHS_DEG, Bearing, offsets_deg
from lookwho.core.messages.sight import FaceReport

# The columns of a candidate's row, by cue.
COLUMNS = {
    "prior": ["face", "unseen", "new", "off_screen", "new_off_screen", "crowd", "left", "pending", "all_met"],
    "memory": ["log_speaking", "speaking", "floor", "recent_floor", "speaking_through_dip"],
    "lips": ["read", "lips_early", "lips_late", "lips_before", "lips_lead"],
    "mouth": ["motion", "motion_before", "motion_rise", "moved_in_silence", "still"],
    "direction": [
        "now", "lately", "now_behind", "lately_behind", "now_unseen", "lately_unseen", "flank",
        "heard", "heard_before", "at_times", "heard_here", "heard_moving",
    ],
    "voice": [
        "print", "has_print", "print_span", "room", "has_room", "room_span", "behind", "absent", "hard_room",
    ],
}  # fmt: skip
CUES = [cue for cue, names in COLUMNS.items() for _ in names]
COLUMN = {name: index for index, name in enumerate(itertools.chain(*COLUMNS.values()))}

MOTION_SCALE = 0.012  # between a still mouth and a talking one
FACE_SPREAD_DEG = 3.0
VOICE_SPREAD_DEG = 5.0
STAYS_S = 90.0  # how long someone out of view tends to stay where they were
HIDDEN_S = 3.0  # and how long where the camera should see them, but does not
BEHIND_CAMERA = 0.15  # how likely an unseen voice is to come from within the view, against elsewhere
_BLUR = np.array([1, 2, 3, 4, 3, 2, 1]) / 16


@dataclass
class Candidate:
    person: Person
    track: Track | None = None
    report: FaceReport | None = None
    bearing: Bearing | None = None
    new: bool = False  # stands for everybody not yet met


def prior_and_memory(candidates: list[Candidate], ears: Ears, compass: Compass, tick: int) -> Floats:
    faces = sum(candidate.track is not None for candidate in candidates)
    dip = 0.0 if ears.speech is None else 1 - float(ears.speech[2:7].min())
    # The more each of those met has had to say, the less likely is one more.
    talk_s = np.mean([candidate.person.spoken_s for candidate in candidates[:-1]] or [0])
    rows = []
    for candidate in candidates:
        person, face, new = candidate.person, candidate.track is not None, candidate.new
        unseen = not face and not new
        left = unseen and bool(person.looks) and (person.spoke_tick or 0) < person.present_tick
        left = left and not compass.turned_from(person.azimuth_deg)
        rows.append([
            face, unseen, new, unseen and faces > 0, new and faces > 0, face * math.log(max(faces, 1)),
            left * min((tick - person.present_tick) * TICK_S / 2, 1), new * min(person.spoken_s, 1),
            new * min(math.log1p(talk_s) / 2, 1.2),
            math.log(person.speaking + 0.01) / 4 + 1, person.speaking, person.floor,
            person.floor * math.exp(-ears.quiet_s / 0.3), person.speaking * dip,
        ])  # fmt: skip
    return np.array(rows)


def lips_and_mouth(candidates: list[Candidate], ears: Ears) -> Floats:
    """Also moves each track's memory of its mouth on by a tick."""
    rows = np.zeros((len(candidates), len(COLUMNS["lips"]) + len(COLUMNS["mouth"])))
    for row, candidate in zip(rows, candidates, strict=True):
        track, report = candidate.track, candidate.report
        if track is None or report is None:
            continue
        row[3] = track.lips
        if report.lips is not None:
            lips = np.clip(report.lips, -6, 6) / 3
            row[:3] = 1, lips[:2].mean(), lips[2:].mean()
        track.lips = 0.5 * track.lips + 0.25 * float(row[1] + row[2])
        if report.motion is not None:
            motion = float(np.tanh(np.log(report.motion.mean() / MOTION_SCALE + 0.25) / 1.5))
            rest = -0.3 if track.rest_motion is None else track.rest_motion
            row[5:] = (
                motion,
                track.motion,
                motion - rest,
                track.idle_motion,
                max(-max(motion, track.motion), 0) * 2,
            )
            track.idle_motion = max(track.motion, 0) if ears.quiet_s else 0.85 * track.idle_motion
            track.motion = 0.6 * track.motion + 0.4 * motion
            track.rest_motion = rest + (0.2 if motion < rest else 0.01) * (motion - rest)
    read = rows[:, 0] > 0
    if read.any():
        lips = rows[:, 1:3].mean(axis=1)
        rows[:, 4] = read * (lips - lips[read].max())
    return rows


def direction(candidates: list[Candidate], mouths: Floats, ears: Ears, compass: Compass, tick: int) -> Floats:
    rows = np.zeros((len(candidates), len(COLUMNS["direction"])))
    if ears.direction is None or ears.lately is None or ears.at_times is None:
        return rows
    in_view = compass.in_view()
    if not any(candidate.bearing for candidate in candidates) and any(c.track for c in candidates):
        return rows  # the faces' bearings are unknown, so a direction would favour nobody fairly
    places = np.array([_whereabouts(candidate, in_view, tick) for candidate in candidates])
    unseen = np.array([candidate.track is None for candidate in candidates])
    for column, evidence in enumerate((ears.direction, ears.lately)):
        likelihood = np.exp(evidence - evidence.max())
        log_ratio = np.log(0.01 + places @ likelihood / likelihood.mean()) / 3
        rows[:, column] = log_ratio
        rows[:, column + 2] = log_ratio - log_ratio.max()
        rows[:, column + 4] = log_ratio * unseen
    before = np.zeros_like(ears.direction) if ears.before is None else ears.before
    for column, likelihood in enumerate((np.exp(ears.direction), np.exp(before), 1 + ears.at_times), 7):
        rows[:, column] = np.log(0.05 + places @ likelihood) / 3
    rows[:, 10] = np.maximum(rows[:, 7], 0)
    motion = mouths[:, len(COLUMNS["lips"])]
    rows[:, 11] = np.maximum(rows[:, 7:9].max(axis=1), 0) * np.maximum(motion, 0) * 2
    for row, candidate in zip(rows, candidates, strict=True):
        if candidate.bearing:  # on the flank of a neighbour's peak rather than on one's own
            away_deg = np.abs(offsets_deg(candidate.bearing.azimuth_deg))
            row[6] = np.tanh((ears.lately[away_deg <= 4].max() - ears.lately[away_deg <= 16].max()) / 2)
    return rows


def _whereabouts(candidate: Candidate, in_view: Floats, tick: int) -> Floats:
    """A distribution over AZIMUTHS_DEG."""
    if candidate.bearing:
        return around(candidate.bearing.azimuth_deg, FACE_SPREAD_DEG)
    anywhere: Floats = 1 - (1 - BEHIND_CAMERA) * in_view
    anywhere /= anywhere.sum()
    person = candidate.person
    if person.place is None:
        return anywhere
    there: Floats = np.convolve(np.tile(person.place, 3), _BLUR, "same").reshape(3, -1)[1]
    hidden = float(there @ in_view) > 0.5 and bool(person.looks)
    stays = 0.9 * math.exp(-(tick - person.placed_tick) * TICK_S / (HIDDEN_S if hidden else STAYS_S))
    return stays * there + (1 - stays) * anywhere


def around(azimuth_deg: float, spread_deg: float) -> Floats:
    bell: Floats = np.exp(-0.5 * (offsets_deg(azimuth_deg) / spread_deg) ** 2) + 1 / len(AZIMUTHS_DEG) ** 2
    return bell / float(bell.sum())


def voice(candidates: list[Candidate], memory: Memory, gallery: Catalogue, absent_margin: float) -> Floats:
    """`absent_margin` is that of the gallery's best match, where that person is no candidate."""
    rows = np.zeros((len(candidates), len(COLUMNS["voice"])))
    window = memory.latest
    if window is None:
        return rows
    span = min(window.span_s, 1.0)
    for row, candidate in zip(rows, candidates, strict=True):
        person, enrolled = candidate.person, gallery.print_of(candidate.person.name)
        learned = 0.0 if candidate.new else person.voice_s / (person.voice_s + 0.5)
        if enrolled is not None:
            trust = span * (1 - 0.5 * learned)
            row[:3] = trust * 5 * (window.embedding @ enrolled - 0.25), trust, trust * (1 - span)
        if learned and person.voice is not None:
            trust = span * learned
            row[3:6] = trust * 5 * (window.embedding @ person.voice - 0.25), trust, trust * (1 - span)
        row[7] = candidate.new * span * 5 * max(absent_margin + 0.15, 0)
    total = rows[:, 0] + rows[:, 3]
    rows[:, 6] = np.tanh(total - max(total.max(), 0))
    rows[:, 8] = (rows[:, 1] + rows[:, 4]) * 5 * (USUAL_LIKENESS - memory.likeness)
    return rows


def own_direction(candidate: Candidate, lately: Floats, compass: Compass, tick: int) -> Floats:
    """The map tilted toward where a candidate should be, so that of two voices it peaks at theirs."""
    return lately + 0.5 * np.log(_whereabouts(candidate, compass.in_view(), tick))
