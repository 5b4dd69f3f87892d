import gc
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from lookwho.core.messages.clock import tick_end_s
from lookwho.core.messages.fusion import Event, Face, LastPass, Revision, Segment, Speaker, Verdict
from lookwho.core.timeline import timeline as module
from lookwho.core.timeline.events import with_hindsight
from lookwho.core.timeline.timeline import Timeline
from lookwho.core.timeline.turns import resolve


def verdict(tick, *segments, aliases=(), **revision):
    made = tuple(Segment(*one, 0.9) for one in segments)
    return Verdict(tick, Event(tick_end_s(tick)), aliases=aliases, revision=Revision(made, **revision))


def made_of(*verdicts, bridge_s=0.8):
    timeline = Timeline(bridge_s)
    for one in verdicts:
        timeline.apply(one)
    return timeline


def spans(timeline):
    return [(turn.person, turn.start_s, turn.end_s) for turn in timeline.turns()]


def test_segments_are_withdrawn_and_given_to_others_and_a_label_vanishes():
    timeline = made_of(
        verdict(25, (1, 0.03, 2.0, "guest-1"), (2, 2.5, 4.0, "guest-2"), (3, 4.0, 5.0, "guest-3")),
        verdict(26, (4, 4.0, 5.17, "guest-2"), withdrawn_from_s=4.0, faces=((7, "guest-1"), (8, "guest-3"))),
        verdict(26, (5, 9, 10, "heard twice")),
    )
    assert spans(timeline) == [("guest-1", 0.03, 2.0), ("guest-2", 2.5, 5.17)]
    revision = verdict(0, (2, 2.5, 4.0, "Ada"), faces=((8, None),), sound_delay_s=0.2).revision
    timeline.apply(LastPass(27, (("guest-1", "Ada"),), revision))
    assert timeline.talk_time_s() == {"Ada": 3.97, "guest-2": 1.17}
    assert (timeline.faces(), timeline.final, timeline.sound_delay_s) == ({7: "Ada"}, True, 0.2)


def test_a_long_bridge_spans_a_backchannel_but_not_an_answer():
    speech = [(0, 2, "a"), (2.2, 2.6, "b"), (3, 5, "a"), (5.2, 7.5, "b"), (7.6, 9, "a")]
    timeline = made_of(verdict(50, *((n, *one) for n, one in enumerate(speech))), bridge_s=3)
    assert spans(timeline) == [("a", 0, 5), ("b", 2.2, 2.6), ("b", 5.2, 7.5), ("a", 7.6, 9)]


def test_a_name_that_passes_to_someone_else_does_not_merge_the_two():
    changes = (("guest-1", "Ben"), ("Ben", "Cleo"), ("guest-2", "Ben"))
    aliases = made_of(verdict(1, aliases=changes)).aliases()
    assert [resolve(one, aliases) for one in ("guest-1", "guest-2", "Ben")] == ["Cleo", "Ben", "Ben"]


PEOPLE = st.sampled_from("abcd")
STEP = st.tuples(PEOPLE, st.integers(1, 40), st.none() | st.tuples(PEOPLE, PEOPLE), st.none() | PEOPLE)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(STEP, min_size=30, max_size=50))
def test_freezing_and_kept_tallies_change_no_figure(steps):
    """Each second brings a segment, and maybe a merge and a new owner for an earlier segment."""
    with pytest.MonkeyPatch.context() as patch:
        for name, seconds in [("HORIZON_S", 12), ("FREEZE_EVERY_S", 3), ("RECENT_S", 2)]:
            patch.setattr(module, name, seconds)
        timeline, segments, faces = Timeline(), {}, {}
        for n, (person, tenths, alias, heir) in enumerate(steps):
            if alias:
                old, new = alias
                segments = {k: replace(v, person=new) if v.person == old else v for k, v in segments.items()}
                faces = {k: new if v == old else v for k, v in faces.items()}
            sent = [Segment(n, n, round(n + tenths / 10, 1), person, 0.9)]
            sent += [replace(segments[n - 6], person=heir)] if heir and n >= 6 else []
            segments, faces = segments | {one.id: one for one in sent}, faces | {n: person}
            revision = Revision(tuple(sent), faces=((n, person),))
            timeline.apply(Verdict(5 * n + 5, Event(n + 1), (), (alias,) if alias else (), revision))
            whole = Timeline()
            whole.revise(Revision(tuple(segments.values())))
            turns = whole.turns()
            assert (timeline.segments(), timeline.faces()) == (list(segments.values()), faces)
            assert timeline.turns(n - 1) == [turn for turn in turns if turn.end_s > n - 1]
            talk_s = {t.person: sum(u.duration_s for u in turns if u.person == t.person) for t in turns}
            assert timeline.talk_time_s() == pytest.approx(talk_s)


def test_memory_stops_growing_at_the_horizon_and_frozen_segments_stay_put():
    timeline, held = Timeline(), []
    tracemalloc.start()
    for day in range(2):
        for at_s in range(day * 86_400, (day + 1) * 86_400, 20):
            timeline.apply(
                verdict(5 * at_s + 50, (at_s, at_s, at_s + 10, "guest-1"), faces=((at_s, "guest-1"),))
            )
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] < 1.1 * held[0]
    timeline.apply(verdict(10**6, (0, 0, 10, "too late"), aliases=(("guest-1", "Ada"),)))
    assert timeline.talk_time_s() == {"Ada": 86_400} and len(timeline.turns()) == 8640
    assert set(timeline.faces().values()) == {"Ada"}


def test_events_are_told_again_with_the_final_speakers_and_names():
    faces = tuple(Face(n, (0, 0, 9, 9), "guest-9", False, 0.5, 10.0 * n) for n in (1, 2))
    events = [Event(t, (Speaker("guest-9", False, None, 80.0, 0.9),), faces) for t in (0.2, 0.4, 0.6)]
    segments = (Segment(1, 0, 0.22, "Ada", 0.8, 2), Segment(2, 0.25, 0.45, "guest-1", 0.7))
    timeline = made_of(LastPass(4, revision=Revision(segments, faces=((2, "Ada"),))))
    told = list(with_hindsight(events, timeline))
    assert [event.speakers for event in told] == [
        (Speaker("Ada", True, 2, 20.0, 0.8),),
        (Speaker("guest-1", False, None, 80.0, 0.7),),
        (),
    ]
    assert [(face.person, face.known) for face in told[0].faces] == [(None, False), ("Ada", True)]
