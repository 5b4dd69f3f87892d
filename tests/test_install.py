"""The package as users get it, away from this checkout. Its dependencies are this environment's."""

import os
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.test_layout import IMPORTS

ROOT = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


@pytest.fixture(scope="module")
def repository(program, tmp_path_factory):
    folder, git = tmp_path_factory.mktemp("repository"), program("git")
    for name in ("actors", "app", "configs", "core", "hardware", "papers"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "test"]):
        subprocess.run([git, *command], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_it_installs_whole_and_runs_elsewhere(way, repository, tmp_path):
    source, site = f"git+{repository.as_uri()}", tmp_path / "site"
    if way == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, source], check=True)
        (source,) = tmp_path.glob("lookwho-*.whl")
    subprocess.run([*PIP, "install", *OFFLINE, "--no-compile", "--target", site, source], check=True)

    assert {path.name for path in site.iterdir() if "-" not in path.name} == {"bin", "lookwho"}
    for path in repository.glob("[!.]*/**/*.*"):
        assert (site / "lookwho" / str(path.relative_to(repository)).removeprefix("app/")).is_file()

    def run(*args):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *args], cwd=tmp_path, env=environment, text=True)

    assert run("-c", "import lookwho.core.messages.clock as m; print(m.__file__)").startswith(str(site))
    clip = site / "lookwho/hardware/cast/talkers/ada/0.mp4"
    assert "guest-1" in run(site / "bin/lookwho", "replay", clip, "--engine", "classic", "--out", "results")


def test_nothing_that_it_needs_brings_pytorch():
    needed, queue = set(), ["lookwho"]
    while queue:
        requirements = map(Requirement, metadata.requires(queue.pop()) or [])
        names = {one.name for one in requirements if not one.marker or one.marker.evaluate({"extra": ""})}
        queue += names - needed
        needed |= names
    assert "onnxruntime" in needed and not [name for name in needed if "torch" in name]


def test_a_plain_install_has_all_that_the_source_imports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [one for name, ones in project["optional-dependencies"].items() if name != "dev" for one in ones]
    declared = {canonicalize_name(Requirement(one).name) for one in project["dependencies"] + extras}
    imported = {name.partition(".")[0] for names in IMPORTS.values() for name in names}
    homes = metadata.packages_distributions()
    for module in imported.intersection(homes) - {"lookwho", *sys.stdlib_module_names}:
        assert declared.intersection(map(canonicalize_name, homes[module])), module
