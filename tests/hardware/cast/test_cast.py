"""The shipped clips, as both engines' parts see and hear them."""

import numpy as np
import pytest

from lookwho.core.geometry import Box
from lookwho.core.hearing.campplus import CamPlusPlus
from lookwho.core.hearing.silero import Silero
from lookwho.core.messages.arrays import unit
from lookwho.core.sight.sface import SFace
from lookwho.core.sight.yunet import YuNet
from lookwho.hardware.cast import PEOPLE_DIR, STRANGER, TALKERS_DIR
from lookwho.hardware.cast.__main__ import write_clip
from lookwho.hardware.cast.face import DrawnFace
from lookwho.hardware.cast.roles import ROLES
from lookwho.hardware.cast.speech import sentence
from lookwho.hardware.room.talkers import Phrase, read_portraits, read_samples, read_talkers
from lookwho.papers.marchegiani.cascades import FaceCascade, features

PUBLISHED_THRESHOLD = 0.363  # SFace's, for one pair


@pytest.fixture(scope="module")
def talkers():
    return read_talkers(TALKERS_DIR)


@pytest.fixture(scope="module")
def people():
    return read_talkers(PEOPLE_DIR)


def portraits(talker):
    return read_portraits(talker.phrases[0])[::12]


def speech(phrase):
    return read_samples(phrase.path)[round(phrase.start_s * 16000) : round(phrase.end_s * 16000)][:32000]


def test_all_but_the_stranger_can_be_enrolled_and_it_is_small(talkers, people):
    assert [talker.name for talker in talkers] == list(ROLES) == [*(p.name for p in people), STRANGER]
    files = [path for path in TALKERS_DIR.parent.rglob("*.*") if "__pycache__" not in path.parts]
    assert sum(path.stat().st_size for path in files) < 2_000_000


def test_the_cascades_find_face_eyes_and_mouth(talkers):
    for talker in talkers:
        found = []
        for image in portraits(talker):
            (face,) = FaceCascade()(image)
            found.append(np.isfinite(features(image, face.box)[:, 0]))
        assert np.mean(found, axis=0).min() >= 0.75, talker.name


def test_yunet_finds_the_faces_and_sface_tells_them_apart(talkers, people, setup):
    embedder = SFace(setup)
    enrolled = np.array([embedder(portraits(person)[:1])[0] for person in people])
    for index, talker in enumerate(talkers):
        images = portraits(talker)[:3]
        assert [len(YuNet(setup)(image)) for image in images] == [1] * 3
        assert ((embedder(images) @ enrolled.T > PUBLISHED_THRESHOLD) == (np.arange(3) == index)).all()


def test_camplusplus_tells_the_voices_apart(talkers, people, setup):
    embed = CamPlusPlus(setup)
    enrolled = unit(np.array([sum(embed(speech(p)) for p in person.phrases[:3]) for person in people]))
    scores = np.array([[enrolled @ embed(speech(p)) for p in talker.phrases[:3]] for talker in talkers])
    own = np.broadcast_to(np.eye(4, 3, dtype=bool)[:, None], scores.shape)
    assert scores[own].min() > scores[~own].max()


def test_silero_hears_speech_where_the_labels_have_it(talkers, setup):
    for talker in talkers:
        phrase, hear = talker.phrases[0], Silero(setup)
        samples = read_samples(phrase.path)
        heard = (
            np.concatenate([hear(b) for b in samples[: len(samples) // 3200 * 3200].reshape(-1, 3200)]) > 0.5
        )
        times_s = np.arange(len(heard)) * 0.04
        assert heard[(times_s > phrase.start_s) & (times_s < phrase.end_s)].mean() > 0.9
        assert not heard[times_s < phrase.start_s - 0.1].any()


def test_a_new_clip_has_its_lips_in_step_with_its_sound(tmp_path):
    (looks, voice), rng, path = ROLES["ada"], np.random.default_rng(5), tmp_path / "clip.mp4"
    write_clip(path, DrawnFace(looks), voice, sentence(8, voice.pace, 0.3, rng), rng)
    mouth = Box(113, 155, 30, 25)
    images = np.array(read_portraits(Phrase(path, 0, 2)))
    darkness = -images[:, mouth.y : mouth.y + mouth.height, mouth.x : mouth.x + mouth.width].mean(
        axis=(1, 2, 3)
    )
    loudness = np.pad(read_samples(path), (320, 32000))[: 640 * len(images)].reshape(-1, 640).std(axis=1)
    likeness = {lag: np.corrcoef(np.roll(darkness, lag), loudness)[0, 1] for lag in range(-5, 6)}
    assert abs(max(likeness, key=likeness.get)) <= 1 and likeness[0] > 0.5
