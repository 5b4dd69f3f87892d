import numpy as np
import pytest

from lookwho.core.fusion.evidence import Candidate
from lookwho.core.fusion.filter import choose
from lookwho.core.fusion.roster import Person


@pytest.mark.parametrize(("azimuth_deg", "reported"), [(None, [0]), (60, [0, 1])])
def test_two_voices_at_once_are_reported_only_if_one_has_a_place(azimuth_deg, reported):
    candidates = [Candidate(Person(1)), Candidate(Person(2, azimuth_deg=azimuth_deg))]
    together = np.array([[0.1, 0.9, 0], [0, 0, 0], [0, 0, 0]])
    assert choose(together, [*candidates, Candidate(Person(3), new=True)], np.zeros(3)) == reported
