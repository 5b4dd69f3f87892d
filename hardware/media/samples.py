"""Plain readers for enrolment and training: a file's whole sound, some of its pictures, a photo."""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError

from lookwho.configs.rig import Microphones
from lookwho.core.errors import BadInput
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import BLOCK_SAMPLES, RATE_HZ, block_start_s
from lookwho.core.sight.picture import ArrayPicture, Picture
from lookwho.hardware.media.recording import Recording
from lookwho.hardware.media.tracks import TimedPicture

PHOTO_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "TIFF", "GIF", "PPM")
MAX_PHOTO_PIXELS = 120_000_000
PHOTO_SIDE = 4096  # larger photos are reduced to this


def read_sound(path: Path, longest_s: float = math.inf, microphones: Microphones | None = None) -> Floats:
    """The first `longest_s` of the sound as one channel at `RATE_HZ`; empty if there is none."""
    recording = Recording(path, microphones)
    blocks: list[Floats] = []
    for sound in recording.sounds() if recording.has_sound else ():
        if block_start_s(sound.tick) >= longest_s:
            break
        blocks.append(np.zeros(BLOCK_SAMPLES, np.float32) if sound.samples is None else sound.samples.mean(0))
    start, length_s = round(-block_start_s(0) * RATE_HZ), min(recording.end_s or longest_s, longest_s)
    return (
        np.concatenate(blocks)[start : start + round(length_s * RATE_HZ)]
        if blocks
        else np.zeros(0, np.float32)
    )


def read_pictures(path: Path, rate_hz: float) -> Iterator[TimedPicture]:
    """A video's pictures with their times, at most `rate_hz` a second; none from a sound file."""
    recording, last = Recording(path), -1
    for timed in recording.timed_pictures() if recording.has_picture else ():
        if (step := math.floor((timed.time_s + 0.001) * rate_hz)) > last:
            last = step
            yield timed


def read_photo(path: Path) -> Picture | None:
    """The photo upright, or None if the file is no photo."""
    pillow_heif.register_heif_opener()
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Pillow.open(path, formats=PHOTO_FORMATS) as photo,
        ):
            if photo.width * photo.height > MAX_PHOTO_PIXELS:
                raise Pillow.DecompressionBombError
            photo.thumbnail((PHOTO_SIDE, PHOTO_SIDE), reducing_gap=1)
            upright = ImageOps.exif_transpose(photo)
            if upright.mode.startswith("I"):  # Pillow clips 16-bit grey instead of scaling it
                upright = Pillow.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            return ArrayPicture(np.asarray(upright.convert("RGB"))[..., ::-1].copy())
    except UnidentifiedImageError:
        return None
    except Pillow.DecompressionBombError as error:
        raise BadInput(f"{path}: the photo is over {MAX_PHOTO_PIXELS:,} pixels") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise BadInput(f"{path}: {getattr(error, 'strerror', None) or 'the photo is damaged'}") from error
