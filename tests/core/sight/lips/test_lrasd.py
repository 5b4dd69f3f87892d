import subprocess
import sys

import msgspec
import numpy as np
import pytest

from lookwho.configs.lips import Lips
from lookwho.configs.settings import Settings
from lookwho.core.activity.senses import Senses
from lookwho.core.errors import BadInput
from lookwho.core.geometry import Box
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.setup import Setup
from lookwho.core.messages.sight import FaceReport
from lookwho.core.models.pretrained import needed_models
from lookwho.core.models.trained import fit_of
from lookwho.core.parts import Inputs
from lookwho.core.sight.lips import lrasd
from lookwho.core.sight.lips.choice import lip_reader, lips_sound
from lookwho.core.sight.lips.synchrony import sound_signals
from lookwho.training import synchrony as synchrony_training


@pytest.fixture(scope="module")
def reference(models):
    return dict(np.load(models / "lrasd_reference.npz"))


@pytest.fixture(scope="module")
def talk(sentence):
    """Four sentences by someone that the synchrony filters were not fitted on."""
    parts = [sentence("s30", index) for index in (0, 1, 2, 0)]
    frames, boxes, mono, speaking = zip(*parts, strict=True)
    flat = [[item for part in lists for item in part] for lists in (frames, boxes)]
    return *flat, np.concatenate(mono), np.concatenate(speaking)


@pytest.fixture(scope="module")
def other_voice(sentence):
    """Someone else who never pauses."""
    parts = [sentence("s4", index) for index in range(3)]
    return np.resize(np.concatenate([part.mono[part.speaking.repeat(640)] for part in parts]), 280 * 640)


def test_a_plain_pass_matches_the_authors(setup, reference):
    picture = lrasd.PictureEncoder(lrasd.network("picture", setup, 112), 112)(reference["faces"])
    (sound,) = lrasd.network("sound", setup)(mfcc=reference["mfcc"])
    (logits,) = lrasd.network("head", setup)(sound=sound, picture=picture)
    np.testing.assert_allclose(logits, reference["logits"], atol=1e-3)


def test_streaming_matches_a_plain_pass_where_it_is_settled(setup, reference):
    faces, network = reference["faces"][:, 24:88, 24:88].copy(), lrasd.network("picture", setup)
    plain, encoder = lrasd.PictureEncoder(network)(faces), lrasd.PictureEncoder(network)
    streamed = np.vstack([encoder(faces[:25]), encoder(faces[25:])])
    settled = np.r_[:16, 34:50]  # nine frames from the cut
    np.testing.assert_allclose(streamed[settled], plain[settled], atol=1e-4)
    # What comes just after the cut still gains from the past.
    cold = lrasd.PictureEncoder(network)(faces[25:])
    assert np.abs(streamed - plain)[25:30].mean() < np.abs(cold - plain[25:])[:5].mean()


def test_sound_in_blocks_is_the_sound_in_one_piece(setup, sentence):
    mono, encode = sentence("s4", 0).mono[:32000], lips_sound(setup)
    *_, (features, signals) = (encode(block) for block in mono.reshape(-1, 3200))
    whole = lrasd.frame_cepstra(lrasd.mfcc_of(np.pad(mono, (lrasd.MFCC_OVERLAP_SAMPLES, 0))))
    np.testing.assert_allclose(signals, sound_signals(whole, fit_of("synchrony", setup)), atol=1e-3)
    assert features.dtype == signals.dtype == np.float32
    assert features.nbytes < 6000


@pytest.mark.parametrize("gain", [1, 0.02])
def test_rises_with_a_turn_and_falls_though_another_talks_on(setup, sentence, scores, other_voice, gain):
    frames, boxes, mono, speaking = sentence("s1", 0)
    start, end = np.flatnonzero(speaking)[[0, -1]]
    mono = np.concatenate([mono[: end * 640], other_voice[end * 640 : len(mono)]])
    log_odds = scores(setup, frames, boxes, gain * mono)
    assert log_odds[start + 3 : start + 8].mean() > 0.5
    assert log_odds[speaking].mean() > 1
    assert log_odds[end + 8 :].mean() < 0


def test_a_still_face_scores_far_below_a_speaking_one(setup, talk, scores):
    frames, boxes, mono, speaking = talk
    still, moving = (
        scores(setup, seen, boxes, mono)[speaking] for seen in (frames[:1] * len(frames), frames)
    )
    assert np.nanmean(still) < 0.5 and np.nanmean(moving) > 2.5


