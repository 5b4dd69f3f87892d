import numpy as np

from lookwho.core.messages.clock import BLOCK_SAMPLES, RATE_HZ, block_start_s, tick_end_s
from lookwho.core.messages.fusion import Event, Face, Remembered, Speaker, Verdict
from lookwho.core.messages.inputs import Sound
from lookwho.updates import UpdateBuilder

PEOPLE = {"a": "ada", "g": "guest-1"}


def told(script, aliases=None):
    """A letter per tick: small speaks, capital is only seen, r is remembered. Each sample is its own time."""
    builder, updates = UpdateBuilder(), []
    for tick, letter in enumerate("." + script):
        builder.hear(Sound(tick, block_start_s(tick) + np.arange(BLOCK_SAMPLES)[None] / RATE_HZ))
        speakers = (Speaker(PEOPLE[letter], letter == "a", None, None, 0.8),) if letter in PEOPLE else ()
        faces = (Face(1, (0, 0, 9, 9), "ada", True, 0),) if letter == "A" else ()
        remembered = (Remembered("ada", True, 80),) if letter == "r" else ()
        event = Event(tick_end_s(tick), speakers, faces)
        updates += (
            [builder.tell(Verdict(tick, event, remembered, (aliases or {}).get(tick, ())))] if tick else []
        )
    return updates + builder.conclude()


def when(updates, field):
    return [(update.t, item) for update in updates for item in getattr(update, field)]


def test_a_turn_outlasts_a_breath_and_comes_with_its_sound():
    updates = told("AAAaaa...aa....gg")
    assert when(updates, "started") == [(0.8, "ada"), (3.2, "guest-1")]
    (at_s, first), (_, second) = when(updates, "finished")
    assert (at_s, first.person, first.start_s, first.end_s, first.confidence) == (3.0, "ada", 0.6, 2.2, 0.8)
    assert np.allclose(first.sound, 0.3 + np.arange(round(2.2 * RATE_HZ)) / RATE_HZ)
    assert (second.person, second.known, second.end_s) == ("guest-1", False, 3.4)


def test_a_monologue_comes_in_pieces_that_a_recogniser_takes():
    turns = [turn for _, turn in when(told("a" * 300), "finished")]
    assert [(turn.start_s, turn.end_s) for turn in turns] == [(0, 28), (28, 56), (56, 60)]
    assert np.allclose(turns[1].sound, 27.7 + np.arange(round(28.6 * RATE_HZ)) / RATE_HZ)


def test_someone_leaves_only_when_neither_seen_nor_remembered():
    updates = told("A" + "." * 10 + "A" + "r" * 30 + "." * 20 + "A")
    assert when(updates, "arrived") == [(0.2, "ada"), (12.6, "ada")]
    assert [person for _, person in when(updates, "left")] == ["ada"]
    assert 11.3 < when(updates, "left")[0][0] < 11.7


def test_a_guest_who_gets_a_name_keeps_their_turn_and_does_not_leave():
    updates = told("ggaa" + "A" * 30, {3: (("guest-1", "ada"),)})
    assert when(updates, "renamed") == [(0.6, ("guest-1", "ada"))]
    assert when(updates, "arrived") == when(updates, "started") == [(0.2, "guest-1")]
    assert not when(updates, "left")
    assert [(t.person, t.known, t.start_s, t.end_s) for _, t in when(updates, "finished")] == [
        ("ada", True, 0, 0.8)
    ]


def test_a_turn_that_is_reported_late_is_announced_too():
    builder, late = UpdateBuilder(), Speaker("ada", True, None, None, 0.8, unreported_s=1.2)
    updates = [builder.tell(Verdict(10, Event(2.0, (late,)))), *builder.conclude()]
    assert when(updates, "started") == [(2.0, "ada")]
    assert [(turn.person, turn.start_s) for _, turn in when(updates, "finished")] == [("ada", 0.6)]


def test_a_turn_tells_how_much_of_it_was_spent_facing_the_camera():
    builder = UpdateBuilder()
    for tick, facing in enumerate([0.9, 0.9, 0.9, 0.1, None], start=1):
        person = "guest-1" if tick < 3 else "ada"
        faces = () if facing is None else (Face(1, (0, 0, 9, 9), person, False, 1, facing=facing),)
        event = Event(tick_end_s(tick), (Speaker(person, False, None, None, 0.8),), faces)
        builder.tell(Verdict(tick, event, aliases=(("guest-1", "ada"),) * (tick == 3)))
    assert [turn.facing for turn in builder.conclude()[0].finished] == [0.6]
    assert [turn.facing for _, turn in when(told("aaa"), "finished")] == [None]
