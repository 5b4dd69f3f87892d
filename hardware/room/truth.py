"""A scenario's ground truth, given where the head pointed."""

import math
from collections.abc import Sequence
from typing import Any

from lookwho.core.geometry import Box
from lookwho.core.messages.clock import LOOKAHEAD_S, TICK_S, tick_end_s
from lookwho.core.messages.inputs import Poses
from lookwho.core.timeline.turns import Turn
from lookwho.hardware.room.portraits import visible_faces
from lookwho.hardware.room.scenario import Scenario, SoundSource

Json = dict[str, Any]


def ground_truth(scenario: Scenario, poses: Sequence[Poses]) -> Json:
    """`poses` holds every block from 0 on. The fields are described in docs/simulation.md."""
    # A tick's middle is half a frame before its block begins, so the block's first pose stands for it.
    moments = [(block.tick, (block.tick - 1) * TICK_S + LOOKAHEAD_S, block.poses[0]) for block in poses[1:]]
    seen = [visible_faces(scenario, time_s, pose) for _, time_s, pose in moments]
    ticks = [
        {
            "t": tick_end_s(tick),
            "pose": [round(angle, 2) for angle in pose],
            "people": [
                _state(person, (tick - 0.5) * TICK_S, faces.get(person.name))
                for person in scenario.people
                if person.present(time_s, time_s)
            ],
        }
        for (tick, time_s, pose), faces in zip(moments, seen, strict=True)
    ]
    return {
        "seconds": scenario.seconds,
        "channels": len(scenario.microphones_m),
        "strangers": [person.name for person in scenario.people if not person.known],
        "faces": [piece for person in scenario.people for piece in _face_pieces(person.name, seen)],
        "turns": _spans(scenario.people, seen, audible=True),
        "mouthing": _spans(scenario.people, seen, audible=False),
        "noises": _spans(scenario.noises, seen, audible=True),
        "room": {"rt60_s": scenario.walls.rt60_s, "snr_db": scenario.snr_db, "light": scenario.light},
        "ticks": ticks,
    }


def true_turns(scenario: Scenario) -> list[Turn]:
    turns = [
        Turn(person.name, person.known, round(take.start_s, 2), round(take.end_s, 2), 1.0)
        for person in scenario.people
        for take in person.takes
        if take.audible and take.start_s < scenario.seconds
    ]
    return sorted(turns, key=lambda turn: turn.start_s)


def _state(person: SoundSource, time_s: float, face: Box | None) -> Json:
    spot = person.spot(time_s)
    return {
        "person": person.name,
        "speaking": person.speaking(time_s),
        "azimuth_deg": round(spot.bearing.azimuth_deg, 2),
        "elevation_deg": round(spot.bearing.elevation_deg, 2),
        "distance_m": round(spot.distance_m, 2),
        "box": face and [round(value, 1) for value in face],
    }


def _face_pieces(name: str, seen: list[dict[str, Box]]) -> list[Json]:
    """A new piece starts whenever the face has moved by a quarter of its height."""
    pieces: list[Json] = []
    for index, faces in enumerate(seen):
        if face := faces.get(name):
            start_s = tick_end_s(index)
            unbroken = pieces and pieces[-1]["end"] == start_s
            if not unbroken or math.dist(pieces[-1]["centre"], face.centre) > face.height / 4:
                centre = [round(at) for at in face.centre]
                pieces.append(
                    {"person": name, "start": start_s, "centre": centre, "height": round(face.height)}
                )
            pieces[-1]["end"] = tick_end_s(index + 1)
    return pieces


def _spans(sources: Sequence[SoundSource], seen: list[dict[str, Box]], *, audible: bool) -> list[Json]:
    spans: list[Json] = []
    for source in sources:
        for take in source.takes:
            middle_s = (take.start_s + take.end_s) / 2
            if take.audible == audible and take.start_s < len(seen) * TICK_S:
                spans.append(
                    {
                        "person": source.name,
                        "start": round(take.start_s, 2),
                        "end": round(take.end_s, 2),
                        "azimuth_deg": round(source.spot(middle_s).bearing.azimuth_deg, 1),
                        "visible": source.name in seen[min(int(middle_s / TICK_S), len(seen) - 1)],
                    }
                )
    return sorted(spans, key=lambda span: span["start"])
