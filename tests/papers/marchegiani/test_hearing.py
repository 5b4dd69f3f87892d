import numpy as np
import pytest

from lookwho.configs.rig import Microphones
from lookwho.core.errors import BadInput
from lookwho.core.geometry import AZIMUTHS_DEG
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.setup import Enrolled, Prints, Setup
from lookwho.core.models.trained import fit_of
from lookwho.core.parts import Inputs
from lookwho.hardware.room.talkers import clips_in, loud_spans, read_samples
from lookwho.papers.marchegiani.cepstra import cepstra
from lookwho.papers.marchegiani.direction import CrossCorrelation
from lookwho.papers.marchegiani.mixtures import Mixtures, expectation, fit_mixture, modes
from lookwho.papers.marchegiani.speech import SvmDetector, is_speech
from lookwho.papers.marchegiani.svm_training import fit_background, fit_svm, spoken_shares
from lookwho.papers.marchegiani.unseen import NAMING_SHARE
from lookwho.papers.marchegiani.voice import HoldFilter, Lister, MixtureEmbedder, MixtureScorer

SPEECH = np.ones(5, np.float32)


def blocks(sound):
    return sound[: len(sound) // 3200 * 3200].reshape(-1, 3200)


def spoken(folder, count=3):
    sounds = [read_samples(path) for path in clips_in(folder)[:count]]
    return [s[int(start * 16000) : int(end * 16000)] for s in sounds for start, end in loud_spans(s)]


def with_pauses(data, person):
    parts, spans = [], []
    for speech in spoken(data / "talkers" / person, 5):
        start_s = sum(map(len, parts)) / 16000 + 1
        parts += [np.zeros(16000), speech]
        spans.append((start_s, start_s + len(speech) / 16000))
    sound = np.concatenate(parts)
    return sound + np.random.default_rng(0).normal(0, sound.std() / 10, len(sound)), spans


@pytest.mark.parametrize("gain", [1, 0.001])
def test_the_svm_tells_speech_from_noise_at_any_gain(data, gain):
    sound, spans = with_pauses(data, "s4")
    for fit in (fit_of("svm", Setup()), fit_svm([with_pauses(data, "s1")])):
        detector = SvmDetector(fit)
        said = np.array([is_speech(detector(block * gain)) for block in blocks(sound)])
        assert (said == (spoken_shares(len(sound), spans) >= 0.5)).mean() > 0.85


@pytest.mark.parametrize("level", [0, 0.2])
def test_silence_and_a_steady_noise_are_not_speech(level):
    detector = SvmDetector(fit_of("svm", Setup()))
    assert not any(is_speech(detector(b)) for b in np.random.default_rng(0).normal(0, level, (30, 3200)))


def test_the_svm_refuses_to_train_without_pauses():
    with pytest.raises(BadInput, match="2 s without"):
        fit_svm([(np.ones(160_000), [(0, 10)])])


def test_held_frames_repeat_the_last_and_never_count_as_speech():
    hold = HoldFilter()
    for frame in ("a", None, None, "b"):
        hold.push(frame)
    assert [frame for frame, _ in hold.frames] == ["a", "a", "a", "b"]
    assert hold.speech() == ["a", "b"]
    for _ in range(5):
        hold.push(None)
    assert hold.speech() == []


@pytest.mark.parametrize("lead", [-6, 0, 4])
def test_cross_correlation_finds_the_delay(data, lead):
    sound = spoken(data / "talkers/s1")[0]
    finder = CrossCorrelation(Microphones(positions_m=((0, 0.1), (0, -0.1))))
    pairs = np.stack([blocks(sound), blocks(np.roll(sound, lead))], axis=1)
    pairs += np.random.default_rng(0).normal(0, sound.std() / 10, pairs.shape)
    total = sum(finder(pair, SPEECH) for pair in pairs)
    found_deg = AZIMUTHS_DEG[np.where(np.abs(AZIMUTHS_DEG) <= 90, total, -np.inf).argmax()]
    assert found_deg == pytest.approx(np.degrees(np.arcsin(lead / 16000 * 343 / 0.2)), abs=2)
    assert not finder(pairs[0], 0 * SPEECH).any()


def test_there_are_18_cepstra_and_they_ignore_loudness(data):
    block = blocks(spoken(data / "talkers/s1")[0])[1]
    assert cepstra(block).shape[1] == 18
    assert cepstra(block / 1000) == pytest.approx(cepstra(block), abs=0.01)


def test_mean_shift_sizes_and_starts_the_mixture():
    random = np.random.default_rng(0)
    centres = random.normal(0, 10, (9, 18))
    frames = random.normal(centres[random.integers(9, size=900)])
    assert len(modes(frames, 10)) == 9
    rows = fit_mixture(frames)
    assert 7 <= len(rows) <= 15
    assert rows[:, 0].sum() == pytest.approx(1)


def test_equation_3_is_the_mean_posterior_of_the_mixtures():
    from scipy.stats import norm

    mixtures = Mixtures(Prints(("a", "a", "b"), np.array([[0.25, 0, 1], [0.75, 3, 4], [1, -1, 9.0]])))
    x = np.array([-2.0, 0.5, 4])
    a, b = 0.25 * norm.pdf(x) + 0.75 * norm.pdf(x, 3, 2), norm.pdf(x, -1, 3)
    shares = expectation(mixtures.log_likelihoods(x[:, None], ["b", "a"]))
    assert shares == pytest.approx([(b / (a + b)).mean(), (a / (a + b)).mean()])


def test_the_scorer_lists_the_speaker_first_and_ignores_the_robot(data):
    rows = {name: MixtureEmbedder()(spoken(data / "people" / name)) for name in ("s1", "s4", "s26")}
    assert all(7 <= len(model) <= 15 for model in rows.values())
    prints = Prints(tuple(name for name in rows for _ in rows[name]), np.concatenate(list(rows.values())))
    for name in rows:
        scorer = MixtureScorer(Setup(enrolled=Enrolled(voices=prints)))
        for tick, block in enumerate(blocks(np.concatenate(spoken(data / "talkers" / name)))[:7]):
            (voice,) = scorer.step(Inputs(tick, [Hearing(tick, SPEECH, mono=block)]))
        assert (next(iter(voice.candidates)), voice.span_s) == (name, 1)
    for hearing in ([Hearing(8, SPEECH, mono=block, own_voice=True)], [Hearing(8)], []):
        assert scorer.step(Inputs(8, hearing))[0].features is None


def test_the_background_model_keeps_a_stranger_from_the_only_name(data):
    rows = MixtureEmbedder()(spoken(data / "people/s1"))
    background = fit_background([with_pauses(data, name) for name in ("s4", "s5", "s29")])
    enrolled = Enrolled(voices=Prints(("s1",) * len(rows), rows))
    for trained in ({}, {"background.mixture": background["mixture"]}):
        lister = Lister(Setup(enrolled=enrolled, trained=trained))
        own, other = (cepstra(np.concatenate(spoken(data / who))) for who in ("talkers/s1", "people/s23"))
        assert lister(own, ["s1"])["s1"] > NAMING_SHARE > lister(other, ["s1"]).get("s1", 0)


def test_too_little_speech_makes_no_model():
    assert len(MixtureEmbedder()([])) == len(MixtureEmbedder()([np.zeros(16000, np.float32)])) == 0
