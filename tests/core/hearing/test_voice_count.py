import numpy as np

from lookwho.core.hearing.silero import Silero
from lookwho.core.hearing.voice_prints import RoomEmbedder
from lookwho.hardware.media.samples import read_sound
from lookwho.people.picking import pick_speech


def test_short_clips_of_one_person_pass_and_those_of_two_do_not(data, setup):
    def is_one_voice(*clips):
        speech = pick_speech(np.concatenate([read_sound(clip) for clip in clips]), Silero(setup))
        return RoomEmbedder(setup).is_one_voice(np.concatenate(speech))

    people = [sorted((data / "people" / name).iterdir()) for name in ("s1", "s3", "s4", "s11")]
    assert [is_one_voice(*clips) for clips in people] == [True] * 4
    assert [is_one_voice(*people[n], *people[n - 1]) for n in range(4)] == [False] * 4
