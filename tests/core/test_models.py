import functools
import hashlib
import http.server
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lookwho.commands.cli import main
from lookwho.configs.lips import Lips
from lookwho.configs.settings import Settings
from lookwho.core.messages.setup import Setup
from lookwho.core.models import pretrained as store
from tests.conftest import require

SEGMENTATION = store.MODELS["segmentation"]


@pytest.fixture(autouse=True)
def publisher(tmp_path, monkeypatch):
    """Stands in for every model's source, on loopback. It notes what was asked for."""
    folder = tmp_path / "published"
    folder.mkdir()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.asked.append(self.path)

        def copyfile(self, source, output):
            output.write(source.read(server.cut_at))

    server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
    server.asked, server.folder, server.cut_at = [], folder, -1
    for name, model in store.MODELS.items():
        (folder / (model.published_as or model.file)).write_bytes(content := name.encode() * 1000)
        local = model._replace(
            folder_url=f"http://127.0.0.1:{server.server_port}", sha256=hashlib.sha256(content).hexdigest()
        )
        monkeypatch.setitem(store.MODELS, name, local)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_models_are_downloaded_once_and_then_work_offline(publisher):
    assert not store.models_at_hand(Setup())
    assert not publisher.asked
    store.ensure_models(Setup())
    store.ensure_models(Setup())
    assert len(publisher.asked) == 6
    assert store.models_at_hand(Setup())
    assert store.model_hashes(Setup())["silero_vad.onnx"] == store.MODELS["silero"].sha256


def test_only_what_the_settings_need_is_fetched(publisher):
    store.ensure_models(Setup(Settings(engine="classic")))
    assert not publisher.asked
    store.ensure_models(Setup(Settings(engine="classic", lips=Lips(reader="hmm"))))
    assert publisher.asked == ["/face_landmarker.task"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("changed", "SHA-256"), ("gone", "HTTP 404"), ("cut", "connection"), ("down", "connection")],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_do(publisher, monkeypatch, fault, cause):
    published = publisher.folder / store.MODELS["yunet"].file
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if fault == "changed":
            published.write_bytes(b"something else")
        elif fault == "gone":
            published.unlink()
        elif fault == "cut":
            publisher.cut_at = 100
        else:
            moved = store.MODELS["yunet"]._replace(folder_url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
            monkeypatch.setitem(store.MODELS, "yunet", moved)
        with pytest.raises(store.MissingModels, match=cause) as caught:
            store.ensure_models(Setup())
    line = caught.value.line(["replay", "my talk.mp4"])
    assert store.MODELS["yunet"].url in line
    assert str(store.models_folder(Setup())) in line
    assert line.endswith("lookwho replay 'my talk.mp4' --engine classic")
    assert "\n" not in line
    assert not list(store.models_folder(Setup()).iterdir())


def test_a_users_folder_is_taken_as_it_is(publisher):
    setup = Setup(models_dir=str(publisher.folder))
    (publisher.folder / SEGMENTATION.published_as).rename(publisher.folder / SEGMENTATION.file)
    (publisher.folder / store.MODELS["campplus"].file).write_bytes(b"another export")
    before = sorted(publisher.folder.iterdir())
    store.ensure_models(setup)
    assert (
        store.derived_path("campplus", "v1", setup, lambda path: path.read_bytes()).read_text()
        == "another export"
    )
    assert sorted(publisher.folder.iterdir()) == before
    store.model_path("silero", setup).unlink()
    with pytest.raises(store.MissingModels, match=r"silero_vad\.onnx") as caught:
        store.ensure_models(setup)
    assert caught.value.exit_status == 2
    assert not publisher.asked


def test_hashes_and_derived_files_are_made_once_per_source(publisher, monkeypatch):
    setup, builds = Setup(models_dir=str(publisher.folder)), []

    def build(path):
        builds.append(path)
        return path.read_bytes().upper()

    first = store.derived_path("yunet", "v1", setup, build)
    with monkeypatch.context() as patch:
        patch.delattr(type(first).__mro__[1], "read_bytes")
        assert store.derived_path("yunet", "v1", setup, build) == first
    assert len(builds) == 1
    store.model_path("yunet", setup).write_bytes(b"newer")
    assert store.derived_path("yunet", "v1", setup, build).read_bytes() == b"NEWER"


def test_racing_builders_all_see_a_whole_file(publisher):
    setup, together = Setup(models_dir=str(publisher.folder)), threading.Barrier(4)

    def build(_):
        together.wait(30)
        return b"x" * 1_000_000

    with ThreadPoolExecutor(4) as pool:
        sizes = pool.map(lambda _: store.derived_path("sface", "v1", setup, build).stat().st_size, range(4))
    assert list(sizes) == [1_000_000] * 4


def test_the_command_fills_a_folder_to_carry_to_another_machine(publisher, tmp_path, capsys):
    assert main(["models", "--check", "--models", str(tmp_path / "stick")]) == 1
    assert not publisher.asked
    assert main(["models", "--models", str(tmp_path / "stick")]) == 0
    assert len(list((tmp_path / "stick").iterdir())) == len(store.MODELS)
    assert "as published" in capsys.readouterr().out


def test_the_check_asks_only_for_what_the_settings_need(publisher, tmp_path):
    store.ensure_models(Setup())
    assert main(["models", "--check"]) == 0
    (tmp_path / "hmm.toml").write_text('lips.reader = "hmm"')
    assert main(["models", "--check", "--settings", str(tmp_path / "hmm.toml")]) == 1


def test_the_command_replaces_a_damaged_download(publisher):
    assert main(["models"]) == 0
    store.model_path("silero", Setup()).write_bytes(b"damaged")
    assert main(["models"]) == 0
    assert store.model_hash("silero", Setup()) == store.MODELS["silero"].sha256


def test_a_model_comes_from_its_real_publisher_under_our_name_for_it(monkeypatch):
    require(os.environ.get("CI"), "downloads 6 MB, so it runs only in CI")
    monkeypatch.setitem(store.MODELS, "segmentation", SEGMENTATION)
    store.ensure_models(Setup(), ["segmentation"])
    assert store.model_path("segmentation", Setup()).name == "pyannote-segmentation-3.0.onnx"
    assert store.model_hash("segmentation", Setup()) == SEGMENTATION.sha256
