"""Where each face track was, about once a second. A rerun numbers its tracks afresh, but places stay."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from lookwho.core.geometry import Box
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.fusion import Event

EVERY_TICKS = 5
SAME_PLACE = 0.3  # the overlap of two boxes


class FacePlace(NamedTuple):
    t: float
    box: tuple[int, int, int, int]


class Sightings:
    def __init__(self, events: Iterable[Event]) -> None:
        self.tracks: defaultdict[int, list[FacePlace]] = defaultdict(list)
        self._boxes: defaultdict[float, dict[int, Box]] = defaultdict(dict)  # by time, by track
        for event in events:
            for face in event.faces:
                if round(event.t / TICK_S) % EVERY_TICKS == 0 or face.id not in self.tracks:
                    self.tracks[face.id].append(FacePlace(event.t, face.box))
                    self._boxes[event.t][face.id] = Box(*face.box)

    def track_at(self, place: FacePlace) -> int | None:
        overlaps = {face: box.overlap(Box(*place.box)) for face, box in self._boxes.get(place.t, {}).items()}
        best = max(overlaps, key=overlaps.__getitem__, default=None)
        return best if best is not None and overlaps[best] >= SAME_PLACE else None

    def together(self) -> set[frozenset[int]]:
        """The sets of tracks that were in one picture."""
        return set(map(frozenset, self._boxes.values()))
