"""Scores for face boxes that someone else drew, from the faces in a run's events."""

from collections.abc import Iterable, Sequence

from lookwho.core.formats.ava import AvaFace
from lookwho.core.geometry import Box
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.fusion import Event

SAME_FACE_OVERLAP = 0.2  # annotators draw whole heads where detectors draw faces


def scores_at(boxes: Sequence[AvaFace], events: Iterable[Event], size: tuple[int, int]) -> list[float | None]:
    """For each box, `speaking` of the face that was tracked there; None if there was none.

    A box lies between the middles of two ticks, and its score is interpolated between theirs.
    """
    wanted: dict[int, list[tuple[int, float]]] = {}
    for index, box in enumerate(boxes):
        tick, share = divmod(box.time_s / TICK_S + 0.5, 1)
        wanted.setdefault(int(tick), []).append((index, 1 - share + 1e-9))
        wanted.setdefault(int(tick) + 1, []).append((index, share + 1e-9))
    sums, weights = [0.0] * len(boxes), [0.0] * len(boxes)
    for event in events:
        for index, weight in wanted.get(round(event.t / TICK_S), ()):
            drawn = boxes[index].box(size)
            overlaps = [(drawn.overlap(Box(*face.box)), face.speaking) for face in event.faces]
            overlap, speaking = max(overlaps, default=(0, 0))
            if overlap >= SAME_FACE_OVERLAP:
                sums[index] += weight * speaking
                weights[index] += weight
    return [round(total / weight, 6) if weight else None for total, weight in zip(sums, weights, strict=True)]
