"""Marks the sound of the times in which the robot said that it was talking."""

from collections import deque

from msgspec.structs import replace

from lookwho.core.messages.inputs import Sound
from lookwho.core.messages.orders import Talking

RINGING_TICKS = 1


class OwnVoice:
    def __init__(self) -> None:
        self.calls: deque[Talking] = deque(maxlen=1000)  # any thread may append
        self._speaking = False
        self._until = -1

    def mark(self, sound: Sound) -> Sound:
        """Sound may come late, so a call counts from its own tick."""
        while self.calls and self.calls[0].tick <= sound.tick:
            call = self.calls.popleft()
            if self._speaking and not call.speaking:
                self._until = call.tick + RINGING_TICKS
            self._speaking = call.speaking
        return replace(sound, own_voice=True) if self._speaking or sound.tick <= self._until else sound
