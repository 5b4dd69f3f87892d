import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from pyannote.metrics.identification import IdentificationErrorRate

from lookwho.core.formats.labels import read_rttm
from lookwho.core.timeline.turns import Turn
from lookwho.scoring.turns import Alignment, score_turns, total


def turn(person, start_s, end_s):
    return Turn(person, True, start_s, end_s, 1.0)


def stretches(most):
    times = st.lists(st.integers(0, 2000), max_size=2 * most, unique=True).map(sorted)
    return times.map(lambda at: [(a / 100, b / 100) for a, b in zip(at[::2], at[1::2], strict=False)])


def conversations(people):
    spans = st.fixed_dictionaries({person: stretches(3) for person in people})
    return spans.map(lambda of: [turn(person, *span) for person in of for span in of[person]])


def annotation(turns):
    result = Annotation()
    for track, each in enumerate(turns):
        result[Segment(each.start_s, each.end_s), track] = each.person
    return result


def assert_agrees_with_pyannote(truth, said, spans, collar_s):
    ours = score_turns(truth, said, spans, collar_s)
    uem = Timeline([Segment(*span) for span in ([(0, 100)] if spans is None else spans)])
    for metric, rate, confused_s in [
        (DiarizationErrorRate, ours.diarization_error, ours.confused_s),
        (IdentificationErrorRate, ours.identification_error, ours.misnamed_s),
    ]:
        # Its collar is the whole width.
        theirs = metric(collar=2 * collar_s)(annotation(truth), annotation(said), uem=uem, detailed=True)
        parts = [theirs[part] for part in ("total", "missed detection", "false alarm", "confusion")]
        assert [*ours[:3], confused_s] == pytest.approx(parts, abs=1e-6)
        assert rate == pytest.approx(theirs[metric.metric_name()], abs=1e-6)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(conversations("abc"), conversations("abxy"), st.none() | stretches(2), st.sampled_from([0, 0.25]))
def test_errors_equal_pyannotes(truth, said, spans, collar_s):
    assert_agrees_with_pyannote(truth, said, spans, collar_s)


@pytest.mark.parametrize("collar_s", [0, 0.25])
def test_errors_equal_pyannotes_on_real_meetings(data, collar_s):
    first, second = (read_rttm(data / "ami" / f"{name}.rttm")[name] for name in ("dev00", "dev01"))
    assert_agrees_with_pyannote(first, second, None, collar_s)


def test_the_best_mapping_is_not_the_greedy_one():
    truth = [turn("a", 0, 9), turn("b", 9, 13)]
    alignment = Alignment(truth, [turn("x", 0, 5), turn("y", 5, 9), turn("x", 9, 13)])
    assert alignment.mapping == {"y": "a", "x": "b"}
    assert alignment.confusion_s()[:2, :2].tolist() == [[5, 4], [4, 0]]


def test_steps_count_where_one_person_speaks_and_go_to_whoever_is_reported_longest():
    truth = [turn("Ada", 0, 3.2), turn("bo", 4.5, 6), turn("Ada", 5.5, 6)]
    said = [turn("ada", 0, 1.3), turn("bo", 1.3, 2), turn("bo", 4.9, 6)]
    score = score_turns(truth, said)
    assert (score.steps, score.right_steps) == (4, 2)
    assert score_turns(truth, said, spans=[(0, 1)]).step_accuracy == 1
    assert math.isnan(score_turns([], []).step_accuracy)
    assert total([score, score]).steps == 8


def test_any_guest_is_right_for_a_stranger_and_a_name_is_wrong():
    truth = [turn("ada", 0, 2), turn("caller", 2, 6)]
    said = [turn("guest-1", 0, 4), turn("guest-2", 4, 5), turn("ada", 5, 6)]
    assert score_turns(truth, said).misnamed_s == 6
    assert score_turns(truth, said, strangers=["caller"]).misnamed_s == 3


def test_a_label_given_twice_counts_once():
    assert score_turns([turn("a", 0, 2), turn("a", 1, 3)], [turn("a", 0, 3)])[:4] == (3, 0, 0, 0)
