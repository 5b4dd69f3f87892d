"""The commands where there is no home folder, no UTF-8 locale, or too little memory."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from onnx import TensorProto, helper

from lookwho.commands import people
from lookwho.commands.cli import main
from lookwho.core.models.inference import Network
from lookwho.hardware.cast import TALKERS_DIR

CLIP = TALKERS_DIR / "ada/0.mp4"
NO_ONE = 54321  # a user without a line in /etc/passwd


@pytest.mark.parametrize("home", [{}, {"HOME": "/proc"}], ids=["none", "read-only"])
def test_a_user_without_a_home_can_replay(root, program, models, tmp_path, home):
    command = [program("unshare"), f"--map-user={NO_ONE}", sys.executable, "-m", "lookwho", "replay", CLIP]
    environment = home | {"TMPDIR": tmp_path, "LOOKWHO_MODELS": models}
    subprocess.run([*command, "--out", "results"], env=environment, cwd=tmp_path, check=True)
    assert (tmp_path / "results/0/summary.json").exists()


@pytest.mark.parametrize("encoding", ["", "latin-1"], ids=["ascii", "latin-1"])
def test_any_name_works_in_any_locale(lookwho, tmp_path, encoding):
    def run(*args):
        locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": encoding}
        return lookwho(*args, "--gallery", tmp_path / "g.db", env=os.environ | locale).stdout

    assert main(["enroll", "李", str(CLIP), "--engine", "classic", "--gallery", str(tmp_path / "g.db")]) == 0
    printed = run("people", "rename", "李", "李明")
    assert (r"\u674e\u660e" if encoding else "李明") in printed
    assert json.loads(run("people", "list", "--json"))[0]["name"] == "李明"


def test_a_network_that_runs_out_of_memory_gives_one_line(monkeypatch, capsys):
    shape = helper.make_tensor_value_info("shape", TensorProto.INT64, [1])
    zeros = helper.make_tensor_value_info("zeros", TensorProto.FLOAT, None)
    graph = helper.make_graph(
        [helper.make_node("ConstantOfShape", ["shape"], ["zeros"])], "g", [shape], [zeros]
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    network = Network(model.SerializeToString())
    monkeypatch.setattr(
        people, "run", lambda _: network(shape=np.array([2**58]))
    )  # more than any address space
    assert main(["people"]) == 1
    assert capsys.readouterr().err == "lookwho: out of memory\n"
