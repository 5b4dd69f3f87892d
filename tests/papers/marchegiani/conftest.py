import functools

import pytest

from lookwho.hardware.room.talkers import Phrase, clips_in, read_portraits


@pytest.fixture(scope="session")
def portraits(data):
    """`portraits("talkers/s1", 2)` is that person's third clip, a picture every 40 ms."""

    @functools.cache
    def read(folder, index=0, seconds=0.4):
        return read_portraits(Phrase(clips_in(data / folder)[index], 0, seconds))

    return read