def delay_of(setup, frames, boxes, sound):
    """As fusion finds it from one face."""
    reader, encode, senses = lip_reader(setup), lips_sound(setup), Senses(setup.rig)
    for tick in range(min(len(frames) // 5, len(sound) // 3200)):
        at, (features, signals) = slice(5 * tick, 5 * tick + 5), encode(sound[3200 * tick :][:3200])
        reader.watch(frames[at], boxes[at], features)
        report = FaceReport(tick, 1, boxes[0], lips=reader.read(), articulation=reader.articulation)
        senses.update(Inputs(tick, [report, Hearing(tick, np.ones(5), articulation=signals)]))
    return senses.delay.seconds


@pytest.mark.parametrize("delay_s", [-0.6, -0.2, 0, 0.32, 0.6])
def test_the_delay_between_a_mouth_and_its_sound_is_found(setup, talk, delay_s):
    frames, boxes, mono, _ = talk
    found_s = delay_of(setup, frames, boxes, np.roll(mono, round(delay_s * 16000)))
    assert found_s == pytest.approx(delay_s, abs=0.07)


def test_no_delay_is_found_with_anothers_sound(setup, talk, other_voice):
    assert delay_of(setup, *talk[:2], other_voice) is None


def test_a_read_after_a_pause_encodes_two_blocks_and_still_tells(setup, sentence, scores, monkeypatch):
    frames, boxes, mono, _ = sentence("s1", 0)
    encoded, encode = [], lrasd.PictureEncoder.__call__
    monkeypatch.setattr(lrasd.PictureEncoder, "__call__", lambda s, f: encoded.append(len(f)) or encode(s, f))
    log_odds = scores(setup, frames, boxes, mono, reads=lambda block: block in (1, 7, 13))
    assert sum(encoded) == 30
    assert log_odds[35:40].min() > 0 > log_odds[65:].max()


def test_says_nothing_without_sound_and_resumes_with_it(setup, sentence):
    frames, boxes, mono, _ = sentence("s1", 0)
    reader, encode, told = lip_reader(setup), lips_sound(setup), []
    for block in range(6):
        sound = encode(mono[3200 * block :][:3200])[0]
        reader.watch(frames[5 * block :][:5], boxes[:5], None if block in (2, 3) else sound)
        told.append(reader.read() is not None)
    assert told == [False, True, False, False, True, True]
    np.testing.assert_array_equal(reader.read(), reader.read())


def test_black_frames_digital_silence_and_a_box_outside_give_a_plain_no(setup, scores):
    log_odds = scores(setup, [np.zeros((40, 40), np.uint8)] * 15, [Box(90, -50, 3, 3)] * 15, np.zeros(9600))
    assert (log_odds[5:] < 0).all()


def test_a_reader_loads_no_heavy_library_once_the_graphs_are_built(setup):
    lip_reader(setup)
    code = (
        "import sys; from lookwho.core.sight.lips.choice import *; "
        "lip_reader(Setup(models_dir=sys.argv[1])); "
        "assert not {'onnx', 'scipy', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, setup.models_dir], check=True)


def test_the_setting_outranks_the_engine():
    assert "lrasd" in needed_models(Settings())
    assert needed_models(Settings(engine="classic")) == []
    chosen = Setup(Settings(engine="classic", lips=Lips(reader="hmm")))
    assert needed_models(chosen.settings)[-1:] == ["landmarker"]
    assert lips_sound(chosen) is None


def test_filters_fitted_on_others_tell_a_dubbed_face(setup, sentence, talk, other_voice):
    clips = [
        synchrony_training.MouthClip(*sentence(name, index))
        for name in ("s1", "s4", "s5")
        for index in range(5)
    ]
    fit = {f"synchrony.{name}": array for name, array in synchrony_training.fit(clips).items()}
    own = msgspec.structs.replace(setup, trained=fit)
    frames, boxes, mono, _ = talk
    assert delay_of(own, frames, boxes, mono) == pytest.approx(0, abs=0.07)
    assert delay_of(own, frames, boxes, other_voice) is None
    with pytest.raises(BadInput, match="20 s"):
        synchrony_training.fit(clips[:1])
