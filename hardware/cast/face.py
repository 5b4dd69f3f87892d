"""Draws a face from soft shapes. Lengths are in half face heights from the face's centre, with y downward."""

from typing import NamedTuple

import cv2
import numpy as np

from lookwho.core.messages.arrays import Floats, Image
from lookwho.hardware.room.talkers import FACE_SHARE, PORTRAIT_PX

UNIT_PX = PORTRAIT_PX * FACE_SHARE / 2
X, Y = np.meshgrid(*[(np.arange(PORTRAIT_PX, dtype=np.float32) + 0.5 - PORTRAIT_PX / 2) / UNIT_PX] * 2)
SIDE = np.abs(X)  # shapes placed by this come in mirrored pairs

Colour = tuple[float, float, float]  # blue, green, red


class Looks(NamedTuple):
    skin: Colour
    hair: Colour
    iris: Colour
    lips: Colour
    shirt: Colour
    wall: Colour
    width: float
    jaw: float  # 2 is oval, 3 square
    hairline: float
    hair_length: float
    eye: tuple[float, float, float, float]  # x, half width, half height, slant
    brow: tuple[float, float, float, float]  # height above the eye, thickness, arch, slant
    nose: tuple[float, float]  # y of the tip, half width
    mouth: tuple[float, float, float]  # y, half width, thickness of a lip
    smile: float
    lashes: float  # how heavily the eyes are lined
    beard: float
    lines: float  # of age
    contours: tuple[float, ...]  # how many percent lighter the skin is at each of `CONTOURS`


class Expression(NamedTuple):
    opening: float = 0.0
    spread: float = 0.0
    blink: float = 0.0
    roll_deg: float = 0.0
    nod: float = 0.0


EYE_Y = -0.2
CONTOURS = {  # x, y, half width, half height
    "forehead": (0, -0.65, 0.3, 0.18),
    "temple": (0.6, -0.45, 0.15, 0.22),
    "frown": (0, -0.38, 0.1, 0.12),
    "lid": (0.36, -0.31, 0.17, 0.07),
    "inner eye": (0.15, -0.2, 0.07, 0.12),
    "under eye": (0.33, -0.05, 0.16, 0.06),
    "cheekbone": (0.5, 0.08, 0.16, 0.1),
    "side of nose": (0.14, 0.05, 0.07, 0.14),
    "tip of nose": (0, 0.14, 0.09, 0.1),
    "cheek": (0.5, 0.38, 0.13, 0.18),
    "fold": (0.28, 0.33, 0.08, 0.12),
    "upper lip": (0, 0.4, 0.2, 0.07),
    "jowl": (0.33, 0.7, 0.13, 0.14),
    "chin": (0, 0.82, 0.17, 0.1),
}


