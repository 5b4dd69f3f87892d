"""Fusion on made-up cues, where each case can be stated exactly."""

import numpy as np
import pytest

from lookwho.configs.fusion import Fusion
from lookwho.configs.rig import Camera, Microphones, Rig
from lookwho.configs.settings import Settings
from lookwho.core.geometry import Bearing, Box, Lens, offsets_deg
from lookwho.core.identity import persons
from lookwho.core.messages.arrays import unit
from lookwho.core.messages.clock import block_end_s, block_start_s
from lookwho.core.messages.fusion import GalleryChange
from lookwho.core.messages.hearing import Hearing, Voice, VoiceSegment
from lookwho.core.messages.inputs import Poses
from lookwho.core.messages.orders import Finish
from lookwho.core.messages.setup import Enrolled, Prints, Setup
from lookwho.core.messages.sight import FaceReport, View
from lookwho.core.models.trained import fit_of
from lookwho.core.parts import Inputs
from lookwho.core.pipeline.fusion import FusionStage
from lookwho.core.timeline.timeline import Timeline

RIG = Rig(Camera(80), Microphones(((0, 0.1), (0, -0.1))))
LENS = Lens((1280, 720), 80)
RANDOM = np.random.default_rng(1)
LOOKS = {name: unit(RANDOM.standard_normal(128)) for name in ("ada", "ben", "cy", "di", "ed", "flo")}
SOUNDS = {name: unit(RANDOM.standard_normal(192)) for name in LOOKS}
CENTRE = fit_of("fusion", Setup())["voice_centre"]


def prints(names, rows):
    return Prints(tuple(names), np.array(rows, np.float32)) if names else Prints.empty()


class Scene:
    rest_lips = -0.5

    def __init__(self, faces=(), voices=(), **settings):
        enrolled = Enrolled(
            prints(faces, [LOOKS[name] for name in faces]),
            prints(voices, [CENTRE + 0.7 * SOUNDS[name] for name in voices]),
        )
        self.setup = Setup(Settings(fusion=Fusion(**settings)), RIG, enrolled=enrolled)
        self.fusion, self.tick, self.aliases = FusionStage(self.setup), 0, []
        self.random = np.random.default_rng(2)
        self.voices = SOUNDS
        self.seats = {}  # face id: (name, azimuth_deg)
        self.timeline, self.unsettled = Timeline(), []

    def run(
        self, seconds, talking=(), mouthing=(), pan_deg=0.0, direction=True, own_voice=False, mirror_deg=None
    ):
        """`talking` maps names to azimuths. Returns the last event."""
        talking = dict(talking)
        self.peaks_deg = [*talking.values(), *filter(None, [mirror_deg])]
        ticks = round(seconds * 5)
        for first in range(0, 0 if own_voice else ticks, 10):
            self.unsettled += [self.segment(name, first, min(first + 10, ticks), talking) for name in talking]
        for count in range(ticks):
            self.tick += 1
            self.signals = {name: unit(self.random.standard_normal((5, 8))) for name in LOOKS}
            messages = [
                Poses(self.tick, (Bearing(pan_deg),) * 5),
                View(self.tick, LENS.size, tuple(self.seats)),
            ]
            messages += self.hear(count, talking, pan_deg, direction, own_voice)
            messages += [self.see(face, talking, mouthing, pan_deg) for face in self.seats]
            self.verdict = verdict = self.fusion.step(Inputs(self.tick, messages))[0]
            self.aliases += verdict.aliases
            self.timeline.apply(verdict)
        return verdict.event

    def finish(self):
        """The final talk times."""
        voice = Voice(self.tick + 1, segments=tuple(self.unsettled), settled_s=block_end_s(self.tick))
        self.timeline.apply(*self.fusion.step(Inputs(self.tick + 1, [voice, Finish(self.tick + 1)])))
        return self.timeline.talk_time_s()

    def sound_of(self, talking, seconds):
        noise = np.sqrt(0.9 / seconds) * unit(self.random.standard_normal(192))
        return CENTRE + 0.7 * unit(unit(sum(self.voices[name] for name in talking)) + noise)

    def segment(self, name, first, end, talking):
        times_s = (round(block_start_s(self.tick + 1 + count), 2) for count in (first, end))
        seconds = (end - first) / 5 * (len(talking) == 1)
        embedding = self.sound_of([name], seconds) if seconds else None
        return VoiceSegment(*times_s, [*LOOKS].index(name) % 3, embedding, seconds)

    def hear(self, count, talking, pan_deg, direction, own_voice):
        peaks = sum(15 * np.exp(-((offsets_deg(deg - pan_deg) / 5) ** 2)) for deg in self.peaks_deg)
        evidence = np.log(0.1 + peaks) if talking else np.zeros(180)
        speech = np.full(5, 0.99 if talking else 0.01)
        signals = unit(
            sum(self.signals[name] for name in talking) + 2 * unit(self.random.standard_normal((5, 8)))
        )
        yield Hearing(
            self.tick, speech, evidence if direction else None, own_voice=own_voice, articulation=signals
        )
        span_s = min(0.2 + 0.2 * count, 1.12) if talking and count and not own_voice else 0
        settled_s = block_end_s(self.tick) - 3 if self.tick % 10 == 0 and self.tick > 15 else 0
        segments = tuple(one for one in self.unsettled if one.end_s <= settled_s)
        self.unsettled = [one for one in self.unsettled if one.end_s > settled_s]
        settled_s = min([settled_s, *(one.start_s for one in self.unsettled)])
        embedding = self.sound_of(talking, span_s) if span_s else None
        yield Voice(self.tick, span_s, embedding, segments=segments, settled_s=settled_s)

    def see(self, face, talking, mouthing, pan_deg):
        name, azimuth_deg = self.seats[face]
        x, y = LENS.point(Bearing(azimuth_deg), Bearing(pan_deg))
        moves = name in talking or name in mouthing
        return FaceReport(
            self.tick,
            face,
            Box(x - 50, y - 50, 100, 100),
            motion=np.full(5, 0.03 if moves else 0.002),
            lips=np.full(5, 3.0 if moves else self.rest_lips) if talking else None,
            articulation=self.signals[name],
            embedding=LOOKS[name] + 0.6 * unit(self.random.standard_normal(128)),
            quality=0.9,
        )


