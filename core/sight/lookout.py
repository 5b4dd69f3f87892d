"""Watches a thumbnail of the picture for cuts, and for reasons to search it for faces."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from lookwho.configs.sight import Sight
from lookwho.core.arrays import Image
from lookwho.core.clock import LAG_TICKS, TICK_S
from lookwho.core.geometry import Box
from lookwho.core.messages.sight import Glance
from lookwho.core.picture import Picture
from lookwho.core.sight.crops import inside

THUMBNAIL_PX = 80
CHANGED_CONTRAST = 0.3  # a cell has changed when it differs by this share of the picture's contrast
MIN_CHANGED_LEVELS = 5
NEWS_CELLS = 3
CUT_SHARE = 0.3
CUT_SUDDENNESS = 0.7  # the share of a block's change that a cut makes in one frame
CLOSE_EVERY = 3  # one in so many routine searches is at twice the size, for small faces


class Lookout:
    def __init__(self, settings: Sight) -> None:
        self._search_px = settings.search_px
        self._routine_ticks = max(1, round(settings.search_every_s / TICK_S))
        self._latest: Image | None = None
        self._searched: Image | None = None
        self._searched_tick = self._close_tick = 0
        self._had_news = False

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
        waited = tick - self._searched_tick
        if cut or self._searched is None:
            self._close_tick, close = tick + 1, False
        elif (news := self._has_news(picture, held)) or lost:
            # While things keep moving, one answer is awaited before the next search.
            if self._had_news and waited < LAG_TICKS and tick < self._close_tick:
                return Glance(tick)
            self._had_news, close = news, tick >= self._close_tick
        elif waited >= self._routine_ticks or tick >= self._close_tick:
            self._had_news, close = False, tick >= self._close_tick
        else:
            return Glance(tick)
        if close:
            self._close_tick = tick + CLOSE_EVERY * self._routine_ticks
        self._searched, self._searched_tick = self._latest, tick
        image, scale = _reduced(picture, self._search_px * (2 if close else 1), colour=True)
        return Glance(tick, image, scale)

    def _has_news(self, picture: Picture, held: Sequence[Box]) -> bool:
        assert self._searched is not None and self._latest is not None
        changed = _changed(self._searched, self._latest)
        for face in held:
            x, y, width, height = inside(face.square(1.6), Box(0, 0, *picture.size), changed)
            changed[
                max(int(y), 0) : max(int(y + height) + 1, 0), max(int(x), 0) : max(int(x + width) + 1, 0)
            ] = 0
        return int(changed.sum()) >= NEWS_CELLS


def _reduced(picture: Picture, side_px: int, *, colour: bool) -> tuple[Image, float]:
    scale = max(1.0, max(picture.size) / side_px)
    width, height = (max(1, round(side / scale)) for side in picture.size)
    return picture.cut(Box(0, 0, width * scale, height * scale), (width, height), colour=colour), scale


def _thumbnail(picture: Picture) -> Image:
    return _reduced(picture, THUMBNAIL_PX, colour=False)[0]


def _changed(before: Image, after: Image) -> Image:
    contrast = max(cv2.meanStdDev(image)[1].item() for image in (before, after))
    return np.greater(cv2.absdiff(before, after), max(CHANGED_CONTRAST * contrast, MIN_CHANGED_LEVELS))
