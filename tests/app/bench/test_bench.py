import json

import numpy as np
import pytest
from PIL import Image

from lookwho.actors.cluster import RaySession
from lookwho.bench import alone, commands, stages
from lookwho.bench.graph import soak
from lookwho.bench.inputs import Bench, Footage
from lookwho.bench.modes import STAGE_FIGURES
from lookwho.bench.report import new_report, regressions
from lookwho.commands.cli import main
from lookwho.core.errors import BadInput, Failure
from lookwho.hardware.cast import PEOPLE_DIR
from lookwho.hardware.media.recording import Recording


@pytest.fixture(scope="module")
def bench(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    made = Bench(
        folder, seconds=3, minutes=0.1, faces=2, height=360, gallery=folder / "ada.db", models=models
    )
    enrol = ["enroll", "ada", PEOPLE_DIR / "ada/0.mp4", "--gallery", made.gallery, "--models", models]
    assert main(list(map(str, enrol))) == 0
    return made


def report_of(**tables):
    report = new_report({})
    report.tables.update(tables)
    return report


def test_only_changes_for_the_worse_and_beyond_noise_are_regressions():
    old = {
        "rate_hz": 100.0,
        "cpu_ms": 10.0,
        "p50_ms": 0.1,
        "memory_mb": 300.0,
        "faces": 2.0,
        "dropped_frames": 0,
    }
    worse = {
        "rate_hz": 60.0,
        "cpu_ms": 14.0,
        "p50_ms": 0.5,
        "memory_mb": 330.0,
        "faces": 9.0,
        "dropped_frames": 50,
    }
    before, after = report_of(live={"a": old}), report_of(live={"a": worse})
    assert list(regressions(before, after)) == ["live a: rate_hz", "live a: cpu_ms", "live a: dropped_frames"]
    assert not regressions(after, before)
    with pytest.raises(BadInput, match="no figure in common"):
        regressions(before, report_of(codec={"a": old}))


@pytest.mark.parametrize(
    "words", [["trackr"], ["--seconds", "nan"], ["faces", "--input", "a.mp4"], ["--compare", __file__]]
)
def test_bad_options_are_refused_before_any_work(words, tmp_path, capsys):
    assert main(["bench", *words, "--out", str(tmp_path / "out")]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1 and not (tmp_path / "out").exists()


def test_a_run_on_a_users_recording_writes_its_figures_and_flags_a_regression(bench, tmp_path, capsys):
    words = [
        "bench",
        "codec",
        "--input",
        PEOPLE_DIR / "ada/1.mp4",
        "--out",
        tmp_path,
        "--gallery",
        bench.gallery,
    ]
    words = [*map(str, words), "--models", str(bench.models)]
    assert main(words) == 0 and "Crops" in capsys.readouterr().out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bench.json", "bench.png"]
    assert Image.open(tmp_path / "bench.png").width > 400
    report = json.loads((tmp_path / "bench.json").read_text())
    assert report["tables"]["codec"]["Crops"]["size_kb"] > report["tables"]["codec"]["View"]["size_kb"]
    report["tables"]["codec"]["Crops"]["rate_hz"] *= 1e6
    (tmp_path / "bench.json").write_text(json.dumps(report))
    assert main([*words, "--compare", str(tmp_path / "bench.json")]) == 1
    assert "codec Crops: rate_hz" in capsys.readouterr().out


def test_a_sweep_accounts_for_every_stage_and_made_up_people_change_no_work(bench):
    clip = bench.clip()
    crowded = stages.crowded(bench.setup(clip), 1000)
    assert len(set(crowded.enrolled.faces.owners)) == len(set(crowded.enrolled.voices.owners)) == 1000
    few, many = stages.costs({"1": (clip, bench.setup(clip)), "1000": (clip, crowded)}).values()
    assert few["faces"] == many["faces"] == 2 and few["ratio"] == 1
    assert all(few[stage] > 0 for stage in STAGE_FIGURES)
    assert sum(few[stage] for stage in STAGE_FIGURES) == pytest.approx(few["tick_ms"])


def test_a_clip_is_repeated_to_any_length(bench):
    path = PEOPLE_DIR / "ben/0.mp4"
    longer = Recording(bench.lasting(Footage(path, None, Recording(path).duration_s), 11).path)
    times_s = [timed.time_s for timed in longer.timed_pictures()]
    assert 11 <= longer.end_s < 11.4  # the last pictures need some from after them to be decoded
    assert 0 < min(np.diff(times_s)) <= max(np.diff(times_s)) < 0.25


def test_a_command_is_measured_from_outside_and_its_failure_is_passed_on(bench):
    figures = commands.replayed(bench, bench.clip())
    assert figures["cpu_s_per_s"] > 0.01 and figures["memory_mb"] > 100
    assert 0 < figures["steady_s_per_s"] < figures["wall_s_per_s"]
    with pytest.raises(Failure, match=r"status 2: .*none\.mkv"):
        commands.replayed(bench, Footage(bench.folder / "none.mkv", None, 1))


def test_real_actors_are_stressed_alone(bench):
    with RaySession():
        microphone, tracker = alone.actors(bench, ["microphone", "tracker"]).values()
    assert (
        microphone["rate_hz"] > 0 and tracker["cpu_ms"] > microphone["cpu_ms"] and tracker["memory_mb"] > 50
    )
    assert 0 < tracker["p50_ms"] <= tracker["p95_ms"] <= tracker["p99_ms"]
    assert 0 <= tracker["at_2x_answered"] <= 1


def test_a_soak_follows_all_the_processes_of_a_live_run(bench):
    *windows, whole = soak(bench).values()
    assert len(windows) == 9 and whole["dropped_frames"] >= 0
    assert all(window["memory_mb"] > 300 and window["files_mb"] > 0 for window in windows)
    assert min(window["p50_ms"] for window in windows if "p50_ms" in window) > 100  # the look-ahead
