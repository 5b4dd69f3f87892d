"""When a followed face is worth another embedding, and whether it is still the same person."""

from collections.abc import Callable

import numpy as np

from lookwho.core.messages.arrays import Floats
from lookwho.core.parts import FaceEmbedder
from lookwho.core.sight.follower import Sighting
from lookwho.core.sight.picture import Picture

CROP_PX = 224
FIRST_GAPS_TICKS = (2, 4, 8)
LATER_GAP_TICKS = 50
MIN_GAP_TICKS = 3  # however often fusion asks, or the view improves
BETTER_QUALITY = 0.25
FAIR_QUALITY = 0.4

# True when two sets of embeddings are clearly of one person.
Match = Callable[[Floats, Floats], bool]


class Identity:
    """Of one track."""

    def __init__(self, embedder: FaceEmbedder, match: Match | None, face: int) -> None:
        self.ended = False  # the face is now another's, to which the camera will give a new id
        self._embedder = embedder
        self._match = match
        self._stagger = face % 5  # faces that came together do not all embed in one tick
        self._gaps = list(FIRST_GAPS_TICKS)
        self._last_tick = self._due_tick = 0
        self._best: Floats | None = None
        self._best_quality = 0.0

    def wants(self, tick: int, quality: float, *, asked: bool, doubted: bool) -> bool:
        if self._best is None or tick >= self._due_tick:
            return True
        better = quality > self._best_quality + BETTER_QUALITY
        return (asked or doubted or better) and tick - self._last_tick >= MIN_GAP_TICKS

    def embed(self, tick: int, picture: Picture, seen: Sighting, *, after_cut: bool) -> Floats | None:
        """The face's embedding, if the embedder can make one and the track has not ended."""
        crop = picture.cut(seen.box.square(2), (CROP_PX, CROP_PX), colour=True)
        rows = self._embedder([crop])
        if not len(rows):
            self.ended = after_cut
            return None
        if self._best is not None and not self._is_same(rows, self._best, seen.quality, after_cut):
            self.ended = True
            return None
        if seen.quality >= self._best_quality - 0.1:
            self._best, self._best_quality = rows, max(seen.quality, self._best_quality)
        self._last_tick = tick
        self._due_tick = tick + (self._gaps.pop(0) if self._gaps else LATER_GAP_TICKS) + self._stagger
        return np.asarray(rows[0])

    def _is_same(self, rows: Floats, best: Floats, quality: float, after_cut: bool) -> bool:
        if after_cut:
            return self._match is not None and self._match(rows, best)
        # One person's profile and full face can be as unlike as strangers.
        return min(quality, self._best_quality) < FAIR_QUALITY or not self._embedder.differ(rows, best)