class DrawnFace:
    def __init__(self, looks: Looks) -> None:
        self.looks = looks
        self._still = _head(looks)

    def draw(self, expression: Expression) -> Image:
        looks = self.looks
        below_lips = _inside(looks.mouth[0] - Y, 0.2) * _blob(0, 0.9, 0.6, 0.5)
        source_y = (Y - 0.13 * expression.opening * below_lips) * UNIT_PX + PORTRAIT_PX / 2 - 0.5
        canvas = cv2.remap(self._still, X * UNIT_PX + PORTRAIT_PX / 2 - 0.5, source_y, cv2.INTER_LINEAR)
        _eyes(canvas, looks, expression.blink)
        _mouth(canvas, looks, expression)
        move = cv2.getRotationMatrix2D((PORTRAIT_PX / 2, PORTRAIT_PX * 0.8), expression.roll_deg, 1)
        move[1, 2] += expression.nod * UNIT_PX
        moved = cv2.warpAffine(canvas, move, X.shape, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(np.clip(moved, 0, 255), np.uint8)


def _head(looks: Looks) -> Image:
    rng = np.random.default_rng(0)
    canvas = np.asarray(np.multiply.outer(1 - 0.06 * Y, looks.wall), np.float32)
    strands = cv2.GaussianBlur(rng.normal(0, 1, X.shape), (0, 0), 0.7, sigmaY=7)
    hair = np.multiply.outer(1 + strands + 0.4 * _blob(-0.3, -1.1, 0.5, 0.2), looks.hair)
    fall = np.where(Y < -0.45, (Y + 0.45) / 0.95, (Y + 0.45) / (looks.hair_length + 0.45))
    _paint(
        canvas, hair, _inside(np.hypot(X / (looks.width + 0.12 + 0.1 * looks.hair_length), fall) - 1, 0.04)
    )
    _paint(canvas, looks.shirt, _oval(0, 2.2, 1.7, 0.95))
    neck = np.multiply.outer(0.85 - 0.35 * _blob(0, 0.95, 0.6, 0.25), looks.skin)
    _paint(canvas, neck, _oval(0, 0.9, 0.6 * looks.width, 0.7))
    _paint(canvas, np.multiply(looks.skin, 0.8), _oval(looks.width, -0.02, 0.09, 0.21))
    power = np.where(Y > -0.15, looks.jaw, 2.4)
    radius = ((SIDE / looks.width) ** power + (np.abs(Y + 0.15) / 1.15) ** power) ** (1 / power)
    skin = np.multiply.outer(_shading(looks, radius), looks.skin)
    skin[..., :2] *= 1 - 0.1 * _blob(0.42, 0.18, 0.2, 0.18)[..., None]
    bare = _inside(radius - 1, 0.03) * _inside(
        looks.hairline + 0.75 * X**4 + 0.25 * X**2 + 0.08 * X - Y, 0.06
    )
    _paint(canvas, skin, bare)
    chin = _inside(looks.nose[0] + 0.13 - 0.6 * np.maximum(SIDE - 0.3, 0) - Y, 0.12)
    _paint(canvas, hair, looks.beard * bare * chin * (1 - 0.7 * _blob(0, looks.mouth[0] + 0.1, 0.25, 0.12)))
    _paint(
        canvas, np.multiply(looks.skin, 0.25), _oval(0.55 * looks.nose[1], looks.nose[0] + 0.04, 0.045, 0.022)
    )
    above, thickness, arch, slant = looks.brow
    along = (SIDE - looks.eye[0] - 0.02) / 0.21
    off = np.abs(Y - EYE_Y + above - arch * along**2 + slant * along) / (
        thickness * (1 - 0.3 * along.clip(-1, 1))
    )
    _paint(canvas, np.multiply(looks.hair, 0.6), 0.9 * _inside(off**2 + along**4 - 1, 1.2))
    return canvas


def _shading(looks: Looks, radius: Floats) -> Floats:
    """A relief of the face, lit from above, and darker in its hollows."""
    (nose_y, nose_width), eye_x = looks.nose, looks.eye[0]
    sockets = _blob(eye_x - 0.03, EYE_Y - 0.02, 0.2, 0.13)
    relief = (
        0.6 * np.sqrt(np.maximum(1.08 - radius**2, 0.02))
        - 0.06 * sockets
        + 0.10 * _blob(0, nose_y - 0.22, 0.55 * nose_width, 0.26)
        + 0.10 * _blob(0, nose_y - 0.04, 0.65 * nose_width, 0.09)
        + 0.05 * _blob(0.8 * nose_width, nose_y, 0.055, 0.06)
        + 0.04 * _blob(0.42, 0.12, 0.2, 0.2)
        + 0.05 * _blob(0, looks.mouth[0], 0.3, 0.13)
        + 0.05 * _blob(0, 0.85, 0.2, 0.1)
    )
    down, right = np.gradient(relief * UNIT_PX)
    lit = np.maximum(0.9 + 0.4 * down + 0.15 * right, 0) / np.sqrt(1 + down**2 + right**2)
    folds = np.exp(-(((SIDE - nose_width - 0.06 - 0.5 * (Y - nose_y)) / 0.03) ** 2)) * _blob(
        0.3, 0.42, 1, 0.2
    )
    creases = folds + _blob(eye_x, EYE_Y + 0.15, 0.15, 0.025)
    tone = 1 + sum(by / 100 * _blob(*at) for by, at in zip(looks.contours, CONTOURS.values(), strict=True))
    return np.asarray(tone * (0.42 + 0.65 * lit) * (1 - 0.25 * sockets) * (1 - 0.3 * looks.lines * creases))


def _eyes(canvas: Image, looks: Looks, blink: float) -> None:
    x, width, height, slant = looks.eye
    along = (SIDE - x) / width
    bulge = height * (1 - along**2)
    level = Y - EYE_Y + slant * along
    upper, lower = -bulge * (1.1 - 1.8 * blink), 0.75 * bulge
    white = _inside(upper - level) * _inside(level - lower) * (1 - blink)
    _paint(canvas, (190, 195, 205), white)
    _paint(canvas, looks.iris, white * _oval(x, EYE_Y - 0.01, 0.066, 0.066))
    _paint(canvas, (12, 10, 10), white * _oval(x, EYE_Y - 0.01, 0.033, 0.033))
    _paint(canvas, (255, 255, 255), 0.8 * white * _oval(x + 0.02, EYE_Y - 0.03, 0.012, 0.012))
    within = _inside(np.abs(along) - 1.08, 0.2)
    _paint(canvas, (18, 18, 24), within * _inside(np.abs(level - upper) - looks.lashes))
    _paint(canvas, (18, 18, 24), 0.3 * within * _inside(np.abs(level - lower) - 0.006))
    _paint(canvas, (18, 18, 24), 0.25 * within * _inside(np.abs(level + 1.1 * bulge + 0.045) - 0.008))


def _mouth(canvas: Image, looks: Looks, expression: Expression) -> None:
    y, width, thickness = looks.mouth
    along = X / (width * (1 + 0.17 * expression.spread))
    bulge = np.maximum(1 - along**2, 0)
    level = Y - y + looks.smile * np.minimum(along**2, 1.5)
    upper, lower = -0.04 * expression.opening * bulge**0.6, 0.16 * expression.opening * bulge**0.6
    within = _inside(np.abs(along) - 1, 0.1)
    bow = 1 - 0.3 * np.exp(-((along / 0.15) ** 2))
    top, bottom = upper - 0.8 * thickness * bulge * bow, lower + 1.2 * thickness * bulge**0.7
    _paint(canvas, (0, 0, 0), 0.25 * bulge * _inside(np.abs(level - bottom - 0.02) - 0.02, 0.06))
    _paint(canvas, np.multiply(looks.lips, 0.75), within * _inside(top - level) * _inside(level - lower))
    _paint(canvas, looks.lips, within * _inside(lower - level) * _inside(level - bottom))
    gap = within * _inside(upper - 0.008 - level) * _inside(level - lower - 0.008)
    _paint(canvas, (22, 18, 45), gap)
    teeth = _inside(np.abs(level - upper - 0.025) - 0.02) * _inside(np.abs(along) - 0.65, 0.3)
    _paint(canvas, (205, 215, 222), gap * teeth * min(3 * expression.opening, 1))


def _inside(distance: Floats, softness: float = 0.022) -> Floats:
    """1 where the distance is negative, 0 where positive, with a soft edge."""
    return np.clip(0.5 - distance / softness, 0, 1)


def _oval(x: float, y: float, half_width: float, half_height: float) -> Floats:
    return _inside(
        (np.hypot((SIDE - x) / half_width, (Y - y) / half_height) - 1) * min(half_width, half_height)
    )


def _blob(x: float, y: float, half_width: float, half_height: float) -> Floats:
    return np.exp(-(((SIDE - x) / half_width) ** 2) - ((Y - y) / half_height) ** 2)


def _paint(canvas: Image, colour: Colour | Floats, opacity: Floats) -> None:
    where = opacity > 0.002
    canvas[where] += (np.broadcast_to(colour, canvas.shape)[where] - canvas[where]) * opacity[where][:, None]
