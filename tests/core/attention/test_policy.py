"""The policy in closed loop, with senses that report a script as fusion and the localiser would."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from lookwho.bench.closed_loop import follow
from lookwho.configs.attention import Attention
from lookwho.configs.head import Head
from lookwho.configs.rig import Camera, Microphones, Rig
from lookwho.configs.settings import Settings
from lookwho.core.attention.places import Places
from lookwho.core.attention.policy import Gaze
from lookwho.core.errors import BadInput
from lookwho.core.geometry import AZIMUTHS_DEG, Bearing, wrap_deg
from lookwho.core.messages.clock import FRAME_S, frame_times_s
from lookwho.core.messages.fusion import Event, Face, Speaker, Verdict
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.inputs import Poses
from lookwho.core.messages.setup import Setup
from lookwho.hardware.room.scenario import STEREO_RIG, Scenario, SoundSource, Spot, Take, standing
from lookwho.hardware.room.simulator import held
from lookwho.hardware.room.talkers import Phrase, Talker
from lookwho.scoring.head import looks

ON_DESK = Rig(Camera(80), Microphones(STEREO_RIG.microphones.positions_m, mount="base"))
MONO = Rig(Camera(80))


def person(name, azimuth_deg, *spans, height_m=0.0):
    takes = tuple(Take(start_s, Phrase(Path(), 0, end_s - start_s)) for start_s, end_s in spans)
    return SoundSource(Talker(name, ()), (standing(Spot(azimuth_deg, 1.5, height_m)),), takes)


def scripted(*, own_voice=False, camera=True, trusted=True, averted=()):
    def senses(setup, room):
        people, microphones = room.scenario.people, setup.rig.microphones

        def sense(poses):
            times_s, pan_deg = frame_times_s(poses.tick), poses.poses[-1].azimuth_deg
            speech = np.array([any(p.speaking(t) for p in people) for t in times_s], np.float32)
            faces, speakers, ratio = [], [], np.zeros(len(AZIMUTHS_DEG))
            for index, who in enumerate(people):
                bearing, speaks = who.spot(times_s[-1]).bearing, who.speaking(times_s[2])
                seen = camera and abs(wrap_deg(bearing.azimuth_deg - pan_deg)) < 36
                if seen:
                    facing = float(who.name not in averted)
                    faces.append(
                        Face(index, (0, 0, 9, 9), who.name, True, float(speaks), *bearing, facing=facing)
                    )
                if speaks and who.speaking(times_s[2] - 0.3):
                    speakers.append(Speaker(who.name, True, index if seen else None, None, 0.9))
                if speaks:
                    off = np.radians(bearing.azimuth_deg - pan_deg * (microphones.mount == "head"))
                    ratio += np.exp(-0.5 * ((np.sin(np.radians(AZIMUTHS_DEG)) - np.sin(off)) / 0.04) ** 2)
            direction = np.log(0.03 + 0.97 * ratio / ratio.mean()) if ratio.any() else ratio
            direction = direction if microphones.positions_m else None
            verdict = Verdict(poses.tick, Event(0.0, tuple(speakers), tuple(faces)), trusts_direction=trusted)
            return verdict, Hearing(poses.tick, speech, direction, own_voice=own_voice)

        return sense

    return senses


def run(*people, seconds=8, rig=STEREO_RIG, prefer_facing=False, **options):
    scenario = Scenario(seconds, people, rig=rig)
    track = follow(
        Setup(Settings(attention=Attention(prefer_facing=prefer_facing))), scenario, scripted(**options)
    )
    return np.array(track), looks(scenario, track)


def at(track, time_s):
    return track[round(time_s / FRAME_S)]


@pytest.mark.parametrize("rig", [STEREO_RIG, ON_DESK])
def test_turns_to_a_voice_out_of_view_and_centres_the_face(rig):
    track, (first, second) = run(person("a", 60, (1, 3), height_m=0.4), person("b", -15, (3.5, 7)), rig=rig)
    assert first.delay_s < 1.1 and second.delay_s < 1.2
    assert max(first.overshoot_deg, second.overshoot_deg) < 1
    assert at(track, 3) == pytest.approx((60, 15), abs=2)
    assert track[-1] == pytest.approx((-15, 0), abs=2)


@pytest.mark.parametrize(
    ("prefer", "averted", "drawn"), [(True, "b", False), (True, "", True), (False, "b", True)]
)
def test_a_short_remark_by_someone_turned_away_can_be_passed_over(prefer, averted, drawn):
    people = person("a", 0, (0.5, 2)), person("b", 25, (3, 3.6), (5, 8))
    track, _ = run(*people, prefer_facing=prefer, averted=averted)
    assert (at(track, 4.8)[0] > 20) == drawn and track[-1, 0] == pytest.approx(25, abs=2)


def test_goes_by_sight_alone_while_fusion_distrusts_direction():
    track, _ = run(person("a", 60, (1, 3)), person("b", -15, (3.5, 7)), trusted=False)
    assert track[:, 0].max() < 1 and track[-1] == pytest.approx((-15, 0), abs=2)


@pytest.mark.parametrize("rig", [STEREO_RIG, ON_DESK])
@pytest.mark.parametrize("azimuth_deg", [125, -145])
def test_finds_a_speaker_behind(rig, azimuth_deg):
    track, _ = run(person("a", azimuth_deg, (1, 8)), person("b", 0), rig=rig)
    assert at(track, 5.5)[0] == track[-1, 0] == pytest.approx(azimuth_deg, abs=2)


@pytest.mark.parametrize("listeners", [(), (person("b", 0, (0.2, 1.5)),)])
def test_steps_aside_to_find_a_speaker_straight_behind(listeners):
    track, _ = run(person("a", 180, (2, 8)), *listeners)
    assert abs(at(track, 6.5)[0]) == abs(track[-1, 0]) == pytest.approx(150, abs=5)


@pytest.mark.parametrize("first_deg", np.arange(10, 12, 0.25))
def test_never_sweeps_past_a_speaker_to_the_mirror_image(first_deg):
    _, (*_, look) = run(person("a", first_deg, (0.2, 2)), person("b", 60.7, (2.6, 5)), seconds=5)
    assert look.overshoot_deg < 1


def test_without_a_camera_it_checks_once_and_then_rests_on_the_voice():
    track, _ = run(person("a", 0, (1, 12)), seconds=12, camera=False)
    assert abs(track[round(5 / FRAME_S) :, 0]).max() < 6


@pytest.mark.parametrize("holder", [[(0.5, 8)], [(0.5, 3.1), (3.6, 8)]], ids=["over", "into a breath"])
@pytest.mark.parametrize("azimuth_deg", [25, 70])
def test_holds_through_an_interjection(holder, azimuth_deg):
    track, _ = run(person("a", 0, *holder), person("b", azimuth_deg, (3, 3.6)))
    assert not track.any()


def test_yields_to_an_interruption_that_lasts():
    track, _ = run(person("a", 0, (0.5, 4)), person("b", 70, (3, 8)))
    assert at(track, 4)[0] == 0
    assert at(track, 6)[0] == pytest.approx(70, abs=2)


def test_follows_a_walker_smoothly():
    walker = replace(person("a", 0, (0.5, 2)), stays=(((2, Spot(0)), (7, Spot(80)), (99, Spot(80))),))
    track, _ = run(walker)
    assert at(track, 4.5)[0] == pytest.approx(40, abs=8)
    assert np.diff(track[:, 0]).min() >= 0
    assert track[-1, 0] == pytest.approx(80, abs=2)


def test_with_one_microphone_it_goes_to_where_the_named_speaker_was_seen():
    track, _ = run(person("a", 30, (0.5, 3)), person("b", -30, (4, 8)), rig=MONO)
    assert (at(track, 3)[0], track[-1, 0]) == (30, -30)


def test_comes_back_from_a_voice_that_has_no_face():
    gone = replace(person("b", 70, (3, 3.6)), stays=(((0, Spot(70)), (3.6, Spot(70)), (3.7, Spot(170))),))
    track, _ = run(person("a", 10, (0.5, 2)), gone, seconds=9)
    assert at(track, 5)[0] > 55
    assert track[-1, 0] == pytest.approx(10)


def test_the_robots_own_voice_turns_nothing():
    assert not run(person("robot", 60, (1, 8)), own_voice=True)[0].any()


def test_keeps_within_the_heads_limits():
    head = Head("ptu", "unused", pan_limits_deg=(-20, 40), tilt_limits_deg=(-5, 5))
    rig = Rig(STEREO_RIG.camera, STEREO_RIG.microphones, head)
    track, _ = run(person("a", 70, (1, 3), height_m=0.8), person("b", -80, (4, 8)), rig=rig)
    assert track.max(axis=0) == pytest.approx((40, 5))
    assert -20 <= track[:, 0].min() < -15


def test_a_person_can_hold_or_point_the_head():
    face = Face(1, (0, 0, 9, 9), "a", True, 1.0, 20.0, 0.0)
    verdict = Verdict(0, Event(0.0, (Speaker("a", True, 1, 20.0, 1.0),), (face,)))
    gaze = Gaze(Setup())

    def target():
        return [gaze.step(verdict, None, held(tick, Bearing(5))) for tick in range(6)][-1]

    assert gaze.step(None, None, held(0, Bearing(5))) is None
    gaze.hold()
    assert target() == Bearing(5)
    gaze.point(Bearing(-170, 80))
    assert target() == Bearing(-150, 25)
    with pytest.raises(BadInput):
        gaze.point(Bearing(float("nan")))
    gaze.release()
    assert target() == Bearing(20)


def round_table(front_deg, back_deg, *last):
    """Both have been seen, and the head is back on a third person at -45 when the last turn starts."""
    return (
        person("front", front_deg, (0.2, 1.6), *([(9, 12)] if "front" in last else [])),
        person("back", back_deg, (2.2, 4.6), *([(9, 12)] if "back" in last else [])),
        person("side", -45, (5.2, 8.4)),
    )


@pytest.mark.parametrize(("who", "within_s"), [("front", 0.8), ("back", 1.45)])
def test_tells_two_people_apart_who_would_be_mirror_images(who, within_s):
    track, found = run(*round_table(0, 90, who), seconds=12)
    assert abs(at(track, 8.8)[0] + 45) < 5
    assert found[-1].delay_s < within_s
    assert max(look.overshoot_deg for look in found) < 1


def test_rests_on_the_face_where_nobody_is_anothers_mirror_image():
    track, found = run(*round_table(0, 70, "back"), seconds=12)
    assert at(track, 8.8)[0] == pytest.approx(-45, abs=1)
    assert found[-1].overshoot_deg < 1


def test_turns_at_once_to_someone_remembered_straight_behind():
    people = person("a", 90, (0.2, 2.5), (7, 10)), person("b", -90, (3, 6.4))
    _, (*_, look) = run(*people, seconds=10)
    assert look.away_deg > 170 and look.delay_s < 1.7


def test_ears_that_have_misled_are_not_trusted_to_pass_over_the_person_in_front():
    places = Places()
    places.see("front", Bearing(0))
    places.see("back", Bearing(90))
    places.missed(0.5)
    assert places.behind([8, 90]) == "back"
    assert places.behind([1, 97]) is None
    places.missed(7)
    assert places.behind([8, 90]) is None


def test_a_turn_is_not_undone_by_a_face_that_seems_to_speak_while_the_motors_run():
    def senses(setup, room):
        sense = scripted()(setup, room)

        def mistaken(poses):
            verdict, hearing = sense(poses)
            faces = verdict.event.faces
            if poses.tick > 15 and any(face.id == 0 for face in faces):
                verdict = Verdict(poses.tick, Event(0.0, (Speaker("a", True, 0, 0.0, 0.9),), faces))
            return verdict, hearing

        return mistaken

    scenario = Scenario(6, (person("a", 0, (0.2, 2)), person("b", 50, (3, 6))))
    assert looks(scenario, follow(Setup(), scenario, senses))[-1].delay_s < 1


def test_the_echo_of_the_motors_is_not_taken_for_a_voice():
    ahead = np.where(abs(AZIMUTHS_DEG - 8) < 3, 4.0, -3.5)
    gaze = Gaze(Setup(rig=STEREO_RIG))
    gaze.step(None, None, Poses(0, tuple(Bearing(deg) for deg in (-20, -15, -10, -5, -1))))
    assert gaze.step(None, Hearing(1, np.ones(5), ahead), held(1, Bearing())) is None
    assert gaze.step(None, Hearing(2, np.ones(5), ahead), held(2, Bearing())) is not None
