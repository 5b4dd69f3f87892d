"""Push in sound of your own, and save each turn as a WAV file, as a speech recogniser would take it.

python own_sound.py 16_BIT_WAV_FILE
"""

import sys
import wave

import numpy as np

import lookwho


def save(updates: list[lookwho.Update]) -> None:
    for turn in (turn for update in updates for turn in update.finished):
        name = f"turn-{turn.start_s:07.1f}.wav"
        with wave.open(name, "wb") as file:
            file.setparams((1, 2, turn.rate_hz, 0, "NONE", ""))
            file.writeframes((turn.sound * 32767).astype("<i2").tobytes())
        print(name, turn.person)


feed = lookwho.Feed(picture=False)
with wave.open(sys.argv[1]) as source:
    while chunk := source.readframes(1024):
        samples = np.frombuffer(chunk, "<i2").reshape(-1, source.getnchannels())
        save(feed.push_sound(samples, source.getframerate()))
save(feed.finish())
