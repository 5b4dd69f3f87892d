"""When the floor passes from the person who is being looked at to someone else."""

from lookwho.configs.attention import Attention
from lookwho.core.messages.arrays import Floats
from lookwho.core.messages.clock import FRAME_S

SPEECH = 0.8  # barks and cries are often over a half
PAUSE = 0.5
FAMILIAR = 0.6  # of the speech that draws the head: from a person's place a sound is seldom mere noise
BREAK_S = 0.4  # after a silence this long, speech is counted anew


class Floor:
    def __init__(self, settings: Attention) -> None:
        self._settings = settings
        self._others_s = 0.0
        self._paused = True
        self.silence_s = 0.0

    def update(self, speech: Floats, *, held: bool) -> None:
        """`held` says that the person looked at speaks in this block."""
        resumed = held and (speech > SPEECH).mean() > 0.5  # a first breath of sound is too vague to place
        for probability in speech:
            self.silence_s = self.silence_s + FRAME_S if probability < PAUSE else 0.0
            if self.silence_s > BREAK_S:
                self._others_s = 0.0
            self._others_s += FRAME_S * bool(probability > SPEECH)
            self._paused = self.silence_s > 0 or (self._paused and not resumed)
        if held:
            self._others_s = 0.0

    def open(self) -> None:
        """The voice may not be that of the person looked at: whoever has it is not cutting in."""
        self._paused = True

    def taken(self, *, familiar: bool, averted: bool = False) -> bool:
        """`familiar` says that the voice comes from where someone was seen, `averted` that they look away."""
        in_pause_s = self._settings.turn_after_s * (FAMILIAR if familiar else 1)
        needed_s = in_pause_s if self._paused and not averted else self._settings.interruption_s
        return self._others_s >= needed_s - 1e-6