def said(event):
    return sorted((speaker.person, speaker.face) for speaker in event.speakers)


@pytest.fixture
def pair():
    scene = Scene(faces=("ada", "ben", "cy"), voices=("ada", "ben", "cy"))
    scene.seats = {1: ("ada", 20), 2: ("ben", -20)}
    scene.run(1)
    return scene


def test_the_floor_passes_and_silence_has_no_speaker(pair):
    assert said(pair.run(2, {"ada": 20})) == [("ada", 1)]
    event = pair.run(0.8, {"ben": -20})
    assert said(event) == [("ben", 2)]
    assert event.speakers[0].azimuth_deg == pytest.approx(-20, abs=0.2)
    assert sum(event.speakers[0].cues.values()) == pytest.approx(1, abs=0.03)
    assert said(pair.run(0.6)) == []


def test_lips_without_their_sound_are_not_speech(pair):
    assert said(pair.run(2, mouthing=["ben"])) == []
    assert said(pair.run(2, {"ada": 20}, mouthing=["ben"])) == [("ada", 1)]


def test_two_at_once_are_both_reported(pair):
    pair.run(1, {"ada": 20})
    assert said(pair.run(1, {"ada": 20, "ben": -20})) == [("ada", 1), ("ben", 2)]


def test_a_speaker_out_of_view_is_named_by_voice_in_the_base_frame(pair):
    event = pair.run(2, {"cy": 80}, pan_deg=15)
    assert said(event) == [("cy", None)]
    assert event.speakers[0].azimuth_deg == pytest.approx(80, abs=2)


def test_names_follow_a_change_of_seats(pair):
    pair.seats = {3: ("ada", -20), 4: ("ben", 20)}
    assert said(pair.run(1, {"ada": -20})) == [("ada", 3)]


def test_a_name_is_on_one_face_only(pair):
    pair.seats[3] = ("ada", 0)  # her photograph
    assert [face.person for face in pair.run(2).faces].count("ada") == 1


def test_the_robots_own_voice_is_nobody(pair):
    assert said(pair.run(3, {"flo": 70}, own_voice=True)) == []
    assert pair.finish() == {}


def test_a_stranger_keeps_one_label_after_six_minutes_and_a_restart(pair):
    pair.seats[3] = ("di", 0)
    assert said(pair.run(4, {"di": 0})) == [("guest-1", 3)]
    pair.seats = {4: ("ed", 0)}
    assert [face.person for face in pair.run(360).faces] == ["guest-2"]
    snapshot, pair.fusion = pair.fusion.snapshot(), FusionStage(pair.setup)
    pair.fusion.restore(snapshot)
    pair.seats[5] = ("di", 25)
    assert said(pair.run(1, {"di": 25})) == [("guest-1", 5)]


