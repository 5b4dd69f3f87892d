import numpy as np
import pytest

from lookwho.core.hearing.direction_net import Pass
from lookwho.core.messages.arrays import softmax
from lookwho.core.messages.setup import Setup
from lookwho.core.models.trained import fit_of
from lookwho.hardware.room.talkers import clips_in, read_samples
from lookwho.training.direction import examples
from lookwho.training.direction_net import fit, gradient_of


@pytest.fixture(scope="module")
def blocks(data):
    speech = [read_samples(path) for path in clips_in(data / "voices" / "strangers")[:3]]
    return list(examples(speech, rooms=6, seed=5))


def loss(arrays, blocks):
    scores = [Pass(arrays, block.cues(), block.steer).score for block in blocks]
    return np.mean([-block.target @ np.log(softmax(one)) for block, one in zip(blocks, scores, strict=True)])


def test_the_gradient_is_the_slope_of_the_loss(blocks):
    arrays = fit_of("direction", Setup())
    for name, gradient in gradient_of(blocks[0], arrays).items():
        step = 3e-4 * gradient / np.linalg.norm(gradient)
        up, down = (loss(arrays | {name: arrays[name] + sign * step}, blocks[:1]) for sign in (1, -1))
        assert (up - down) / 2 == pytest.approx((gradient * step).sum(), rel=0.1, abs=2e-5), name


def test_training_learns_and_the_shipped_network_matches_the_cues(blocks):
    guessing = np.log(len(blocks[0].target))
    assert loss(fit(blocks, epochs=4), blocks) < guessing - 0.2
    assert loss(fit_of("direction", Setup()), blocks) < guessing - 0.7
