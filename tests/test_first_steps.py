"""What a new user does first. `make installs` also runs this against the newest and the oldest libraries."""

import importlib
import json
import pkgutil

import lookwho as package
from lookwho.hardware.cast import PEOPLE_DIR, TALKERS_DIR


def test_someone_who_is_enrolled_is_named_in_a_replay_and_live(lookwho, models, tmp_path):
    options, clip = ["--gallery", tmp_path / "people.db", "--models", models], TALKERS_DIR / "ada/0.mp4"
    assert "face crops" in lookwho("enroll", "Ada", PEOPLE_DIR / "ada", *options).stdout
    lookwho("replay", clip, "--out", tmp_path / "replay", "--video", "--report", *options)
    lookwho("live", "--source", clip, "--out", tmp_path / "live", "--record", *options)
    for run in ("replay", "live"):
        assert list(json.loads((tmp_path / run / "0/summary.json").read_text())["talk_time_s"]) == ["Ada"]


def test_every_module_can_be_imported():
    # An editable install keeps these beside the package's own folder, where a walk does not find them.
    parts = [
        importlib.import_module(f"lookwho.{name}")
        for name in ("actors", "configs", "core", "hardware", "papers")
    ]
    modules = {
        one.name
        for top in (package, *parts)
        for one in pkgutil.walk_packages(top.__path__, f"{top.__name__}.")
    }
    assert len([importlib.import_module(name) for name in modules if not name.endswith("__main__")]) > 300
