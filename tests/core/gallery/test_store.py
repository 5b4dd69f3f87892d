import contextlib
import resource
import shutil
import sqlite3
import stat
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookwho.core.errors import BadInput, Failure
from lookwho.core.gallery.database import VERSION
from lookwho.core.gallery.names import clean_name, name_key
from lookwho.core.gallery.prints import face_prints, voice_prints
from lookwho.core.gallery.sample import CROP_PX, Sample
from lookwho.core.gallery.store import Gallery
from lookwho.people.transfer import export_people, import_people

ODD_NAME = "<b>Zoë</b> =1+1 李"


def sample(seed, faces=1, seconds=0.1):
    random = np.random.default_rng(seed)
    crops = [random.integers(0, 256, (4, 4, 3), np.uint8) for _ in range(faces)]
    return Sample.of(crops, [random.uniform(-1, 1, int(16_000 * seconds))])


class Means:
    """An embedder that counts its calls."""

    def __init__(self, key="means"):
        self.key, self.calls = key, 0

    def __call__(self, pieces):
        self.calls += 1
        return np.array([[piece.mean(), piece.std()] for piece in pieces], np.float32)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my people?#%41.db"


@pytest.fixture
def gallery(path):
    with Gallery(path, create=True) as gallery:
        gallery.add("Ada", sample(1))
        gallery.add(ODD_NAME, sample(2), sample(3))
        yield gallery


def names(path):
    with Gallery(path) as gallery:
        return [person.name for person in gallery.people()]


def test_people_survive_a_restart_in_one_owner_only_file(gallery, path):
    assert names(path) == [ODD_NAME, "Ada"]
    assert list(path.parent.iterdir()) == [path]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_samples_come_back_in_their_colours_and_at_their_level(gallery):
    blue, quiet = np.full((90, 90, 3), (200, 30, 10), np.uint8), 1e-3 * np.sin(np.arange(999))
    gallery.add("Bo", Sample.of([blue], [quiet]))
    (crop,), (speech,) = gallery.samples("bo")
    assert crop.shape == (CROP_PX, CROP_PX, 3)
    assert np.abs(crop.astype(int) - blue[0, 0]).max() <= 2
    assert speech == pytest.approx(quiet, abs=1e-6)


def test_a_sample_is_added_once_however_the_name_is_typed(gallery):
    assert gallery.add(unicodedata.normalize("NFD", f" {ODD_NAME.upper()}\u200b"), sample(2), sample(4)) == 1
    assert [(p.name, p.faces) for p in gallery.people()] == [(ODD_NAME, 3), ("Ada", 1)]


@pytest.mark.parametrize("name", ["", " \t", "guest-1", " Guest-20", "a" * 101, "red\x1b[31m", "caf\udce9"])
def test_unusable_names_are_refused(gallery, name):
    with pytest.raises(BadInput, match="name"):
        gallery.add(name, sample(5))
    with pytest.raises(BadInput, match="nobody called"):
        gallery.forget(name)


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=12))
def test_a_clean_name_stays_as_it_is(text):
    with contextlib.suppress(BadInput):
        name = clean_name(text)
        assert (clean_name(name), name_key(name)) == (name, name_key(text))


def test_rename_never_joins_two_people(gallery, path):
    with pytest.raises(BadInput, match="already"):
        gallery.rename(ODD_NAME, "ADA")
    with pytest.raises(BadInput, match="did you mean 'Ada'"):
        gallery.rename("Adda", "Bo")
    gallery.rename("ada", "ADA'; DROP TABLE people; --")
    assert names(path) == [ODD_NAME, "ADA'; DROP TABLE people; --"]


