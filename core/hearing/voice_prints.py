"""Voice prints for the gallery."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lookwho.core.hearing.campplus import LONGEST_S, CamPlusPlus
from lookwho.core.hearing.echoes import in_a_room
from lookwho.core.messages.arrays import Floats, unit
from lookwho.core.messages.clock import RATE_HZ
from lookwho.core.messages.setup import Setup
from lookwho.core.models.pretrained import model_hash

MOST_WINDOWS = 12
FEWEST_ROOMS = 5
ROOM_SHARE = 0.6


class RoomEmbedder:
    """People enrol close to a microphone and talk from across a room, so a print is made of both."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.key = f"campplus-rooms-1-{model_hash('campplus', setup)[:12]}"

    @cached_property
    def _embed(self) -> CamPlusPlus:
        return CamPlusPlus(self._setup)

    def __call__(self, speech: Sequence[Floats]) -> Floats:
        windows = _windows(np.concatenate(speech), LONGEST_S, MOST_WINDOWS)
        random = np.random.default_rng(0)
        heard = [in_a_room(windows[n % len(windows)], random) for n in range(max(len(windows), FEWEST_ROOMS))]
        close, far = (unit(np.sum(list(map(self._embed, group)), axis=0)) for group in (windows, heard))
        return unit((1 - ROOM_SHARE) * close + ROOM_SHARE * far)[None]

    def is_one_voice(self, speech: Floats) -> bool:
        from lookwho.core.hearing.voice_count import are_one_voice, segments_of

        return are_one_voice(segments_of(speech, self._setup))


def _windows(speech: Floats, length_s: float, most: int) -> list[Floats]:
    """Stretches spread evenly over the speech."""
    length = min(int(length_s * RATE_HZ), len(speech))
    starts = np.linspace(0, len(speech) - length, min(round(len(speech) / length), most)).astype(int)
    return [speech[start : start + length] for start in starts]
