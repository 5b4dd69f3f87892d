import contextlib
import json
import shutil
import threading
import time
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from lookwho.actors.cluster import RaySession
from lookwho.actors.node import private_node
from lookwho.batch.plan import plan
from lookwho.batch.replaying import gains_from_actors, run_job, steps, steps_on_actors
from lookwho.commands.cli import main
from lookwho.core.errors import BadInput
from lookwho.core.formats.results import read_summary, receiving
from lookwho.core.messages.codec import decode, encode
from lookwho.core.messages.fusion import Verdict
from lookwho.core.pipeline.job import Job
from lookwho.core.timeline.timeline import Timeline
from lookwho.hardware.cast import PEOPLE_DIR
from lookwho.hardware.media.recording import Recording
from tests.hardware.media.bagging import bag_of
from tests.hardware.media.making import write

CLIP = PEOPLE_DIR / "ada/0.mp4"
TURN = "SPEAKER {} 1 {} {} <NA> <NA> ada <NA> <NA>\n"


@pytest.fixture
def replay(models, tmp_path, capsys):
    """Gives the table, as the cells after each row's name."""

    def run(*args, status=0):
        assert (
            main(["replay", *map(str, args), "--out", str(tmp_path / "out"), "--models", str(models)])
            == status
        )
        return {line.split()[0]: line.split()[1:] for line in capsys.readouterr().out.splitlines()}

    return run


def quiet(path, seconds=0.5):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write(path, video=None, seconds=seconds)


