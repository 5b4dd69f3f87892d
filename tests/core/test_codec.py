import contextlib

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from lookwho.core.errors import BadInput
from lookwho.core.geometry import Box
from lookwho.core.messages.codec import decode, encode
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.sight import FaceReport, Glance
from lookwho.core.wiring import Wire

quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)
REPORT = encode(FaceReport(7, 3, Box(1, 2, 3, 4), motion=np.arange(5, dtype=np.float32)))


@quick
@given(arrays.arrays(st.sampled_from(["u1", "<i2", "<f4", "<f8"]), arrays.array_shapes(min_side=0)))
def test_any_array_survives_even_when_not_contiguous(array):
    back = decode(encode(Glance(1, array.T)), Wire).image
    assert back.dtype == array.dtype
    np.testing.assert_array_equal(back, array.T)


def test_a_message_is_plain_msgpack_with_raw_bytes():
    plain = msgspec.msgpack.decode(encode(Hearing(2, speech=np.ones(5, np.float32)))[1:])
    assert plain["type"] == "Hearing"
    assert plain["speech"] == ["<f4", [5], np.ones(5, np.float32).tobytes()]


@quick
@given(st.integers(0, len(REPORT) - 1), st.binary(max_size=6), st.integers(0, 6))
def test_a_damaged_message_is_decoded_or_refused_but_never_crashes(at, junk, cut):
    with contextlib.suppress(BadInput):
        assert isinstance(decode(REPORT[:at] + junk + REPORT[at + cut :], Wire), Wire)


@pytest.mark.parametrize(
    "array", [["|O", [1], b"12345678"], ["<f4", [10**12], b""], ["<f4", "x", b""], [[], [], []], 3]
)
def test_objects_and_false_shapes_are_refused(array):
    with pytest.raises(BadInput, match="damaged"):
        decode(REPORT[:1] + msgspec.msgpack.encode({"type": "Hearing", "tick": 1, "speech": array}), Wire)


def test_another_version_is_named():
    with pytest.raises(BadInput, match="another version"):
        decode(b"\x63" + REPORT[1:], Wire)
