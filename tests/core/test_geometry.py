import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookwho.core.geometry import Bearing, Box, Lens

quick = settings(derandomize=True, deadline=None, database=None)
LENS = Lens((1280, 720), 80)
boxes = st.builds(Box, st.floats(-99, 99), st.floats(-99, 99), st.floats(1, 99), st.floats(1, 99))


def test_left_and_up_are_positive():
    assert LENS.bearing((0, 360), Bearing()) == pytest.approx((40, 0))
    assert LENS.bearing((640, 0), Bearing()).elevation_deg > 0
    assert LENS.bearing((640, 360), Bearing(-30, 10)) == pytest.approx((-30, 10))
    assert LENS.point(Bearing(170), Bearing()) is None


@quick
@given(st.floats(0, 1280), st.floats(0, 720), st.floats(-180, 180), st.floats(-45, 45))
def test_a_point_comes_back_from_its_bearing(x, y, pan, tilt):
    pose = Bearing(pan, tilt)
    assert LENS.point(LENS.bearing((x, y), pose), pose) == pytest.approx((x, y), abs=1e-3)


@quick
@given(boxes, boxes)
def test_overlap_is_a_symmetric_share(a, b):
    assert a.overlap(a) == pytest.approx(1)
    assert a.overlap(b) == pytest.approx(b.overlap(a))
    assert 0 <= a.overlap(b) <= 1 + 1e-9
