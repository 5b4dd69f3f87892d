"""What fusion remembers of the last blocks' sound."""

import msgspec
import numpy as np

from lookwho.core.fusion.bearings import Compass
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import TICK_S
from lookwho.core.messages.hearing import Hearing

DIRECTION_FADE = 0.6  # per tick


class Ears(msgspec.Struct):
    speech: Floats | None = None  # in the frames of the last two blocks
    direction: Floats | None = None  # of this block, in the base frame
    lately: Floats | None = None  # the same, summed with a fade
    before: Floats | None = None  # of the last block
    at_times: Floats | None = None  # summed as a likelihood: a second voice shows in the first's gaps
    quiet_s: float = 0.0

    def hear(self, hearing: Hearing | None, compass: Compass) -> None:
        if hearing is None or hearing.speech is None:
            self.speech = self.direction = self.lately = self.at_times = None
            return
        speech = hearing.speech * (not hearing.own_voice)
        self.speech = np.concatenate(
            [np.zeros_like(speech) if self.speech is None else self.speech[5:], speech]
        )
        self.quiet_s = 0.0 if self.speech[2:].max() > 0.5 else self.quiet_s + TICK_S
        self.before = self.direction
        self.direction = None if hearing.own_voice else compass.to_base(hearing.direction)
        if self.direction is None and compass.turning and self.lately is not None:
            # The head is on its way to the voice that it heard, which has not moved meanwhile.
            self.direction = self.lately * (1 - DIRECTION_FADE) * speech.max()
        if self.direction is None:
            self.lately = self.at_times = None
        else:
            fade = DIRECTION_FADE * float(0.3 + 0.7 * self.speech[3:7].min())
            self.lately = self.direction + (0 if self.lately is None else fade * self.lately)
            share = np.maximum(np.exp(np.minimum(self.direction, 5)) - 1, 0)
            self.at_times = share + (0 if self.at_times is None else fade * self.at_times)

    @property
    def paused(self) -> bool:
        return self.speech is None or bool(self.speech[4:].max() < 0.3)
