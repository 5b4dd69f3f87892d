"""What the gallery keeps of one file or one sitting, and how it is stored."""

import hashlib
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import PIL.Image

from lookwho.core.messages.arrays import Floats, Image
from lookwho.core.messages.clock import RATE_HZ

CROP_PX = 256
MAX_STRETCH_S = 60
MAX_PIECE_BYTES = 2 * RATE_HZ * MAX_STRETCH_S
_SOUND = np.dtype("<f2")  # the size of 16-bit PCM, yet quiet sound keeps its detail


class Sample(NamedTuple):
    source: bytes  # a hash of where it came from, so that nothing is added twice
    faces: tuple[bytes, ...]  # JPEG
    speech: tuple[bytes, ...]

    @classmethod
    def of(cls, crops: Sequence[Image] = (), speech: Sequence[Floats] = (), source: bytes = b"") -> "Sample":
        """From BGR squares that each have a face's `box.square(2)`, and stretches of mono speech."""
        faces = tuple(map(_encode_face, crops))
        stored = (np.nan_to_num(stretch).clip(-1, 1).astype(_SOUND).tobytes() for stretch in speech)
        pieces = tuple(
            data[at : at + MAX_PIECE_BYTES] for data in stored for at in range(0, len(data), MAX_PIECE_BYTES)
        )
        return cls(source or hashlib.sha256(b"".join(faces + pieces)).digest(), faces, pieces)

    @property
    def speech_s(self) -> float:
        return speech_seconds(sum(map(len, self.speech)))


def speech_seconds(size_bytes: int) -> float:
    return size_bytes / _SOUND.itemsize / RATE_HZ


def decode_face(data: bytes) -> Image:
    """Raises `ValueError` for anything that `Sample.of` would not have written, as does `decode_speech`."""
    try:
        with PIL.Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
            if image.size != (CROP_PX, CROP_PX):
                raise ValueError("a face has the wrong size")
            return np.ascontiguousarray(np.asarray(image.convert("RGB"))[..., ::-1])
    except (OSError, PIL.Image.DecompressionBombError) as error:
        raise ValueError("a face is not a picture") from error


def decode_speech(data: bytes) -> Floats:
    speech = np.frombuffer(data, _SOUND).astype(np.float32)
    if not len(speech) or not (np.abs(speech) <= 1).all():
        raise ValueError("a stretch of speech is not sound")
    return speech


def _encode_face(crop: Image) -> bytes:
    image = PIL.Image.fromarray(crop[..., ::-1] if crop.ndim == 3 else crop)
    data = io.BytesIO()
    image.resize((CROP_PX, CROP_PX)).save(data, "JPEG", quality=95, subsampling=0)
    return data.getvalue()
