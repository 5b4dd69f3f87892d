import json
import shutil

import numpy as np
import pytest

from lookwho.commands.cli import main
from lookwho.commands.train import ALL_PARTS
from lookwho.core.errors import BadInput
from lookwho.core.messages.setup import Setup
from lookwho.core.models.trained import fit_of
from lookwho.hardware.cast import TALKERS_DIR
from lookwho.loading import load_setup
from lookwho.papers.stefanov.units import NAMES
from lookwho.training import direction, material, parts


def train(*args, status=0):
    assert main(["train", *map(str, args)]) == status


def loaded(folder):
    (folder / "settings.toml").write_text('trained_file = "mine.npz"')
    return load_setup(settings=folder / "settings.toml", gallery=False, fetch_models=False)


def assert_replaces_the_shipped(part, setup):
    own, shipped = fit_of(part, setup), fit_of(part, Setup())
    assert any(not np.array_equal(own[name], shipped[name]) for name in own)


def copy_talkers(folder, people, clips):
    for person in people:
        (folder / person).mkdir(parents=True)
        for name in (f"{n}.{suffix}" for n in range(clips) for suffix in ("mp4", "json")):
            shutil.copy(TALKERS_DIR / person / name, folder / person)
    return folder


@pytest.fixture
def tables(tmp_path):
    """Action units in which the jaw moves during speech."""
    random = np.random.default_rng(0)
    for person, clips in {"ada": 5, "ben": 1}.items():
        (folder := tmp_path / "tables" / person).mkdir(parents=True)
        for clip in range(clips):
            half = 100 if clips == 1 else 30
            units = random.normal(0, 0.02, (2 * half, 17))
            units[half:, 0] += 0.4 + 0.3 * np.sin(np.arange(half))
            rows = np.column_stack([np.arange(2 * half) / 25, units])
            np.savetxt(
                folder / f"{clip}.units.csv",
                rows,
                "%.4f",
                ",",
                header=",".join(["time_s", *NAMES]),
                comments="",
            )
            (folder / f"{clip}.json").write_text(json.dumps({"speech": [[half / 25, half / 12.5]]}))
    return tmp_path / "tables"


def test_every_shipped_file_is_a_part_of_the_command():
    shipped = {path.stem for path in TALKERS_DIR.parents[2].glob("[cp]*/**/fits/*.npz")}
    assert shipped == set(parts.PARTS) == set(ALL_PARTS)


def test_talkers_refit_the_classic_engine_with_no_models(tmp_path, capsys, caplog, monkeypatch):
    monkeypatch.setattr(material, "SCENE_S", 15)
    talkers, out = copy_talkers(tmp_path / "talkers", ["ada", "ben"], 3), tmp_path / "mine.npz"
    train(talkers, "--out", out, "--engine=classic", "--scenes=1", "--folds", "--plots", tmp_path)
    assert caplog.messages == ["skipped background: the model of voices at large needs 4 speakers"]
    for part in ("svm", "gplm"):
        assert_replaces_the_shipped(part, loaded(tmp_path))
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[-3:]] == ["ada", "ben", "(all)"]
    assert len([*tmp_path.glob("gplm-*.png")]) == 3

    first = out.read_bytes()
    train(talkers, "--out", out, "--parts", "svm", "--scenes=1")
    assert out.read_bytes() == first and "kept gplm" in capsys.readouterr().out
    train(talkers, "--out", out, "--parts", "svm", "--scenes=1", "--seed=1")
    assert out.read_bytes() != first


def test_tables_of_action_units_refit_and_test_the_hmms(tables, tmp_path, capsys, caplog):
    train(tables, "--out", tmp_path / "mine.npz", "--folds", "--plots", tmp_path)
    assert_replaces_the_shipped("hmm", loaded(tmp_path))
    assert {message.split(":")[0] for message in caplog.messages} == {
        f"skipped {p}" for p in ALL_PARTS if p != "hmm"
    }
    printed = capsys.readouterr().out
    for title, person in [("per person", "ada"), ("across people, vote", "ben")]:
        rows = [
            line.split() for line in printed.split(f"HMM, {title}, 0.2 s")[1].split("\n\n")[0].splitlines()
        ]
        assert next(float(row[-1]) for row in rows if row[0] == person) > 0.9
    assert (tmp_path / "hmm-per-person-0.2s.png").exists()


def test_the_synchrony_filters_and_the_direction_network(tmp_path, models, monkeypatch):
    monkeypatch.setattr(direction, "ROOMS", 2)
    monkeypatch.setattr(parts, "MIN_DIRECTION_VOICES", 2)
    monkeypatch.setattr(parts.synchrony_training, "MIN_FRAMES", 50)
    talkers = copy_talkers(tmp_path / "talkers", ["ada", "ben"], 1)
    train(talkers, "--out", tmp_path / "mine.npz", "--models", models, "--parts", "synchrony", "direction")
    for part in ("synchrony", "direction"):
        assert_replaces_the_shipped(part, loaded(tmp_path))


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("tables", "give --out FILE"),
        ("tables/ada --out new.npz", "holds neither RTTM or AVA labels"),
        ("absent --out new.npz", "No such file"),
        ("tables --out new.npz --parts svm gplm", "too little data"),
        ("tables --out tables/ada/0.json", "was not written by `lookwho train`"),
        ("tables --out tables", "Is a directory"),
        ("tables --out new.npz --parts fusion --engine classic", "belongs to the neural engine"),
        ("tables --out new.npz --gallery absent.db", "no gallery"),
        ("tables --folds --seed -1", "--seed is from 0"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(tables, tmp_path, monkeypatch, capsys, args, cause):
    monkeypatch.chdir(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    train(*args.split(), status=2)
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


@pytest.mark.parametrize(
    "arrays",
    [
        {"weights": [1.0, 2.0], "bias": [0.0]},
        {"svm.weights": [1.0, 2.0]},
        {"svm.weights": [1.0, 2.0, 3.0], "svm.bias": [0.0]},
        {"svm.weights": [1.0, np.nan], "svm.bias": [0.0]},
        {"svm.weights": [{}, {}], "svm.bias": [0.0]},
    ],
)
def test_a_file_that_the_stages_could_not_use_is_refused_at_once(tmp_path, arrays):
    np.savez(tmp_path / "mine.npz", **arrays)
    with pytest.raises(BadInput, match="not written by `lookwho train`"):
        loaded(tmp_path)
