"""The state machine of section 4: detect a face, then track it by mean shift on its colours."""

import cv2
import numpy as np

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.sight.follower import GOOD_FACE_PX, Sighting
from lookwho.core.sight.picture import Picture
from lookwho.papers.marchegiani.appearance import colour_histogram
from lookwho.papers.marchegiani.cascades import USUAL_PLACES, VIEWS, face_near, features

DETECTIONS_TO_TRACK = 3
MISSES_TO_DETECT = 8  # ticks of tracking in which neither the eyes nor the face were found
REFRESH_TICKS = 4  # mean shift knows no scale, and light changes: the face cascade corrects both
FEATURELESS_PX = 48  # the cascades cannot find the eyes of a smaller face
MIN_SKIN = 0.5  # the share of the face's colours that must remain for it to be there
TURNED_QUALITY = 0.05  # eigenfaces know nothing of profiles

AREA_FACES = 2.0
GREY_PX, COLOUR_PX = 160, 64
_MIDDLE = Box(GREY_PX / 4, GREY_PX / 4, GREY_PX / 2, GREY_PX / 2)
_WINDOW = (21, 19, 22, 26)  # the skin of a face in the middle of the colour picture
_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1)


class MeanShiftFollower:
    def __init__(self) -> None:
        self._detections = self._misses = self._age = 0
        self._histogram: Floats = np.zeros(0, np.float32)
        # Neck and hair draw mean shift off the face's centre, by much the same amount in each frame.
        self._offset: Floats = np.zeros(2)
        self._skin = 0.0

    @property
    def tracking(self) -> bool:
        return self._detections >= DETECTIONS_TO_TRACK

    def __call__(self, picture: Picture, guess: Box, *, held: bool) -> Sighting | None:
        if not held or self._misses >= MISSES_TO_DETECT:
            self._detections = self._misses = 0
        return self._track(picture, guess) if self.tracking else self._detect(picture, guess, held)

    def _detect(self, picture: Picture, guess: Box, held: bool) -> Sighting | None:
        box, frontal = _face(picture, guess)
        if box is None:
            return None
        found = ~np.isnan(_features(picture, box)[:, 0])
        if found.any() or box.side < FEATURELESS_PX:
            self._detections += 1
        elif not held:
            return None
        self._learn(picture, box)
        return _sighting(box, int(found[:2].sum())) if frontal else Sighting(box, TURNED_QUALITY)

    def _track(self, picture: Picture, guess: Box) -> Sighting | None:
        shift, skin = self._mean_shift(_hsv(picture, guess))
        box = _moved(guess, (shift - self._offset) * guess.side)
        places = _features(picture, box)
        eyes = int((~np.isnan(places[:2, 0])).sum())
        self._age += 1
        face, frontal = _face(picture, guess) if eyes < 2 or self._age % REFRESH_TICKS == 0 else (None, False)
        self._misses = 0 if face or eyes == 2 else self._misses + 1
        if face:
            self._learn(picture, face)
            return _sighting(face, eyes) if frontal else Sighting(face, TURNED_QUALITY)
        if eyes == 2:
            return _sighting(_moved(box, (places - USUAL_PLACES)[:2].mean(axis=0) * box.side), eyes)
        return Sighting(box, TURNED_QUALITY) if skin >= MIN_SKIN * self._skin else None

    def _learn(self, picture: Picture, box: Box) -> None:
        hsv, (x, y, width, height) = _hsv(picture, box), _WINDOW
        histogram = colour_histogram(hsv[y : y + height, x : x + width])
        self._histogram = histogram * (255 / histogram.max())
        self._offset, self._skin = self._mean_shift(hsv)

    def _mean_shift(self, hsv: Image) -> tuple[Floats, float]:
        """How far the window goes, in faces, and the mean back-projection where it ends."""
        likeness = cv2.calcBackProject([hsv], [0, 1], self._histogram, [0, 180, 0, 256], 1)
        x, y, width, height = cv2.meanShift(likeness, _WINDOW, _STEPS)[1]
        shift = np.subtract((x, y), _WINDOW[:2]) * AREA_FACES / COLOUR_PX
        return shift, float(likeness[y : y + height, x : x + width].mean())


def _face(picture: Picture, guess: Box) -> tuple[Box | None, bool]:
    """The face near the guess, and whether it is seen from the front."""
    area = guess.square(AREA_FACES)
    image = picture.cut(area, (GREY_PX, GREY_PX), colour=False)
    for view in VIEWS:
        if box := face_near(image, _MIDDLE, view):
            return box.scaled(area.side / GREY_PX).shifted(area.x, area.y), view == "front"
    return None, False


def _features(picture: Picture, box: Box) -> Floats:
    """In shares of the box."""
    image = picture.cut(box.square(1), (GREY_PX, GREY_PX), colour=False)
    return features(image, Box(0, 0, GREY_PX, GREY_PX)) / GREY_PX


def _hsv(picture: Picture, box: Box) -> Image:
    image = picture.cut(box.square(AREA_FACES), (COLOUR_PX, COLOUR_PX), colour=True)
    return cv2.cvtColor(image, cv2.COLOR_BGR2HSV)


def _moved(box: Box, shift: Floats) -> Box:
    return box.shifted(*shift.tolist())


def _sighting(box: Box, eyes: int) -> Sighting:
    return Sighting(box, min(box.side / GOOD_FACE_PX, 1) * (2 + eyes) / 4)
