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
SAME_VOICE = 0.63  # two halves of one person's speech are more alike than this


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
        """Splits the speech into its two most unlike parts and compares them."""
        windows = _windows(speech, 1.5, 2 * MOST_WINDOWS)
        if len(windows) < 2:
            return True
        rows = np.array([self._embed(window) for window in windows])
        spread = rows - rows.mean(axis=0)
        rows = rows[np.argsort(spread @ np.linalg.svd(spread, full_matrices=False)[2][0])]
        # One odd window is a cough or a laugh, unless there are so few that it is a fair part of the sample.
        least = 1 if len(rows) < 5 else 2
        splits = range(least, len(rows) - least + 1)
        likeness = min(unit(rows[:at].sum(axis=0)) @ unit(rows[at:].sum(axis=0)) for at in splits)
        return bool(likeness > SAME_VOICE - 0.15 * (least == 1))


def _windows(speech: Floats, length_s: float, most: int) -> list[Floats]:
    """Stretches spread evenly over the speech."""
    length = min(int(length_s * RATE_HZ), len(speech))
    starts = np.linspace(0, len(speech) - length, min(round(len(speech) / length), most)).astype(int)
    return [speech[start : start + length] for start in starts]
