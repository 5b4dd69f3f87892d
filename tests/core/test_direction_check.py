"""Direction is dropped while it contradicts the lips, through the senses that fusion uses."""

import numpy as np
import pytest

from lookwho.configs.rig import Camera, Microphones, Rig
from lookwho.core.activity.senses import Senses
from lookwho.core.geometry import Box, offsets_deg
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.sight import FaceReport, View
from lookwho.core.parts import Inputs

SQUARE = ((-0.04, 0.0), (0.0, 0.04), (0.04, 0.0), (0.0, -0.04))


@pytest.fixture
def senses():
    return Senses(Rig(Camera(70), Microphones(SQUARE)))


def heard(senses, seconds, *voices_deg, lips=4.0):
    """Whether direction still counts after one face, straight ahead, was seen with voices from there."""
    direction = sum(6 * np.exp(-0.5 * (offsets_deg(deg) / 8) ** 2) for deg in voices_deg) - 3
    for _ in range(5 * seconds):
        tick = senses.history.tick + 1
        report = FaceReport(tick, 1, Box(300, 160, 40, 40), lips=np.full(5, lips))
        senses.update(
            Inputs(tick, [Hearing(tick, np.ones(5), direction), View(tick, (640, 360), (1,)), report])
        )
    return senses.history.directions(tick, tick).any()


def test_turned_channels_are_reported_once_and_ignored_until_they_are_right_again(senses, caplog):
    assert heard(senses, 20, 0) and heard(senses, 7, 180) and not caplog.text
    assert not heard(senses, 20, 180)
    assert caplog.text.count("direction is ignored") == 1
    assert heard(senses, 6, 0) and "direction is used" in caplog.text


def test_an_unseen_speaker_a_second_voice_and_a_mirror_image_are_no_contradiction(senses, caplog):
    assert heard(senses, 20, 120, lips=-4.0) and heard(senses, 20, 0, 120) and heard(senses, 20, 0, 180)
    assert not caplog.text
