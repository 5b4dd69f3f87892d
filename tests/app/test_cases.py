"""Recordings that are known to mislead, composed by the reference data's own recipes."""

import subprocess

import pytest

import lookwho as api
from lookwho.core.formats.labels import read_rttm
from lookwho.scoring.turns import Alignment


@pytest.fixture(scope="module")
def gallery(data, models, tmp_path_factory):
    path = tmp_path_factory.mktemp("gallery") / "g.db"
    for name in ("s1", "s4"):
        api.enrol(name, data / "people" / name, gallery=path, models=models)
    return path


@pytest.fixture
def replayed(shared, data, models, program, tmp_path):
    """The updates and the timeline of a case, and the share of its speech that goes to the wrong person."""

    def run(case, gallery=False):
        program("ffmpeg")
        subprocess.run(["bash", shared / "cases" / f"{case}.sh", data, tmp_path], check=True)
        (media,) = (path for path in tmp_path.glob(f"{case}.*") if path.suffix != ".rttm")
        replay = api.replay(media, gallery=gallery, models=models)
        updates, (truth,) = [*replay], read_rttm(tmp_path / f"{case}.rttm").values()
        score = Alignment(truth, replay.timeline.turns(), [(0, updates[-1].t)], 0, set()).score()
        assert score.diarization_error < 0.3 and score.confused_s < 0.03 * score.speech_s
        return updates, replay.timeline

    return run


@pytest.mark.parametrize(("case", "people"), [("telephone", 2), ("alike_voices", 2), ("noisy_monologue", 1)])
def test_voices_are_neither_merged_nor_split(replayed, case, people):
    assert len(replayed(case)[1].talk_time_s()) == people


def test_music_is_nobody(replayed):
    _, timeline = replayed("music_intro")
    assert len(timeline.talk_time_s()) == 2 and timeline.turns()[0].start_s > 7.5


def test_a_narrators_words_go_to_no_face(replayed, gallery):
    _, timeline = replayed("voice_over", gallery)
    (narrator,) = timeline.talk_time_s()
    assert sorted(timeline.faces().values()) == ["s1", "s4"] and narrator.startswith("guest-")
    assert timeline.sound_delay_s is None


def test_a_portrait_does_not_take_the_name(replayed, gallery):
    updates, timeline = replayed("own_poster", gallery)
    assert sorted(timeline.talk_time_s()) == ["s1", "s4"]
    heights = [face.box[1] for update in updates[10:] for face in update.faces if face.person == "s1"]
    assert len(heights) > 100 and min(heights) > 250  # the portrait hangs above


def test_someone_shown_twice_is_one_speaker(replayed):
    updates, timeline = replayed("twice")
    assert len(timeline.talk_time_s()) == 2 and len(timeline.faces()) == 3
    assert sum(len(update.speakers) > 1 for update in updates) <= 2
    assert timeline.sound_delay_s == pytest.approx(0, abs=0.05)
