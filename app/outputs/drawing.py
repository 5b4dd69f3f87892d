"""Draws an event on a picture: boxes, names, who is speaking and from where."""

import functools
import math
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from lookwho.core.messages.arrays import Image
from lookwho.core.messages.fusion import Event, Speaker

Colour = tuple[int, int, int]  # BGR

LIT: Colour = (90, 230, 60)
QUIET: Colour = (200, 200, 200)
DARK: Colour = (32, 32, 32)
LONGEST_LABEL = 32


def draw(pixels: Image, event: Event, scale: float = 1.0) -> None:
    """In place, on BGR pixels that are `scale` times the size of the event's frame."""
    em = max(round(min(pixels.shape[:2]) / 32), 12)
    lit = {speaker.face: speaker for speaker in event.speakers}
    for face in sorted(event.faces, key=lambda face: face.id in lit):
        x, y, width, height = (round(value * scale) for value in face.box)
        speaker = lit.get(face.id)
        colour, thickness = (LIT, max(em // 5, 2)) if speaker else (QUIET, max(em // 16, 1))
        cv2.rectangle(pixels, (x, y), (x + width, y + height), colour, thickness)
        if person := speaker.person if speaker else face.person:
            label = _label(_shortened(person), em, lit=speaker is not None)
            above = y - len(label) - thickness
            _paste(pixels, label, x - thickness // 2, above if above >= 0 else y + height + thickness)
    _draw_unseen(pixels, [speaker for speaker in event.speakers if speaker.face is None], em)
    _draw_directions(pixels, [s.azimuth_deg for s in event.speakers if s.azimuth_deg is not None], em)


def _draw_unseen(pixels: Image, speakers: list[Speaker], em: int) -> None:
    """On the side that they speak from, at the upper edge, which a player's controls leave free."""
    for row, speaker in enumerate(speakers):
        azimuth_deg, where = speaker.azimuth_deg or 0, "out of view"
        if speaker.azimuth_deg is not None:
            where += f", {abs(azimuth_deg):.0f}° {'left' if azimuth_deg > 0 else 'right'}"
        label = _label(f"{_shortened(speaker.person)} ({where})", em, lit=True)
        x = pixels.shape[1] - label.shape[1] - 4 * em if azimuth_deg < 0 else em  # beside the dial
        _paste(pixels, label, x, em // 2 + row * 2 * em)


def _draw_directions(pixels: Image, azimuths_deg: list[float], em: int) -> None:
    """A dial seen from above, with the robot's front at the top."""
    if not azimuths_deg:
        return
    radius = round(1.6 * em)
    x, y = pixels.shape[1] - radius - em // 2, radius + em // 2
    cv2.circle(pixels, (x, y), radius, DARK, cv2.FILLED, cv2.LINE_AA)
    cv2.circle(pixels, (x, y), radius, QUIET, 1, cv2.LINE_AA)
    cv2.line(pixels, (x, y - radius), (x, y - radius + em // 3), QUIET, 2)
    for angle in map(math.radians, azimuths_deg):
        tip = round(x - 0.9 * radius * math.sin(angle)), round(y - 0.9 * radius * math.cos(angle))
        cv2.arrowedLine(pixels, (x, y), tip, LIT, max(em // 8, 2), cv2.LINE_AA, tipLength=0.3)


def _shortened(name: str) -> str:
    return name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 3] + "..."


def _paste(pixels: Image, label: Image, x: int, y: int) -> None:
    """Moved as far as it takes to stay in the picture."""
    label = label[: pixels.shape[0], : pixels.shape[1]]
    x, y = min(max(x, 0), pixels.shape[1] - label.shape[1]), min(max(y, 0), len(pixels) - len(label))
    pixels[y : y + len(label), x : x + label.shape[1]] = label


@functools.lru_cache(maxsize=512)
def _label(text: str, em: int, *, lit: bool) -> Image:
    font = ImageFont.truetype(_font_for(frozenset(letter for letter in text if letter > "ɏ")), em)
    margin = em // 4
    label = Pillow.new(
        "RGB", (round(font.getlength(text)) + 2 * margin, em + 2 * margin), LIT if lit else DARK
    )
    ImageDraw.Draw(label).text((margin, label.height / 2), text, DARK if lit else QUIET, font, anchor="lm")
    return np.asarray(label)


@functools.lru_cache(maxsize=64)
def _font_for(letters: frozenset[str]) -> str:
    """Matplotlib's own font, or the installed one that has most of these letters beyond Latin."""
    package = find_spec("matplotlib")  # found without the cost of importing it
    assert package and package.origin
    default = str(Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")
    if not letters:
        return default
    from matplotlib import font_manager

    def coverage(path: str) -> int:
        font = font_manager.get_font(path)
        return sum(bool(font.get_char_index(ord(letter))) for letter in letters)

    if coverage(default) == len(letters):
        return default
    entries = font_manager.fontManager.ttflist
    plain = {entry.fname for entry in entries if entry.style == "normal" and "Last Resort" not in entry.name}
    return max([default, *sorted(plain)], key=coverage)
