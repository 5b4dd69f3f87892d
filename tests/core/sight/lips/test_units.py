import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookwho.core.errors import BadInput
from lookwho.papers.stefanov.action_units import UnitFinder
from lookwho.papers.stefanov.units import NAMES, read_units

HEADER = ",".join(["time_s", *NAMES])


def table(times):
    """Every unit is half the time."""
    return "\n".join([HEADER, *(",".join([f"{t:.5f}"] + [f"{t / 2:.5f}"] * 17) for t in times)]) + "\n"


CLEAN = table(np.arange(31) / 30)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("units") / "units.csv"

    def read(text):
        path.write_bytes(text.encode())
        return read_units(path)

    return read


def test_the_jaw_opens_in_speech_even_on_a_tilted_head(setup, sentence):
    frames, boxes, _, speaking = sentence("s1", 0)
    jaws = []
    for roll_deg in (0, 25):
        turn, find = cv2.getRotationMatrix2D(boxes[0].centre, roll_deg, 1), UnitFinder(setup)
        units = np.array([find(cv2.warpAffine(frame, turn, (256, 256)), boxes[0]) for frame in frames[::2]])
        assert units.shape == (35, 17)
        jaws.append(units[:, NAMES.index("JawOpen")])
    assert jaws[0][speaking[::2]].mean() > jaws[0][-5:].mean() + 0.1
    assert np.corrcoef(jaws)[0, 1] > 0.9


def test_no_face_has_no_units(setup, sentence):
    assert np.isnan(UnitFinder(setup)(np.full((256, 256), 128, np.uint8), sentence("s1", 0).boxes[0])).all()


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.floats(1 / 120, 0.2), min_size=2, max_size=10))
def test_rows_are_placed_by_their_times(read, steps):
    units = read(table(np.cumsum([0, *steps])))
    np.testing.assert_allclose(units[:, 3], np.arange(len(units)) * 0.02, atol=1e-4)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        "Session 3\n\n" + CLEAN.replace(",", " , ").replace("\n", "\n\n").upper(),
        CLEAN.replace("time_s", "Timestamp").replace("JawOpen", "jaw open"),
        "\n".join(",".join(["note", *line.split(",")[::-1]]) for line in CLEAN.splitlines()),
    ],
    ids=["windows", "semicolons", "typed", "other names", "other order"],
)
def test_a_table_as_people_save_it(read, saved):
    np.testing.assert_array_equal(read(saved), read(CLEAN))


def test_a_late_start_a_gap_and_an_empty_row_are_an_unseen_face(read):
    text = table([0.08, 0.12, 0.16, 0.48, 0.52]) + "0.56" + "," * 17 + "\n" + table([0.6]).split("\n")[1]
    assert np.flatnonzero(~np.isnan(read(text)[:, 0])).tolist() == [2, 3, 4, 12, 13, 15]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER, "no rows"),
        (CLEAN.replace("LipPucker", "Pucker"), "no column LipPucker"),
        (CLEAN.replace("time_s", "frame"), "column time_s"),
        (table([0, 0.04, 0.04]), "line 4: time_s must rise"),
        (CLEAN.replace("\n1.00000", "\n1700000000"), "from the recording's start"),
        (table([0, 1, 2]), "in seconds"),
        (CLEAN.replace("0.25000", "25"), "JawOpen is 25"),
    ],
    ids=lambda value: value[:12],
)
def test_a_table_that_cannot_be_used_says_why(read, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)