def test_a_voice_learned_in_view_names_its_owner_out_of_view():
    scene = Scene(faces=("ada", "ben"))
    scene.seats = {1: ("ada", 20), 2: ("ben", -20)}
    for name, azimuth_deg in scene.seats.values():
        scene.run(4, {name: azimuth_deg}, direction=False)
        scene.run(1)
    scene.seats = {}
    assert said(scene.run(2, {"ada": 90}, direction=False)) == [("ada", None)]


def test_a_face_gets_the_name_of_a_voice_enrolled_alone():
    scene = Scene(voices=("ada", "ben"))
    scene.seats = {1: ("ada", 20)}
    assert said(scene.run(3, {"ada": 20})) == [("ada", 1)]
    assert scene.aliases == [("guest-1", "ada")]


def test_six_unseen_strangers_get_six_lasting_labels():
    scene, labels = Scene(), []
    for name in [*LOOKS, *LOOKS]:
        labels += said(scene.run(4, {name: 0}, direction=False))
        scene.run(0.6)
    assert len(set(labels)) == 6
    assert labels[:6] == labels[6:]


def test_a_guest_heard_from_aside_keeps_the_label_when_the_head_finds_their_face(pair):
    assert said(pair.run(3, {"di": 70})) == [("guest-1", None)]
    pair.seats = {3: ("di", 70)}
    assert said(pair.run(1, {"di": 70}, pan_deg=70)) == [("guest-1", 3)]


@pytest.mark.parametrize(("owner", "label"), [("di", "guest-1"), ("ed", "ed")])
def test_a_name_given_to_a_voice_yields_to_the_face_that_is_found_there(owner, label):
    scene = Scene(faces=("cy", "ed"), voices=("cy",))
    scene.voices = SOUNDS | {owner: SOUNDS["cy"]}
    assert said(scene.run(2, {owner: 70})) == [("cy", None)]
    scene.seats = {1: (owner, 70)}
    assert said(scene.run(1, {owner: 70}, pan_deg=70)) == [(label, 1)]


def test_a_tick_with_no_messages_is_still_answered(pair):
    verdict, _focus = pair.fusion.step(Inputs(pair.tick + 1))
    assert verdict.event.speakers == ()


def test_the_user_names_a_guest_and_forgets_someone_during_a_run(pair):
    pair.seats[3] = ("di", 0)
    pair.run(1)
    enrolled = Enrolled(prints(["ben", "Di"], [LOOKS["ben"], LOOKS["di"]]))
    changes = [GalleryChange(0, enrolled, "guest-1", "Di"), GalleryChange(0, enrolled, "ada", None)]
    pair.tick += 1
    assert pair.fusion.step(Inputs(pair.tick, changes))[0].aliases == (("guest-1", "Di"),)
    assert [face.person for face in pair.run(1).faces] == ["guest-2", "ben", "Di"]


def test_those_whom_the_head_turns_from_are_remembered_but_not_one_who_is_gone(pair):
    del pair.seats[2]
    pair.run(1)
    assert pair.verdict.remembered == ()
    pair.seats = {}
    pair.run(1, pan_deg=90)
    assert ("ada", 20) in [(one.person, one.azimuth_deg) for one in pair.verdict.remembered]


def test_a_name_that_more_speech_tells_against_is_taken_back_from_the_timeline_too():
    scene = Scene(voices=("ada",))
    scene.seats = {1: ("di", 20)}  # whose voice is at first like Ada's
    scene.voices = SOUNDS | {"di": SOUNDS["ada"]}
    assert said(scene.run(1, {"di": 20})) == [("ada", 1)]
    scene.voices = SOUNDS
    assert said(scene.run(20, {"di": 20})) == [("guest-2", 1)]
    assert scene.finish() == {"guest-2": 21}


def test_a_voice_keeps_its_label_after_six_minutes_of_silence():
    scene = Scene()
    first = [said(scene.run(4, {name: 0}, direction=False)) for name in ("ada", "ben") if scene.run(1)]
    scene.run(360, direction=False)
    assert [
        said(scene.run(2, {name: 0}, direction=False)) for name in ("ada", "ben") if scene.run(1)
    ] == first
    assert len(scene.finish()) == 2


