import pytest

from lookwho.configs.rig import Rig
from lookwho.configs.settings import Settings
from lookwho.core.errors import BadInput
from lookwho.core.formats.config import read_config

RIG = "[camera]\nhorizontal_fov_deg = 80\n\n[microphones]\npositions_m = [[0, 0.1], [0, -0.1]]\n"


def read(tmp_path, text, kind=Rig, encoding="utf-8"):
    (tmp_path / "file.toml").write_bytes(text.encode(encoding))
    return read_config(tmp_path / "file.toml", kind)


def test_a_rig_saved_by_windows_reads_the_same(tmp_path):
    clean = read(tmp_path, RIG)
    assert clean.microphones.positions_m == ((0, 0.1), (0, -0.1))
    assert read(tmp_path, RIG.replace("\n", "  \r\n"), encoding="utf-8-sig") == clean


@pytest.mark.parametrize(
    ("text", "kind", "cause"),
    [
        ("[camera]\nfov = 80", Rig, "'camera.fov'; did you mean 'camera.horizontal_fov_deg'"),
        ("[Camera]", Rig, "did you mean 'camera'"),
        ("positions_m = []", Rig, "did you mean 'microphones.positions_m'"),
        ("[fusion]\npresense_s = 3", Settings, "did you mean 'fusion.presence_s'"),
        ("[microphones]\npositions_m = [[0, 100], [0, -100]]", Rig, r"<= 2.0 - at `microphones.positions_m"),
        ("[microphones]\npositions_m = [[0, 0], [0, 0]]", Rig, "same position"),
        ('engine = "CLASSIC"', Settings, "engine cannot be 'CLASSIC': choose from 'classic', 'neural'"),
        ('lips.reader = "HMM"', Settings, "lips.reader cannot be 'HMM': choose from .*'hmm'"),
        ("[microphones]\ntracks = [0]", Rig, ">= 1 - at `microphones.tracks"),
        ("[camera]\nhorizontal_fov_deg = nan", Rig, "horizontal_fov_deg"),
        ("[camera]\nhorizontal_fov_deg = 80,5", Rig, "line 2"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, kind, cause):
    with pytest.raises(BadInput, match=cause):
        read(tmp_path, text, kind)


def test_a_file_that_sets_nothing_is_named(tmp_path, caplog):
    assert read(tmp_path, "# to do\n") == Rig()
    assert "file.toml sets nothing" in caplog.text


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(BadInput, match="save it as UTF-8"):
        read(tmp_path, RIG, encoding="utf-16")
