import numpy as np
import pytest

from lookwho.configs.rig import Camera, Microphones, Rig
from lookwho.core.geometry import Bearing, Box, Lens, offsets_deg
from lookwho.core.messages.fusion import GalleryChange
from lookwho.core.messages.hearing import Hearing, Voice
from lookwho.core.messages.inputs import Poses
from lookwho.core.messages.setup import Enrolled, Prints, Setup
from lookwho.core.messages.sight import FaceReport, View
from lookwho.core.parts import Inputs
from lookwho.papers.marchegiani.fusion import TrialFusion

RIG = Rig(Camera(80), Microphones(((0, 0.1), (0, -0.1))))
LENS = Lens((1280, 720), 80)
NAMES = ("ada", "ben", "cleo", "dev", "eve", "fay")
RANDOM = np.random.default_rng(0)
LOOKS = {name: np.float32([*RANDOM.normal(size=100), *RANDOM.random(960)]) for name in NAMES}
VOICES = {name: RANDOM.normal(0, 6, 18) for name in NAMES}
PAIR = {1: ("ada", 20), 2: ("ben", -20)}


def gallery(*names):
    return Enrolled(Prints(names, np.array([LOOKS[name] for name in names])) if names else Prints.empty())


class Talk:
    """Steps the stage with the messages that the other stages would send."""

    def __init__(self, *enrolled):
        self.setup = Setup(rig=RIG, enrolled=gallery(*enrolled))
        self.fusion, self.enrolled, self.tick = TrialFusion(self.setup), enrolled, 0
        self.random = np.random.default_rng(1)

    def __call__(self, faces, voice=None, *, at=None, lips=(), sound=True, own=False, extra=(), ticks=8):
        for _ in range(ticks):
            self.tick += 1
            messages = [*self._seen(faces, lips), *(self._heard(voice, at, own) if sound else ()), *extra]
            self.verdict = self.fusion.step(Inputs(self.tick, messages))[0]
        return [(speaker.person, speaker.face) for speaker in self.verdict.event.speakers]

    def _seen(self, faces, moving):
        yield View(self.tick, LENS.size if faces else None, tuple(faces))
        for face, (name, azimuth_deg) in faces.items():
            x, y = LENS.point(Bearing(azimuth_deg), Bearing())
            lips = np.full(5, 2 if name in moving else -2, np.float32)
            yield FaceReport(self.tick, face, Box(x - 40, y - 40, 80, 80), None, lips, LOOKS[name], 1.0)

    def _heard(self, name, azimuth_deg, own):
        direction = None if azimuth_deg is None else 6 * np.exp(-((offsets_deg(azimuth_deg) / 6) ** 2)) - 3
        yield Hearing(self.tick, np.full(5, 0.95 if name else 0.02), direction, own_voice=own)
        if name:
            listed = {name: 1.0} if name in self.enrolled else {}
            yield Voice(self.tick, 1, None, listed, self.random.normal(VOICES[name], 5, (14, 18)))

    @property
    def labels(self):
        return [face.person for face in self.verdict.event.faces]


def test_names_the_speaker_and_nobody_in_a_pause():
    talk = Talk("ada", "ben", "cleo")
    assert talk(PAIR, "ada", at=20, lips=["ada"]) == [("ada", 1)]
    assert talk.verdict.event.speakers[0].azimuth_deg == pytest.approx(20, abs=0.2)
    assert talk(PAIR, "ben", at=-20, lips=["ben"], ticks=3) == [("ben", 2)]
    assert talk(PAIR, lips=["ada"]) == []


@pytest.mark.parametrize("enrolled", [(), ("ada", "ben")])
def test_direction_tells_a_speaker_from_one_who_mouths(enrolled):
    assert Talk(*enrolled)(PAIR, "ben", at=-20, lips=["ada", "ben"])[0][1] == 2


def test_a_face_far_from_the_voice_takes_no_part_even_if_the_voice_sounds_like_theirs():
    assert Talk("ada", "ben")(PAIR, "ada", at=-20, lips=["ada", "ben"])[0] == ("ben", 2)


def test_any_cue_may_be_missing():
    assert Talk("ada", "ben")(PAIR, "ben", lips=["ada", "ben"]) == [("ben", 2)]
    assert Talk("ada", "ben")(PAIR, lips=["ben"], sound=False) == [("ben", 2)]
    assert Talk("ada", "ben")({}, "ben") == [("ben", None)]
    assert Talk().fusion.step(Inputs(3))[0].event.speakers == ()


def test_a_voice_out_of_view_gets_its_name_and_direction():
    talk = Talk("ada", "ben", "cleo")
    assert talk(PAIR, "cleo", at=70) == [("cleo", None)]
    assert talk.verdict.event.speakers[0].azimuth_deg == pytest.approx(70, abs=1)


def test_a_stranger_keeps_one_label_after_minutes_away_and_a_restart():
    talk = Talk("ada")
    assert talk(PAIR, "ben", at=-20, lips=["ben"]) == [("guest-1", 2)]
    talk({3: ("eve", 0)})
    talk.tick += 1500
    snapshot, talk.fusion = talk.fusion.snapshot(), TrialFusion(talk.setup)
    talk.fusion.restore(snapshot)
    talk({4: ("ben", 10), 5: ("fay", 30)})
    assert talk.labels == ["guest-1", "guest-3"]


def test_six_guests_are_told_apart_by_voice_alone():
    talk = Talk()
    for _ in range(2):
        for number, name in enumerate(NAMES, 1):
            assert talk({}, name, ticks=15) == [(f"guest-{number}", None)]
            talk({}, ticks=3)


def test_names_follow_faces_that_swap_places_within_their_tracks():
    talk = Talk("ada", "ben")
    talk(PAIR)
    talk({1: ("ben", 20), 2: ("ada", -20)}, ticks=3)
    assert talk.labels == ["ben", "ada"]


def test_the_robots_own_voice_makes_no_speaker_no_guest_and_no_voice():
    talk = Talk("ada", "ben")
    assert talk(PAIR, "eve", at=90, lips=["ada"], own=True, ticks=20) == []
    assert talk.verdict.remembered == ()
    assert talk.fusion.state.listener.room.seconds == 0


def test_what_is_sensed_in_a_saccade_is_ignored():
    talk = Talk("ada", "ben")
    talk(PAIR, "ada", at=20, lips=["ada"], extra=[Poses(1, tuple(Bearing(5.0 * n) for n in range(5)))])
    assert (talk.labels, talk.fusion.state.direction) == ([None, None], None)


def test_the_user_names_a_guest_and_forgets_someone():
    talk = Talk("ada")
    talk(PAIR)
    talk(PAIR, extra=[GalleryChange(0, gallery("ada", "ben"), "guest-1", "ben")], ticks=1)
    assert (talk.labels, talk.verdict.aliases) == (["ada", "ben"], (("guest-1", "ben"),))
    talk(PAIR, extra=[GalleryChange(0, gallery("ben"), "ada", None)], ticks=1)
    assert talk(PAIR, "ada", at=20, lips=["ada"]) == [("guest-2", 1)]
    assert b"ada" not in talk.fusion.snapshot()