def test_one_turned_from_is_known_by_their_place_but_not_heard_in_a_faces_mirror_image(pair):
    pair.run(3, {"ben": -20})
    pair.seats = {3: ("cy", 70)}
    pair.run(1, pan_deg=70)
    assert said(pair.run(0.2, {"ada": 20}, pan_deg=70)) == [("ada", None)]
    pair.seats = {4: ("cy", 160)}
    pair.run(1, pan_deg=160)
    assert said(pair.run(2, {"cy": 160}, pan_deg=160, mirror_deg=-20)) == [("cy", 4)]


def converse(scene, names, seconds=4):
    for name in names:
        scene.run(seconds, {name: 0}, direction=False)
        scene.run(1, direction=False)


def test_one_voice_has_one_owner_though_the_picture_starts_late():
    scene = Scene()
    scene.run(3, {"ada": 20}, direction=False)
    scene.seats = {1: ("ada", 20), 2: ("ben", -20)}
    assert said(scene.run(6, {"ada": 20}, direction=False)) == [("guest-1", 1)]
    assert scene.finish() == {"guest-1": pytest.approx(9)}
    assert scene.timeline.faces()[1] == "guest-1"


def test_a_listener_in_a_reaction_shot_gets_no_turn():
    scene = Scene()
    for face, name in enumerate(["ada", "ben", "ada", "cy", "di", "ada"]):
        scene.seats = {face: (name, 0)}
        scene.run(3, {"ada": 0}, direction=False)
    faces = scene.timeline.faces() if scene.finish() == {"guest-1": pytest.approx(18)} else {}
    assert [face for face, label in faces.items() if label == "guest-1"] == [0, 2, 5]


def test_sound_alone_gives_overlap_on_the_timeline():
    scene = Scene()
    converse(scene, ["ada", "ben"])
    scene.run(2, {"ada": 0, "ben": 0}, direction=False)
    converse(scene, ["ben"])
    assert sorted(scene.finish().values()) == pytest.approx([6, 10])


def test_lookalikes_whose_mouths_move_apart_are_two_people(monkeypatch):
    monkeypatch.setitem(LOOKS, "ben", unit(LOOKS["ada"] + 0.5 * LOOKS["ben"]))
    monkeypatch.setattr(Scene, "rest_lips", -2.0)
    scene = Scene()
    scene.seats = {1: ("ada", 20), 2: ("ben", -20)}
    converse(scene, ["ada", "ben", "ada", "ben"])
    assert [*scene.finish().values()] == pytest.approx([8, 8])
    assert len(set(scene.timeline.faces().values())) == 2


@pytest.mark.parametrize(
    ("settings", "labels"), [({}, 2), ({"min_speakers": 3}, 3), ({"max_speakers": 1}, 1)]
)
def test_the_number_of_speakers_can_be_set(settings, labels):
    scene = Scene(**settings)
    scene.voices = SOUNDS | {"cy": unit(SOUNDS["ada"] + 0.4 * SOUNDS["cy"])}
    converse(scene, ["ada", "ben", "cy"] * 2)
    assert len(scene.finish()) == labels


def test_a_strangers_unreported_speech_is_not_dated_back_onto_whoever_answers(pair):
    assert said(pair.run(0.4, {"flo": 100})) == []
    pair.run(0.4)
    speakers = [speaker for _ in range(5) for speaker in pair.run(0.2, {"ben": -20}).speakers]
    assert speakers and all(speaker.unreported_s <= 0.2 for speaker in speakers)
    assert pair.finish()["ben"] == pytest.approx(1)


def test_a_name_passes_to_someone_else_without_the_first_bearers_turns():
    scene = Scene()
    converse(scene, ["ada", "ben", "ben"])
    changes = [("guest-1", "Ada"), ("Ada", "Bob"), ("guest-2", "Ada")]
    scene.tick += 1
    renamed = Inputs(scene.tick, [GalleryChange(0, Enrolled(), *change) for change in changes])
    scene.timeline.apply(scene.fusion.step(renamed)[0])
    converse(scene, ["ben"])
    assert scene.finish() == pytest.approx({"Ada": 12, "Bob": 4})


def test_memory_is_bounded_and_people_outlast_the_horizon(monkeypatch):
    monkeypatch.setattr(persons, "HORIZON_S", 70)
    scene, sizes = Scene(), []
    scene.seats = {1: ("ada", 20)}
    for _ in range(2):
        converse(scene, ["ada", "ben", "cy"] * 6)
        sizes.append((len(scene.fusion.snapshot()), len(scene.fusion.persons._archive)))
    assert sizes[1] == pytest.approx(sizes[0], rel=0.2) and sizes[1][0] < 100_000
    assert [*scene.finish().values()] == pytest.approx([48] * 3)
