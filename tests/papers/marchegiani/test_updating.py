import numpy as np
import pytest

from lookwho.configs.classic import Classic
from lookwho.configs.settings import Settings
from lookwho.core.geometry import Box
from lookwho.core.messages.hearing import Hearing
from lookwho.core.messages.setup import Enrolled, Prints, Setup
from lookwho.core.parts import Inputs
from lookwho.papers.marchegiani import voice
from lookwho.papers.marchegiani.crowd import Crowd, FaceRegion, Recogniser
from lookwho.papers.marchegiani.updating import SEARCH_TICKS, Presence

SETTINGS = Classic(burn_in_s=20)


def after_burn_in():
    presence = Presence("abcdefgh", burn_in_s=2)
    for tick, listed in enumerate(["abc"] * 5 + ["abd"] * 3 + ["ef", "a"]):
        assert presence.to_compare(tick) == list("abcdefgh")
        assert presence.admit(tick, listed) == list(listed)
    return presence


def test_only_the_clusters_people_are_compared_between_searches():
    presence = after_burn_in()
    assert presence.to_compare(10) == list("abcd")
    assert presence.to_compare(9 + SEARCH_TICKS) == list("abcdefgh")


def test_a_second_newcomer_gives_way_to_the_likeliest_cluster():
    presence = after_burn_in()
    assert presence.admit(10, "gdh") == ["g", "d", "a"]
    assert presence.to_compare(11) == list("abcdg")


def test_someone_on_no_recent_list_has_left():
    presence = after_burn_in()
    for tick in range(10, 700):
        presence.admit(tick, "a")
    assert presence.to_compare(700, search=True) == list("abcdefgh")
    assert presence.to_compare(701) == ["a"]


def counting(owner, method, monkeypatch):
    """A list that gains each name with which the method is asked to compare."""
    names, compare = [], getattr(owner, method)
    monkeypatch.setattr(owner, method, lambda what, who: names.extend(who) or compare(what, who))
    return names


@pytest.mark.parametrize(("enrolled", "saved"), [(30, 0.75), (300, 0.9)])
def test_voices_are_compared_less_and_a_newcomer_is_still_found(enrolled, saved, monkeypatch):
    """Five people take turns of 4 s, and after the burn-in a sixth joins. A voice is one made-up Gaussian."""
    random = np.random.default_rng(0)
    means = random.normal(0, 5, (enrolled, 18))
    rows = np.column_stack([np.ones(enrolled), means, np.full_like(means, 25)])
    prints = Prints(tuple(map(str, range(enrolled))), rows)
    scorer = voice.MixtureScorer(Setup(Settings(classic=SETTINGS), enrolled=Enrolled(voices=prints)))
    monkeypatch.setattr(voice, "cepstra", lambda features: features)
    right, compared = [], counting(scorer.lister.mixtures, "log_likelihoods", monkeypatch)
    for tick in range(700):
        if tick == 100:
            compared.clear()
        speaker = tick // 20 % (5 if tick < 300 else 6)
        hearing = Hearing(tick, np.ones(5), mono=random.normal(means[speaker], 5, (14, 18)))
        right.append(next(iter(scorer.step(Inputs(tick, [hearing]))[0].candidates), None) == str(speaker))
    print(f"{enrolled} voices: {len(compared)} comparisons of {600 * enrolled}")
    assert len(compared) < (1 - saved) * 600 * enrolled
    assert np.reshape(right, (-1, 20))[:, 5:][np.r_[:17, 18:35]].all()


@pytest.mark.parametrize(("enrolled", "saved"), [(30, 0.75), (300, 0.9)])
def test_faces_are_compared_less(enrolled, saved, monkeypatch):
    """Five made-up faces, each described once a second."""
    random = np.random.default_rng(0)
    rows = np.hstack([random.normal(size=(enrolled, 100)), random.random((enrolled, 960))]).astype(np.float32)
    recogniser, crowd = Recogniser(Prints(tuple(map(str, range(enrolled))), rows), SETTINGS), Crowd()
    compared = counting(recogniser.faces, "distances", monkeypatch)
    for tick in range(700):
        if tick == 100:
            compared.clear()
        region = crowd.regions.setdefault(tick % 5, FaceRegion(tick, Box(0, 0, 9, 9)))
        region.tick = tick
        recogniser.see(crowd, region, rows[tick % 5])
    print(f"{enrolled} faces: {len(compared)} comparisons of {600 * enrolled}")
    assert len(compared) < (1 - saved) * 600 * enrolled
    assert list(crowd.in_view()) == list("01234")