def test_forget_leaves_no_byte(gallery, path):
    secret = sample(9, faces=3, seconds=1)
    gallery.add("Maiden Name", secret)
    for seed in range(10, 40):
        gallery.add(f"other {seed}", sample(seed))
    prints = voice_prints(gallery, Means())
    gallery.rename("Maiden Name", "Married Name")
    traces = [b"maiden", b"Maiden", b"married", b"Married", secret.source]
    traces += [prints.rows[prints.owners.index("Maiden Name")].tobytes()]
    traces += [data[at : at + 24] for data in secret.speech for at in range(0, len(data) - 24, 997)]
    traces += [data[len(data) // 2 :][:48] for data in secret.faces]
    assert sum(trace in path.read_bytes() for trace in traces) > 30
    gallery.forget("married name")
    assert not [trace for trace in traces if trace in path.read_bytes()]
    assert list(path.parent.iterdir()) == [path]
    assert len(gallery.people()) == 32


def test_prints_are_cached_per_embedder_until_samples_change(gallery):
    first, second = Means(), Means("another")
    made = face_prints(gallery, first)
    assert made.owners == (ODD_NAME, ODD_NAME, "Ada")
    face_prints(gallery, second)
    assert np.array_equal(face_prints(gallery, first).rows, made.rows)
    assert (first.calls, second.calls) == (2, 2)
    gallery.add("Ada", sample(7))
    gallery.rename(ODD_NAME, "Zed")
    assert face_prints(gallery, first).owners == ("Ada", "Ada", "Zed", "Zed")
    assert first.calls == 3


def test_prints_of_samples_that_changed_meanwhile_are_not_cached(gallery, path):
    class Interrupted(Means):
        def __call__(self, pieces):
            with Gallery(path) as other:
                other.add(ODD_NAME, sample(8))
            return super().__call__(pieces)

    face_prints(gallery, Interrupted())
    assert face_prints(gallery, Means()).owners.count(ODD_NAME) == 3


def test_other_files_and_newer_versions_are_refused_untouched(gallery, path, tmp_path):
    with pytest.raises(BadInput, match="no gallery"):
        Gallery(tmp_path / "absent.db")
    (tmp_path / "notes.db").write_text("my notes\n" * 100)
    for file, change in [
        (path, "PRAGMA user_version = 2"),
        (tmp_path / "shop.db", "CREATE TABLE people (a)"),
    ]:
        with contextlib.closing(sqlite3.connect(file)) as link:
            link.execute(change)
    for file, cause in [(path, "newer"), (tmp_path / "notes.db", "not a"), (tmp_path / "shop.db", "not a")]:
        before = file.read_bytes(), file.stat().st_mode
        with pytest.raises(BadInput, match=cause):
            Gallery(file, create=True)
        assert (file.read_bytes(), file.stat().st_mode) == before


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_gallery_of_every_released_version_opens(version, path):
    """The files hold two of the demo's people. They are never rewritten."""
    shutil.copy(Path(__file__).with_name(f"version-{version}.gallery"), path)
    with Gallery(path) as gallery:
        assert gallery.people() == [("ada", 1, 1.0), ("ben", 1, 1.0)]
        (crop,), (speech,) = gallery.samples("ben")
    assert crop.std() > 10
    assert 0.02 < speech.std() < 0.2


def test_writers_that_start_together_lose_nothing(path):
    def write(writer):
        with Gallery(path, create=True) as gallery:
            for n in range(5):
                gallery.add(f"{writer} {n}", sample(n, faces=0))
                gallery.add("shared", sample([writer, n]))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    with Gallery(path) as gallery:
        assert (len(gallery.people()), len(gallery.stored("shared"))) == (21, 20)


def test_a_killed_writer_leaves_the_gallery_whole(gallery, path):
    before = path.read_bytes()
    script = """if True:
        import os, sys, pathlib
        from lookwho.core.gallery.store import Gallery, Sample
        with Gallery(pathlib.Path(sys.argv[1])) as gallery, gallery.database.transaction(write=True):
            gallery.add("Half", Sample(b"source", (), (bytes(1_000_000),) * 8))
            os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -9
    assert path.read_bytes() != before
    assert names(path) == [ODD_NAME, "Ada"]
    assert path.read_bytes() == before


def test_a_full_disk_is_a_clear_error_and_leaves_the_gallery_whole(gallery, path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    large = sample(6, seconds=30)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 20_000, limits[1]))
    try:
        with pytest.raises(Failure, match="cannot write") as caught:
            gallery.add("Bo", large)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.exit_status == 1
    assert names(path) == [ODD_NAME, "Ada"]
    assert gallery.add("Bo", large) == 1


def test_export_and_import_carry_the_chosen_people_alone(gallery, tmp_path):
    exported = tmp_path / "zoe.db"
    assert export_people(gallery, exported, [ODD_NAME]) == [ODD_NAME]
    assert b"Ada" not in exported.read_bytes()
    assert stat.S_IMODE(exported.stat().st_mode) == 0o600
    with pytest.raises(BadInput, match="exists"):
        export_people(gallery, gallery.database.path, ["Ada"])
    with Gallery(tmp_path / "new.db", create=True) as new, Gallery(exported) as other:
        assert import_people(new, other) == [ODD_NAME]
        assert import_people(new, other) == []
        assert new.stored(ODD_NAME) == gallery.stored(ODD_NAME)


def test_import_joins_namesakes_only_when_told_to(gallery, path, tmp_path):
    with Gallery(tmp_path / "theirs.db", create=True) as other:
        other.add("Abe", sample(20))
        other.add("ada", sample(21))
        with pytest.raises(BadInput, match="--merge"):
            import_people(gallery, other)
        assert "Abe" not in gallery
        import_people(gallery, other, merge=True)
    assert [(p.name, p.faces) for p in gallery.people()] == [(ODD_NAME, 2), ("Abe", 1), ("Ada", 2)]


def imports_whole_or_not_at_all(file):
    target = file.with_name("target.db")
    target.unlink(missing_ok=True)
    with Gallery(target, create=True) as gallery:
        try:
            with Gallery(file) as other:
                import_people(gallery, other)
        except BadInput as error:
            assert str(error).isprintable()
            assert not gallery.people()
            return False
        face_prints(gallery, Means())
        voice_prints(gallery, Means())
        assert all(clean_name(person.name) == person.name for person in gallery.people())
        return True


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE people SET name = x'00ff' WHERE id = 1",
        "UPDATE people SET name = CAST(x'ff' AS TEXT) WHERE id = 1",
        "UPDATE people SET name = 'guest-1', key = 'guest-1' WHERE id = 1",
        "UPDATE samples SET data = 'text' WHERE id = 1",
        "UPDATE samples SET data = substr(data, 1, 700) WHERE id = 1",
        "UPDATE samples SET data = x'007e' WHERE id = 2",
        "UPDATE samples SET data = x'00' WHERE id = 2",
        "UPDATE samples SET kind = 'smell' WHERE id = 2",
        "CREATE TRIGGER t AFTER INSERT ON prints BEGIN DELETE FROM people; END",
    ],
)
def test_import_refuses_what_lookwho_would_not_write(gallery, path, change):
    with contextlib.closing(sqlite3.connect(path)) as link, link:
        link.execute(change)
    assert not imports_whole_or_not_at_all(path)


def test_import_survives_damage_anywhere(gallery, path, tmp_path):
    whole, random = np.fromfile(path, np.uint8), np.random.default_rng(0)
    used, outcomes = np.flatnonzero(whole[:36_000]), set()
    for trial in range(120):
        damaged = whole.copy()
        damaged[random.choice(used[: 60 if trial % 4 == 0 else None], 3)] = random.integers(256, size=3)
        damaged[: None if trial % 10 else random.integers(len(whole))].tofile(tmp_path / "damaged.db")
        outcomes.add(imports_whole_or_not_at_all(tmp_path / "damaged.db"))
    assert outcomes == {True, False}
