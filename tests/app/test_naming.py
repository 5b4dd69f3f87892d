import time
from functools import partial

import numpy as np
import pytest

import lookwho
from lookwho.commands.cli import main
from lookwho.configs.rig import Microphones
from lookwho.core.gallery.changes import Enrolment, changes_between
from lookwho.core.gallery.store import Gallery, default_gallery_path
from lookwho.core.geometry import Box
from lookwho.core.messages.clock import BLOCK_SAMPLES
from lookwho.core.messages.fusion import Event, Face, GalleryChange, GalleryHistory, Speaker, Verdict
from lookwho.core.messages.inputs import Sound
from lookwho.core.messages.setup import Enrolled, Setup
from lookwho.core.messages.sight import Portrait
from lookwho.core.parts import Inputs
from lookwho.core.pipeline.amending import Amending
from lookwho.hardware.media.recording import Recording
from lookwho.hardware.media.samples import read_sound
from lookwho.people.enrolment import Enroller
from lookwho.people.guest_buffer import (
    MOST_BLOCKS,
    MOST_GUESTS,
    MOST_PORTRAITS,
    GuestBuffer,
    GuestMedia,
)
from lookwho.people.naming import People


def show(feed, clip, from_s):
    """1.6 s of a face, without sound. Returns whose it is in the end."""
    updates = []
    for picture, time_s in Recording(clip).timed_pictures():
        if time_s < 1.6:
            pixels = picture.cut(Box(0, 0, *picture.size), picture.size, colour=True)
            updates += feed.push_picture(pixels, from_s + time_s)
    return updates[-1].faces[0].person


def test_a_name_that_belongs_to_another_face_is_refused(data, models, tmp_path):
    first, second = (next((data / "people" / person).glob("*.mp4")) for person in ("s11", "s4"))
    lookwho.enrol("Ada", first, gallery=tmp_path / "g.db", models=models)
    feed = lookwho.Feed(sound=False, gallery=tmp_path / "g.db", models=models)
    show(feed, second, 0)
    assert show(feed, second, 1.6) == "guest-1"
    with pytest.raises(lookwho.BadInput, match="Ada is enrolled with another face"):
        feed.people.name("guest-1", "ada", add=True)
    named = feed.people.name("guest-1", " Ben ")
    assert (named.name, named.speech_s) == ("Ben", 0) and named.faces > 0
    assert show(feed, second, 3.2) == "Ben"
    assert feed.people.guests.of("guest-1") is None
    with pytest.raises(lookwho.BadInput, match="already someone called Ada"):
        feed.people.rename("Ben", "ADA")
    with Gallery(tmp_path / "g.db") as gallery:
        assert tuple(person.name for person in gallery.people()) == feed.people.names == ("Ada", "Ben")


@pytest.mark.parametrize("engine", ["neural", "classic"])
def test_without_a_gallery_a_name_lasts_for_the_run_and_nothing_is_stored(data, models, engine):
    clip = data / "people/s11/bwaf7a.mp4"
    feed, existed = (
        lookwho.Feed(sound=False, gallery=False, engine=engine, models=models),
        default_gallery_path().exists(),
    )
    show(feed, clip, 0)
    assert feed.people.name(show(feed, clip, 1.6), "Ada") == ("Ada", 0, 0)
    assert show(feed, clip, 3.2) == "Ada"
    feed.people.forget("Ada")
    show(feed, clip, 4.8)
    assert show(feed, clip, 6.4) == "guest-2"
    assert feed.people.gallery is None and default_gallery_path().exists() == existed


def test_a_run_follows_what_commands_do_to_its_gallery(data, models, tmp_path):
    def person_after(*command, wanted):
        """The command, and then 2 s of the face at the pace of a camera."""
        nonlocal seconds
        assert main([*map(str, command), "--gallery", str(path)]) == 0
        for seconds in seconds + np.arange(1, 11) / 5:  # noqa: B020
            updates = feed.push_picture(pixels, seconds)
            if updates and [face.person for face in updates[-1].faces] == [wanted]:
                return True
            time.sleep(0.2)
        return False

    clip, path, seconds = data / "people/s11/bwaf7a.mp4", tmp_path / "g.db", 1.6
    picture = next(Recording(clip).timed_pictures()).picture
    pixels = picture.cut(Box(0, 0, *picture.size), picture.size, colour=True)
    lookwho.enrol("Ada", clip, gallery=path, models=models)
    assert main(["people", "export", str(tmp_path / "backup.db"), "--gallery", str(path)]) == 0
    feed = lookwho.Feed(sound=False, gallery=path, models=models)
    assert show(feed, clip, 0) == "Ada"
    assert person_after("people", "rename", "Ada", "Ben", wanted="Ben")
    assert person_after("people", "forget", "Ben", wanted="guest-1")
    assert feed.people.names == ()
    assert main(["people", "import", str(tmp_path / "backup.db"), "--gallery", str(path)]) == 0
    feed.people.rename("Ada", "Cleo")  # before the run has looked again
    assert main(["people", "rename", "Cleo", "Dev", "--gallery", str(path)]) == 0
    for absent in ("Cleo", "guest-9"):
        with pytest.raises(lookwho.BadInput, match=f"called '{absent}'"):
            feed.people.forget(absent)
    assert feed.people.names == ("Dev",)


def test_changes_come_in_an_order_that_merges_nobody():
    ada, ben, cleo, dev, other = (Enrolment((row, b""), row) for row in range(5))
    before = {"Ada": ada, "Ben": ben, "Cleo": cleo, "Dev": dev, "Eve": None}
    people = dict(before)
    for old, new in changes_between(before, after := {"Ben": ada, "Ada": ben, "Dev": cleo, "Cleo": other}):
        assert new not in people
        person = people.pop(old)
        people |= {new: person} if new else {}
    assert people | {"Cleo": other} == after


