"""What each cue says about each candidate, as numbers for the filter. Zero always means "says nothing"."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lookwho.core.fusion.bearings import Compass
from lookwho.core.fusion.catalogue import Catalogue
from lookwho.core.fusion.ears import Ears
from lookwho.core.fusion.faces import Track
from lookwho.core.fusion.roster import Person
from lookwho.core.fusion.voices import USUAL_LIKENESS, Memory
from lookwho.core.geometry import AZIMUTHS_DEG, Bearing, offsets_deg
from lookwho.core.messages.arrays import Floats, softmax
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.sight import FaceReport

# The columns of a candidate's row, by cue.
COLUMNS = {
    "prior": [
        "face", "unseen", "new", "off_screen", "new_off_screen", "crowd", "left", "pending", "all_met",
        "unseen_in_turn", "new_in_turn",
    ],
    "memory": ["log_speaking", "speaking", "floor", "recent_floor", "speaking_through_dip", "inherited"],
    "lips": ["read", "lips_early", "lips_late", "lips_before", "lips_lead", "in_step", "in_step_before"],
    "mouth": ["motion", "motion_before", "motion_rise", "moved_in_silence", "still"],
    "direction": [
        "now", "lately", "now_behind", "lately_behind", "now_unseen", "lately_unseen", "flank",
        "heard", "heard_before", "at_times", "heard_here", "heard_moving", "mirrored", "inherited_here",
        "now_in_turn",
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
FRESH_TICKS = 4  # for so long a face that has just come into view may be the voice that was heard
_BLUR = np.array([1, 2, 3, 4, 3, 2, 1]) / 16


Row = dict[str, float]  # by the names in COLUMNS; one that is left out is zero


@dataclass
class Candidate:
    person: Person
    track: Track | None = None
    report: FaceReport | None = None
    bearing: Bearing | None = None
    new: bool = False  # stands for everybody not yet met


def table(rows: Sequence[Row]) -> Floats:
    """Candidates x columns."""
    values = np.zeros((len(rows), len(COLUMN)))
    for line, row in zip(values, rows, strict=True):
        line[[COLUMN[name] for name in row]] = list(row.values())
    return values


def add_prior(rows: list[Row], candidates: list[Candidate], compass: Compass, tick: int) -> None:
    faces = sum(candidate.track is not None for candidate in candidates)
    # The more each of those met has had to say, the less likely is one more.
    talk_s = float(np.mean([candidate.person.spoken_s for candidate in candidates[:-1]] or [0]))
    for row, candidate in zip(rows, candidates, strict=True):
        person = candidate.person
        if candidate.track:
            row.update(face=1, crowd=math.log(faces))
        elif candidate.new:
            row.update(new=1, new_off_screen=faces > 0, new_in_turn=compass.turning)
            row.update(pending=min(person.spoken_s, 1), all_met=min(math.log1p(talk_s) / 2, 1.2))
        else:
            row.update(unseen=1, off_screen=faces > 0, unseen_in_turn=compass.turning)
            silent_since_seen = bool(person.looks) and (person.spoke_tick or 0) < person.present_tick
            if silent_since_seen and not compass.turned_from(person.azimuth_deg):
                row["left"] = min((tick - person.present_tick) * TICK_S / 2, 1)


def add_memory(rows: list[Row], candidates: list[Candidate], ears: Ears, tick: int) -> None:
    dip = 0.0 if ears.speech is None else 1 - float(ears.speech[2:7].min())
    faceless = min(sum(candidate.person.floor for candidate in candidates if not candidate.track), 1)
    for row, candidate in zip(rows, candidates, strict=True):
        speaking, floor = candidate.person.speaking, candidate.person.floor
        row.update(log_speaking=math.log(speaking + 0.01) / 4 + 1, speaking=speaking, floor=floor)
        row.update(recent_floor=floor * math.exp(-ears.quiet_s / 0.3), speaking_through_dip=speaking * dip)
        if candidate.track and tick - candidate.track.first_tick < FRESH_TICKS:
            row["inherited"] = faceless


def add_lips(rows: list[Row], candidates: list[Candidate]) -> None:
    """Also moves each track's memory of its lips on by a tick, as `add_mouth` does of their motion."""
    scores = {}
    for index, (row, candidate) in enumerate(zip(rows, candidates, strict=True)):
        if (track := candidate.track) and (report := candidate.report):
            row.update(lips_before=track.lips, in_step_before=track.in_step)
            if report.lips is not None:
                lips = np.clip(report.lips, -6, 6) / 3
                row.update(read=1, lips_early=float(lips[:2].mean()), lips_late=float(lips[2:].mean()))
                row["in_step"] = min(max(0, -3), 3) / 2
                scores[index] = (row["lips_early"] + row["lips_late"]) / 2
            track.lips = (track.lips + scores.get(index, 0)) / 2
            track.in_step = (track.in_step + row.get("in_step", 0)) / 2
    for index, score in scores.items():
        rows[index]["lips_lead"] = score - max(scores.values())


