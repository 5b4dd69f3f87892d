import contextlib
import io
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookwho.core.errors import BadInput
from lookwho.core.sight.lips import checkpoint
from lookwho.core.sight.lips.checkpoint import read_checkpoint


def text(word):
    return b"X" + len(word).to_bytes(4, "little") + word.encode()


def pickled(shape=b"K\x02K\x03\x86", strides=b"K\x03K\x01\x86"):
    """{"w": a 2 x 3 tensor, one value into storage "0"}, as torch.save writes it."""
    storage = b"(" + text("storage") + b"ctorch\nFloatStorage\n" + text("0") + text("cpu") + b"K\x07tQ"
    tensor = b"ctorch._utils\n_rebuild_tensor_v2\nq\x01(" + storage + b"K\x01" + shape + strides + b"\x89}tR"
    return b"\x80\x02ccollections\nOrderedDict\nq\x00)R(" + text("w") + tensor + b"u}b."


def archive(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as out:
        for name, member in [("a/data.pkl", content), ("a/data/0", np.arange(7, dtype="<f4").tobytes())]:
            out.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
    return file.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("checkpoint") / "weights.model"

    def read(content):
        path.write_bytes(content)
        return read_checkpoint(path)

    return read


def test_reads_a_tensor(read):
    assert read(archive(pickled()))["w"].tolist() == [[1, 2, 3], [4, 5, 6]]


def test_runs_nothing_that_the_file_names(read, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    with pytest.raises(BadInput, match="plain tensors"):
        read(archive(pickle.dumps({"w": Touch()}, protocol=2)))
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    "content",
    [
        b"<html>Not found</html>",
        archive(pickled())[:-30],
        archive(pickled(shape=b"J\xff\xff\xff\x7fK\x03\x86")),
        archive(pickled(shape=b"J\xff\xff\xff\xffK\x03\x86")),
        archive(pickled(strides=b"K\x01K\x02\x86")),
        archive(b"\x80\x02}(" + text("w") + b"K\x01u."),
        archive(b"(" * (checkpoint.MAX_PICKLE_BYTES + 1)),
    ],
    ids=["page", "cut off", "huge", "negative", "transposed", "no tensor", "long"],
)
def test_refuses(read, content):
    with pytest.raises(BadInput, match=r"weights\.model"):
        read(content)


def test_refuses_more_bytes_than_the_limit(read, monkeypatch):
    monkeypatch.setattr(checkpoint, "MAX_BYTES", 27)
    with pytest.raises(BadInput):
        read(archive(pickled()))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pickletools on bad escapes
@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.booleans(),
    st.lists(st.tuples(st.integers(0, 500), st.integers(0, 2), st.binary(max_size=2)), max_size=4),
)
def test_any_damage_gives_tensors_or_one_line(read, in_pickle, edits):
    content = bytearray(pickled() if in_pickle else archive(pickled()))
    for at, length, new in edits:
        content[at % len(content) : at % len(content) + length] = new
    with contextlib.suppress(BadInput):
        tensors = read(archive(bytes(content)) if in_pickle else content)
        assert all(isinstance(tensor, np.ndarray) for tensor in tensors.values())