def test_adding_to_a_person_is_explicit_and_takes_their_voice(data, models, setup, tmp_path):
    def run_that_heard(*ticks):
        """Those ticks of the scene, as the speech of a guest who is out of view."""
        people = People(setup, path, lambda *_: None)
        for tick, heard in enumerate(ticks):
            people.note(Sound(tick, door[heard][None]))
            people.note(Verdict(tick, Event(tick / 5, (Speaker("guest-1", False, None, None, 0.9),))))
        return people

    door = read_sound(data / "scenes/door.mkv", 24, Microphones(channels=(0,))).reshape(-1, BLOCK_SAMPLES)
    path = tmp_path / "g.db"
    lookwho.enrol("Ann Smith", data / "people/s4", gallery=path, models=models)
    before = path.read_bytes()
    stranger = run_that_heard(*range(6, 25), *range(90, 110))
    herself = run_that_heard(*range(28, 46), *range(60, 70))
    for people in (stranger, herself):
        with pytest.raises(lookwho.BadInput, match="already someone called Ann Smith"):
            people.name("guest-1", "ann smith")
    with pytest.raises(lookwho.BadInput, match="Ann Smith is enrolled with another voice"):
        stranger.name("guest-1", "ann smith", add=True)
    with pytest.raises(lookwho.BadInput, match="nobody called 'Ann'"):
        herself.name("guest-1", "Ann", add=True)
    with pytest.raises(lookwho.Failure, match="cancelled, and nothing was stored"):
        stranger.name("guest-1", "Ben", cancelled=lambda: True)
    assert path.read_bytes() == before
    named = herself.name("guest-1", "ann smith", add=True)
    assert named.name == "Ann Smith" and named.speech_s > 3


def test_two_who_were_in_view_together_never_get_one_name():
    people = People(Setup(), None, lambda *_: None)
    faces = [Face(n, (0, 0, 9, 9), f"guest-{n}", False, 0) for n in (1, 2, 3)]
    people.note(Verdict(1, Event(0.2, (), tuple(faces[:2]))))
    people.note(Verdict(2, Event(0.4, (), tuple(faces[2:]))))
    people.name("guest-1", "Ada")
    people.rename("Ada", "Ada L.")
    for name in (people.name, partial(people.name, add=True)):
        with pytest.raises(lookwho.BadInput, match="in view together"):
            name("guest-2", "ada l.")
    assert people.name("guest-3", "ada l.", add=True).name == "Ada L."


def test_of_mixed_speech_only_what_the_face_was_seen_to_say_is_enrolled(data, setup):
    own, other = (read_sound(next((data / "people" / person).glob("*.mp4"))) for person in ("s11", "s1"))
    mixed, enroller = np.concatenate([own, other]), Enroller(setup)
    assert not enroller.salvage(GuestMedia([], mixed, own[:0])).sample.speech
    assert enroller.salvage(GuestMedia([], mixed, own)).sample.speech == enroller.pick([], own).sample.speech


def recollect(ticks, **sound):
    """Each tick is a dict of speakers' confidences. Each block of sound holds its tick's number."""
    guests = GuestBuffer(Microphones())
    for tick, speaking in enumerate(ticks):
        guests.note(Sound(tick, np.full((1, BLOCK_SAMPLES), tick, np.float32), **sound))
        speakers = tuple(Speaker(person, False, None, None, sure) for person, sure in speaking.items())
        guests.note(Verdict(tick, Event(tick / 5, speakers)))
    return guests


def test_only_speech_that_was_surely_theirs_alone_is_kept():
    own, doubtful, both, other = (
        {"guest-1": 0.9},
        {"guest-1": 0.6},
        {"guest-1": 0.9, "Ada": 0.9},
        {"Ada": 0.9},
    )
    ticks = [other] * 2 + [own] * 5 + [doubtful] + [own] * 5 + [both] + [own] * 5 + [{}] * 4
    guests = recollect(ticks)
    assert np.unique(guests.of("guest-1").speech).tolist() == [5, 6, 8, 9, 17, 18]
    assert guests.of("Ada") is None
    assert not len(recollect(ticks, own_voice=True).of("guest-1").speech)


def test_what_is_kept_is_bounded_and_follows_a_merge():
    assert len(recollect([{f"guest-{n}": 1} for n in range(100)]).amounts()) == MOST_GUESTS
    guests, faces = recollect([{"guest-1": 1}] * 300), (Face(7, (0, 0, 9, 9), "guest-2", False, 0),)
    for tick in range(300, 900):
        if request := guests.note(Verdict(tick, Event(tick / 5, (), faces))):
            guests.note(Portrait(tick + 1, *request.faces, b"jpeg"))
    guests.note(Verdict(900, Event(180), aliases=(("guest-2", "guest-1"),)))
    assert guests.amounts() == {"guest-1": (MOST_PORTRAITS, MOST_BLOCKS / 5)}


@pytest.mark.parametrize("made", range(4))
def test_a_successor_makes_each_change_once_whatever_the_age_of_its_snapshot(made):
    class Echo:
        def step(self, inputs):
            return inputs.all(GalleryChange)

    def told(stage, changes):
        return stage.step(Inputs(1, [GalleryHistory(0, gallery, changes)]))

    gallery, changes = Enrolled(), (("guest-1", "Ben"), ("Ben", "Cleo"), ("guest-2", "Ben"))
    first, successor = Amending(Echo()), Amending(Echo())
    before = told(first, changes[:made])
    successor.restore(first.snapshot())
    after = told(successor, changes)
    assert tuple((change.old, change.new) for change in before + after if change.old) == changes
    assert after[-1].enrolled is gallery