def add_mouth(rows: list[Row], candidates: list[Candidate], ears: Ears) -> None:
    for row, candidate in zip(rows, candidates, strict=True):
        if (track := candidate.track) and (report := candidate.report) and report.motion is not None:
            motion = math.tanh(math.log(report.motion.mean() / MOTION_SCALE + 0.25) / 1.5)
            rest = -0.3 if track.rest_motion is None else track.rest_motion
            row.update(motion=motion, motion_before=track.motion, motion_rise=motion - rest)
            row.update(moved_in_silence=track.idle_motion, still=max(-max(motion, track.motion), 0) * 2)
            track.idle_motion = max(track.motion, 0) if ears.quiet_s else 0.85 * track.idle_motion
            track.motion = 0.6 * track.motion + 0.4 * motion
            track.rest_motion = rest + (0.2 if motion < rest else 0.01) * (motion - rest)


def add_direction(
    rows: list[Row], candidates: list[Candidate], ears: Ears, compass: Compass, tick: int
) -> None:
    """After memory and mouths, which it reads."""
    if ears.direction is None or ears.lately is None or ears.at_times is None:
        return
    if not any(candidate.bearing for candidate in candidates) and any(c.track for c in candidates):
        return  # the faces' bearings are unknown, so a direction would favour nobody fairly
    in_view = compass.in_view()
    places = np.array([_whereabouts(candidate, in_view, tick) for candidate in candidates])
    unseen = np.array([candidate.track is None for candidate in candidates])
    columns: dict[str, Floats] = {}
    for name, evidence in (("now", ears.direction), ("lately", ears.lately)):
        columns[name] = log_ratio = np.log(0.01 + places @ softmax(evidence) * len(evidence)) / 3
        columns |= {f"{name}_behind": log_ratio - log_ratio.max(), f"{name}_unseen": log_ratio * unseen}
    before = np.zeros_like(ears.direction) if ears.before is None else ears.before
    likelihoods = np.exp(ears.direction), np.exp(before), 1 + ears.at_times
    for name, likelihood in zip(("heard", "heard_before", "at_times"), likelihoods, strict=True):
        columns[name] = np.log(0.05 + places @ likelihood) / 3
    # A peak that a face explains is no sign of a second voice at its mirror image.
    here = np.maximum(columns["now"], 0)
    columns["mirrored"] = unseen * here * (~unseen * here).max()
    for index, (row, candidate) in enumerate(zip(rows, candidates, strict=True)):
        row.update({name: float(column[index]) for name, column in columns.items()})
        row["heard_here"] = max(row["heard"], 0)
        row["heard_moving"] = max(row["heard"], row["heard_before"], 0) * max(row.get("motion", 0), 0) * 2
        row["inherited_here"] = row.get("inherited", 0) * row["lately"]
        row["now_in_turn"] = row["now"] * compass.turning
        if candidate.bearing:  # on the flank of a neighbour's peak rather than on one's own
            away_deg = np.abs(offsets_deg(candidate.bearing.azimuth_deg))
            row["flank"] = math.tanh(
                (ears.lately[away_deg <= 4].max() - ears.lately[away_deg <= 16].max()) / 2
            )


def add_voice(
    rows: list[Row], candidates: list[Candidate], memory: Memory, gallery: Catalogue, absent_margin: float
) -> None:
    """`absent_margin` is that of the gallery's best match, where that person is no candidate."""
    if (window := memory.latest) is None:
        return
    span = min(window.span_s, 1.0)
    for row, candidate in zip(rows, candidates, strict=True):
        person = candidate.person
        learned = 0.0 if candidate.new else person.voice_s / (person.voice_s + 0.5)
        accounts = (
            ("print", gallery.print_of(person.name), 1 - 0.5 * learned),
            ("room", person.voice, learned),
        )
        for name, voice, share in accounts:
            trust = 0.0 if voice is None else span * share
            likeness = 0.0 if voice is None else float(window.embedding @ voice)
            row.update(
                {
                    name: trust * 5 * (likeness - 0.25),
                    f"has_{name}": trust,
                    f"{name}_span": trust * (1 - span),
                }
            )
        row["absent"] = candidate.new * span * 5 * max(absent_margin + 0.15, 0)
        row["hard_room"] = (row["has_print"] + row["has_room"]) * 5 * (USUAL_LIKENESS - memory.likeness)
    best = max(0, *(row["print"] + row["room"] for row in rows))
    for row in rows:
        row["behind"] = math.tanh(row["print"] + row["room"] - best)


def own_direction(candidate: Candidate, lately: Floats, compass: Compass, tick: int) -> Floats:
    """The map tilted toward where a candidate should be, so that of two voices it peaks at theirs."""
    return lately + 0.5 * np.log(_whereabouts(candidate, compass.in_view(), tick))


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
