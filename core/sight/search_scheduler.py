"""Watches a thumbnail of the picture for cuts, and for reasons to search it for faces."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from lookwho.configs.sight import Sight
from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Image
from lookwho.core.messages.clock import LAG_TICKS, TICK_S
from lookwho.core.messages.sight import Glance
from lookwho.core.sight.crops import inside
from lookwho.core.sight.picture import Picture

THUMBNAIL_PX = 80
CHANGED_CONTRAST = 0.3  # a cell has changed when it differs by this share of the picture's contrast
MIN_CHANGED_LEVELS = 5
CHANGED_CELLS = 3
UPHEAVAL_SHARE = 0.25  # as when the head turns
RESTLESS_TICKS = 6  # between searches while the same places keep changing, as hands do
CUT_SHARE = 0.3
CUT_SUDDENNESS = 0.7  # the share of a block's change that a cut makes in one frame
CLOSE_EVERY = 3  # one in so many routine searches is at twice the size, for small faces


class SearchScheduler:
    def __init__(self, settings: Sight) -> None:
        self._search_px = settings.search_px
        self._routine_ticks = max(1, round(settings.search_every_s / TICK_S))
        self._latest: Image | None = None
        self._searched: Image | None = None
        self._searched_tick = self._close_tick = 0
        self._restless: Image = np.zeros((1, 1), bool)  # around what had changed at the last search

    def sees_cut(self, pictures: Sequence[Picture], *, turning: bool) -> bool:
        """Called once for each block, before `glance`."""
        before, self._latest = self._latest, _thumbnail(pictures[-1])
        if before is None or turning or (share := _changed(before, self._latest).mean()) < CUT_SHARE:
            return False
        frames = [before, *map(_thumbnail, pictures[:-1]), self._latest]
        steps = sorted(_changed(a, b).mean() for a, b in itertools.pairwise(frames))
        return bool(steps[-1] > CUT_SUDDENNESS * share and steps[-1] > 2 * steps[-2])

    def glance(self, tick: int, picture: Picture, held: Sequence[Box], *, cut: bool, lost: bool) -> Glance:
        """`held` are the faces being followed, and `lost` says that one has just gone missing."""
        changed = self._changes(picture, held)
        if cut or self._searched is None:
            self._close_tick = tick + 1
        elif tick < self._close_tick and tick - self._searched_tick < self._wait_ticks(changed, lost):
            return Glance(tick)
        close = tick >= self._close_tick
        if close:
            self._close_tick = tick + CLOSE_EVERY * self._routine_ticks
        self._searched, self._searched_tick = self._latest, tick
        self._restless = cv2.dilate(changed.astype(np.uint8), np.ones((7, 7), np.uint8)) > 0
        image, scale = _reduced(picture, self._search_px * (2 if close else 1), colour=True)
        return Glance(tick, image, scale)

    def _wait_ticks(self, changed: Image, lost: bool) -> int:
        """How long after the last search the next is due."""
        if lost or changed.mean() > UPHEAVAL_SHARE or (changed & ~self._restless).sum() >= CHANGED_CELLS:
            return LAG_TICKS if self._restless.any() else 0  # while things move, an answer is awaited first
        return (
            min(RESTLESS_TICKS, self._routine_ticks)
            if changed.sum() >= CHANGED_CELLS
            else self._routine_ticks
        )

    def _changes(self, picture: Picture, held: Sequence[Box]) -> Image:
        """The cells that differ from the last search, away from the faces."""
        assert self._latest is not None
        changed = _changed(self._latest if self._searched is None else self._searched, self._latest)
        for face in held:
            x, y, width, height = inside(face.square(1.6), Box(0, 0, *picture.size), changed)
            left, top, right, bottom = (max(int(at), 0) for at in (x, y, x + width + 1, y + height + 1))
            changed[top:bottom, left:right] = False
        return changed


def _reduced(picture: Picture, side_px: int, *, colour: bool) -> tuple[Image, float]:
    scale = max(1.0, max(picture.size) / side_px)
    width, height = (max(1, round(side / scale)) for side in picture.size)
    return picture.cut(Box(0, 0, width * scale, height * scale), (width, height), colour=colour), scale


def _thumbnail(picture: Picture) -> Image:
    return _reduced(picture, THUMBNAIL_PX, colour=False)[0]


def _changed(before: Image, after: Image) -> Image:
    contrast = max(cv2.meanStdDev(image)[1].item() for image in (before, after))
    return np.greater(cv2.absdiff(before, after), max(CHANGED_CONTRAST * contrast, MIN_CHANGED_LEVELS))