def test_a_list_from_a_spreadsheet_gives_each_row_its_own_files(tmp_path):
    for name in ("in/a.mp4", "in/a.rttm", "b.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "wide.toml").write_text("[camera]\nhorizontal_fov_deg = 100")
    rows = [
        "\ufeffMy set;;;;",
        "Media;Rig;Sound;Offset (s);Labels",
        "in\\a.mp4;;;;",
        "",
        "b.mp4;wide.toml;b.wav;-0,25;all.rttm",
    ]
    (tmp_path / "set.csv").write_text("\r\n".join(rows))
    a, b = plan([tmp_path / "set.csv"])
    assert a == Job(str(tmp_path / "in/a.mp4"), "a", labels=(str(tmp_path / "in/a.rttm"),))
    assert (b.audio, b.offset_s, b.labels) == (str(tmp_path / "b.wav"), -0.25, (str(tmp_path / "all.rttm"),))
    assert b.rig.camera.horizontal_fov_deg == 100
    (tmp_path / "set.txt").write_text("b.mp4\nin\nb.mp4\n")
    assert [job.name for job in plan([tmp_path / "set.txt"])] == ["b", "a"]


@pytest.mark.parametrize(
    ("text", "cause"), [("", "lists no recordings"), ("path,rig\na,x", "none of its files")]
)
def test_a_list_of_nothing_is_refused(tmp_path, text, cause):
    (tmp_path / "set.csv").write_text(text)
    with pytest.raises(BadInput, match=cause):
        plan([tmp_path / "set.csv"])


def test_bad_rows_stop_no_other_and_a_rows_offset_is_used(tmp_path, replay, caplog):
    for name in "abc":
        quiet(tmp_path / f"{name}.wav")
    rows = ["media,rig,offset_s", "a.wav,,250", "b.wav,none.toml,", "c.wav,,0.1", "d.wav,,"]
    (tmp_path / "set.csv").write_text("\n".join(rows))
    table = replay(tmp_path / "set.csv", status=1)
    assert [table[name][0] for name in "abcd"] == ["failed", "failed", "done", "failed"]
    offset, rig, missing = caplog.messages[-3:]
    assert "line 2: the offset is in seconds" in offset and "none.toml" in rig and "d.wav" in missing
    assert read_summary(tmp_path / "out/c")["rig"]["microphones"]["delay_s"] == 0.1


def test_a_rerun_keeps_what_is_finished_and_redoes_what_changed(tmp_path, replay):
    def states(*more):
        table = replay(tmp_path / "in", *more)
        return [table[name][0] for name in "abc"]

    for name in "abc":
        quiet(tmp_path / f"in/{name}.wav")
    assert states() == ["done"] * 3
    assert states() == ["kept"] * 3
    quiet(tmp_path / "in/a.wav", 0.7)
    (tmp_path / "out/b/summary.json").unlink()
    assert states() == ["done", "done", "kept"]
    (tmp_path / "rig.toml").write_text("[microphones]\ndelay_s = 0.1")
    assert states("--rig", tmp_path / "rig.toml") == ["done"] * 3


def test_a_later_command_spares_the_results_of_another_recording(tmp_path, replay):
    first, second = quiet(tmp_path / "a/talk.wav"), quiet(tmp_path / "b/talk.wav", 0.7)
    for path in (first, second, second, first):
        replay(path)
    sources = {folder.name: read_summary(folder)["source"] for folder in (tmp_path / "out").iterdir()}
    assert sources == {"talk": str(first), "talk-2": str(second)}


def test_the_table_scores_what_has_labels(tmp_path, replay, caplog):
    (tmp_path / "in").mkdir()
    for name in ("a", "b", "c"):
        shutil.copy(CLIP, tmp_path / f"in/{name}.mp4")
    assert replay(tmp_path / "in")["recording"][-2:] == ["talk", "s"]
    shutil.copy(tmp_path / "out/a/turns.rttm", tmp_path / "in/a.rttm")
    (tmp_path / "in/b.rttm").write_text(TURN.format("a", 0, 1) + TURN.format("b", 100, 1))
    (tmp_path / "in/c.rttm").write_text("not labels")
    table = replay(tmp_path / "in", status=1)
    assert float(table["a"][-1]) == 0 < float(table["all"][-1]) < float(table["b"][-1])
    assert table["c"][-1] == "-" and "c is not scored" in caplog.text


def test_results_that_arrive_in_part_replace_nothing(tmp_path):
    (tmp_path / "summary.json").write_text("old")
    with pytest.raises(ConnectionError), receiving(tmp_path) as folder:
        (folder / "events.jsonl").write_text("new")
        raise ConnectionError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_only_long_video_goes_to_the_actors_unasked(tmp_path, monkeypatch):
    monkeypatch.setattr("lookwho.batch.replaying.default_workers", lambda: 4)
    video, sound = Job(str(CLIP), "a"), Job(str(quiet(tmp_path / "b.wav", 2)), "b")
    assert not gains_from_actors(video, None) and gains_from_actors(video, 2)
    monkeypatch.setattr("lookwho.batch.replaying.LONG_S", 1)
    assert gains_from_actors(video, None) and not gains_from_actors(video, 1)
    assert not gains_from_actors(sound, None)
    monkeypatch.setattr("lookwho.batch.replaying.default_workers", lambda: 2)
    assert not gains_from_actors(video, None)


@pytest.fixture(scope="class")
def cluster(tmp_path_factory, setup):
    """Two nodes of a core each. The second has its own cache, temporary and working folders."""
    far = tmp_path_factory.mktemp("far")
    with contextlib.ExitStack() as stack:
        address = stack.enter_context(private_node(1))
        before = set(psutil.Process().children())
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", str(far))
            patch.setenv("TMPDIR", str(far))
            patch.chdir(far)
            stack.enter_context(private_node(1, join=address))
        (raylet,) = (child for child in set(psutil.Process().children()) - before if child.name() == "raylet")
        stack.enter_context(RaySession(address))
        yield address, far, raylet


class TestOnTwoNodes:
    def test_workers_on_this_machine_write_results_in_place(self, cluster, tmp_path, replay, caplog):
        quiet(tmp_path / "in/a/talk.wav"), quiet(tmp_path / "in/b/talk.wav", 1)
        (tmp_path / "in/bad.mp4").write_text("not media")
        table = replay(tmp_path / "in", "--workers", 2, "--engine", "classic", status=1)
        assert [table[name][:2] for name in ("a/talk", "b/talk")] == [["done", "0.500"], ["done", "1.00"]]
        assert "bad.mp4: not a video" in caplog.messages[-1]

    def test_an_actor_that_dies_changes_no_event_of_one_recording(
        self, cluster, setup, tmp_path, monkeypatch, caplog
    ):
        monkeypatch.setattr("lookwho.actors.run.LiveRun._publish", _dying_after(8))
        far, near = Timeline(), Timeline()
        made = [step.verdict for step in steps_on_actors(Recording(CLIP), setup, far, None)]
        expected = [step.verdict for step in steps(Recording(CLIP), setup, near)]
        assert far.final and far.segments() == near.segments()
        assert "going on in one process" in caplog.text
        assert encode(made) == encode(decode(encode(expected), list[Verdict | None]))

    def test_corrections_and_shared_labels_come_through(self, cluster, replay, tmp_path):
        clips = [shutil.copy(PEOPLE_DIR / f"ada/{n}.mp4", tmp_path) for n in range(2)]
        replay(clips[0])
        rttm = tmp_path / "out/0/turns.rttm"
        rttm.write_text(rttm.read_text().replace("guest-1", "ada"))
        replay(*clips, "--again", "--same-people", "--address", cluster[0])
        assert [list(read_summary(tmp_path / "out" / name)["talk_time_s"]) for name in "01"] == [["ada"]] * 2

    def test_a_rerun_keeps_the_words_and_gives_them_the_new_speakers(self, cluster, replay, tmp_path):
        clips = [shutil.copy(PEOPLE_DIR / f"ada/{n}.mp4", tmp_path) for n in range(2)]
        (tmp_path / "words.srt").write_text("1\n00:00:00,800 --> 00:00:01,500\nhello there\n")
        replay(clips[0], "--transcript", tmp_path / "words.srt")
        path = tmp_path / "out/0/transcript.json"
        path.write_text(path.read_text().replace("guest-1", "guest-9"))
        replay(*clips, "--again", "--address", cluster[0])
        (turn,) = json.loads(path.read_text())["turns"]
        assert (turn["person"], turn["text"]) == ("guest-1", "hello there")

    def test_a_bag_travels_whole_and_gives_the_answer_of_its_clip(
        self, cluster, setup, tmp_path, monkeypatch
    ):
        from lookwho.batch.dataset import run_jobs

        monkeypatch.chdir(tmp_path)
        Path("set").mkdir()
        bag_of(CLIP, Path("set/run"), fov_deg=60, pan_deg=40)
        (job,) = plan([Path("set")])
        job = replace(job, source="set/run")  # only this process finds it by that name
        assert [failure for _, failure in run_jobs([job], setup, Path("out"), address=cluster[0])] == [None]
        run_job(Job(str(CLIP), "clip"), setup, Path("out"))
        bag, clip = (read_summary(Path("out", name)) for name in ("run", "clip"))
        assert bag["talk_time_s"] == pytest.approx(clip["talk_time_s"], abs=0.2) and clip["talk_time_s"]
        (face,) = json.loads(Path("out/run/events.jsonl").read_text().splitlines()[-1])["faces"]
        assert face["azimuth_deg"] == pytest.approx(40, abs=4)

    def test_everything_travels_and_a_lost_node_costs_a_retry(
        self, cluster, setup, tmp_path, monkeypatch, caplog
    ):
        from lookwho.batch.dataset import run_jobs

        address, far, raylet = cluster
        # Only this process finds the files by these names, so they must travel.
        monkeypatch.chdir(tmp_path)
        Path("bad.mp4").write_text("not media")
        jobs = [Job(str(shutil.copy(CLIP, f"{n}.mp4")), f"set/{n}") for n in range(4)] + [
            Job("bad.mp4", "bad")
        ]
        killer = threading.Thread(target=_kill_when_at_work, args=(raylet, far), daemon=True)
        killer.start()
        monkeypatch.setattr("lookwho.actors.batch.CHUNK_BYTES", 10_000)
        monkeypatch.setattr("lookwho.actors.batch._WorkerPool._fetch", _after(killer))
        ended = run_jobs(jobs, setup, Path("out"), address=address)
        failures = {job.name: failure for job, failure in ended if failure}

        assert list(failures) == ["bad"] and failures["bad"].startswith("bad.mp4: not a video")
        assert "a worker died" in caplog.text and list(far.glob("lookwho/carried/*/*yunet*"))
        run_job(jobs[0], setup, Path("here"))
        for job in jobs[:4]:
            there = Path("out", job.name)
            assert (there / "events.jsonl").read_bytes() == Path("here/set/0/events.jsonl").read_bytes()
            assert json.loads((there / "summary.json").read_text())["source"] == job.source
            assert sorted(p.name for p in there.iterdir()) == [
                "events.jsonl",
                "summary.json",
                "timeline.json",
                "turns.rttm",
            ]


def _dying_after(tick):
    """Kills fusion once it has given that tick, and loses what it had sent since."""
    from lookwho.actors.run import LiveRun

    publish = LiveRun._publish

    def dying(run, verdict):
        if verdict.tick <= tick:
            publish(run, verdict)
        if verdict.tick == tick:
            psutil.Process(run.health()["fusion"].pid).kill()

    return dying


def _after(thread):
    """Holds results back until the thread has ended, or the first node might do everything."""
    from lookwho.actors.batch import _WorkerPool

    fetch = _WorkerPool._fetch

    def later(*args):
        thread.join(120)
        fetch(*args)

    return later


def _kill_when_at_work(raylet, folder):
    while not list(folder.glob("lookwho-*/job/out/set/*/events.jsonl")):
        time.sleep(0.02)
    for process in [raylet, *raylet.children()]:
        with contextlib.suppress(psutil.Error):
            process.kill()
