"""What a person looks like at a moment, and where that falls in the frame."""

import functools
import math
from typing import NamedTuple

import cv2

from lookwho.core.geometry import Bearing, Box
from lookwho.core.messages.arrays import Image
from lookwho.core.messages.clock import FRAME_S
from lookwho.hardware.room.scenario import Scenario, SoundSource, Spot
from lookwho.hardware.room.talkers import FACE_SHARE, Phrase, read_portraits

FACE_M = (0.17, 0.22)  # width, height
DISSOLVE_S = 0.12  # from one clip to the next
REST_S = 2.3  # a listener's clip changes too, so that a change of clip does not give speech away

_rest_frames = functools.lru_cache(maxsize=48)(read_portraits)
_take_frames = functools.lru_cache(maxsize=12)(read_portraits)


class Placed(NamedTuple):
    person: int  # the index among the scenario's people
    face: Box

    @property
    def portrait(self) -> Box:
        return self.face.square(1 / FACE_SHARE)


def place_people(scenario: Scenario, time_s: float, pose: Bearing) -> list[Placed]:
    """Everyone in front of the camera, perhaps outside the frame, farthest first."""
    lens, placed = scenario.lens, []
    camera = pose if scenario.rig.camera.mount == "head" else Bearing()
    for index, person in enumerate(scenario.people):
        if person.talker.rests and person.present(time_s, time_s):
            spot = _swayed(person, time_s, phase=scenario.seed + 2.4 * index)
            if centre := lens.point(spot.bearing, camera):
                width, height = (side * lens.focal_px / spot.distance_m for side in FACE_M)
                placed.append(
                    Placed(index, Box(centre[0] - width / 2, centre[1] - height / 2, width, height))
                )
    return sorted(placed, key=lambda one: one.face.height)


def visible_faces(scenario: Scenario, time_s: float, pose: Bearing) -> dict[str, Box]:
    """By name, the faces whose centre is in the frame and not behind someone nearer."""
    placed = place_people(scenario, time_s, pose)
    return {
        scenario.people[index].name: face
        for rank, (index, face) in enumerate(placed)
        if all(0 <= at < end for at, end in zip(face.centre, scenario.frame_size, strict=True))
        and all(math.dist(face.centre, n.face.centre) > n.portrait.side / 2 for n in placed[rank + 1 :])
    }


def _swayed(person: SoundSource, time_s: float, phase: float) -> Spot:
    spot = person.spot(time_s)
    aside_m = person.sway_m * (
        0.7 * math.sin(0.9 * time_s + phase) + 0.3 * math.sin(2.3 * time_s + 2 * phase)
    )
    up_m = person.sway_m * 0.4 * math.sin(1.4 * time_s + 3 * phase)
    return Spot(
        spot.azimuth_deg + math.degrees(aside_m / spot.distance_m), spot.distance_m, spot.height_m + up_m
    )


def load_rests(scenario: Scenario) -> None:
    for person in scenario.people:
        for rest in person.talker.rests:
            _rest_frames(rest)


def portrait(person: SoundSource, time_s: float) -> Image:
    takes = person.takes_within(time_s - DISSOLVE_S, time_s + DISSOLVE_S)
    if not takes:
        return _resting(person, time_s)
    outside_s, take = min(
        ((max(take.start_s - time_s, time_s - take.end_s), take) for take in takes), key=lambda pair: pair[0]
    )
    first = max(math.floor((take.phrase.start_s - DISSOLVE_S) / FRAME_S), 0)
    frames = _take_frames(Phrase(take.phrase.path, first * FRAME_S, take.phrase.end_s + DISSOLVE_S))
    index = round((time_s - take.start_s + take.phrase.start_s) / FRAME_S) - first
    frame = frames[min(max(index, 0), len(frames) - 1)]
    rest_share = max(outside_s / DISSOLVE_S, 1 - person.lip_share)
    return frame if rest_share <= 0 else _mix(frame, _resting(person, time_s), rest_share)


def _resting(person: SoundSource, time_s: float) -> Image:
    """Silent stretches, played to and fro."""

    def frame(slot: int) -> Image:
        frames = _rest_frames(person.talker.rests[slot % len(person.talker.rests)])
        last = len(frames) - 1
        return frames[abs(round(time_s / FRAME_S) % max(2 * last, 1) - last)]

    slot, into_s = divmod(time_s + person.stays[0][0][1].azimuth_deg, REST_S)  # not everyone at once
    if into_s >= 2 * DISSOLVE_S:
        return frame(int(slot))
    return _mix(frame(int(slot) - 1), frame(int(slot)), into_s / (2 * DISSOLVE_S))


def _mix(old: Image, new: Image, share: float) -> Image:
    return cv2.addWeighted(old, 1 - share, new, share, 0)
