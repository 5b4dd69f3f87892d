import numpy as np
import pytest

from lookwho.core.hearing.clipping import declipped
from lookwho.core.messages.clock import BLOCK_SAMPLES
from lookwho.hardware.cast import PEOPLE_DIR
from lookwho.hardware.media.samples import read_sound


@pytest.fixture(scope="module")
def blocks():
    """Speech that just reaches full scale."""
    speech = read_sound(PEOPLE_DIR / "ada/0.mp4")[: 12 * BLOCK_SAMPLES]
    return (speech / np.abs(speech).max()).reshape(-1, 1, BLOCK_SAMPLES)


def test_sound_that_is_not_clipped_is_left_as_it_is(blocks):
    assert all(declipped(block) is block for block in [*blocks, np.zeros_like(blocks[0])])


def test_lost_peaks_come_back_and_the_rest_stays(blocks):
    loud = 4 * blocks
    clipped = loud.clip(-1, 1)
    restored = np.stack([declipped(block) for block in clipped])
    assert np.square(restored - loud).sum() < 0.5 * np.square(clipped - loud).sum()
    kept = np.abs(loud) < 0.9
    assert np.array_equal(restored[kept], loud[kept])


def test_a_channel_stuck_at_full_scale_stays_bounded():
    assert np.abs(declipped(np.ones((2, BLOCK_SAMPLES), np.float32))).max() < 4
