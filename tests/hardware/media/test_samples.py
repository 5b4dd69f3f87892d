import av
import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from lookwho.core.errors import BadInput
from lookwho.core.geometry import Box
from lookwho.core.sight.picture import ArrayPicture
from lookwho.hardware.media.folders import media_in
from lookwho.hardware.media.picture import FramePicture, Orientation
from lookwho.hardware.media.samples import read_photo, read_pictures, read_sound
from tests.hardware.media.making import picture_at, sound_at, write


def test_the_whole_sound_as_one_channel(tmp_path):
    path = write(tmp_path / "a.mkv", rate_hz=44_100)
    mono = read_sound(path)
    assert len(mono) == 32_000 and mono.dtype == np.float32
    assert np.abs(mono - sound_at(np.arange(32_000) / 16_000).mean(axis=0))[200:-200].max() < 0.01
    assert np.array_equal(read_sound(path, 0.5), mono[:8000])
    assert not len(read_sound(write(tmp_path / "silent.mkv", audio=None)))


def test_pictures_at_a_rate(tmp_path):
    times_s = [time_s for _, time_s in read_pictures(write(tmp_path / "a.mkv", fps=30), 2)]
    assert times_s == pytest.approx([0, 0.5, 1, 1.5])


@pytest.mark.parametrize(("tag", "quarter_turns"), [(1, 0), (3, 2), (6, 1), (8, -1)])
@pytest.mark.parametrize("name", ["a.jpg", "a.heic"])
def test_a_photo_is_upright(tmp_path, name, tag, quarter_turns):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = tag
    Image.fromarray(np.rot90(picture_at(1)[..., ::-1], quarter_turns)).save(
        tmp_path / name, exif=exif.tobytes()
    )
    assert np.abs(read_photo(tmp_path / name).pixels - picture_at(1).astype(int)).mean() < 4


def test_other_photos(tmp_path):
    Image.fromarray(np.full((9, 9), 100 << 8, np.uint16)).save(tmp_path / "deep.png")
    assert (read_photo(tmp_path / "deep.png").pixels == 100).all()
    assert read_photo(write(tmp_path / "a.mp4", audio=None, seconds=0.1)) is None
    (tmp_path / "huge.ppm").write_bytes(b"P6 12000 11000 255 ")
    with pytest.raises(BadInput, match="over 120,000,000 pixels"):
        read_photo(tmp_path / "huge.ppm")
    (tmp_path / "short.ppm").write_bytes(b"P6 120 110 255 abc")
    with pytest.raises(BadInput, match="damaged"):
        read_photo(tmp_path / "short.ppm")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.builds(Orientation, st.booleans(), st.booleans(), st.booleans()),
    st.builds(Box, st.floats(-20, 70), st.floats(-20, 70), st.floats(8, 90), st.floats(8, 90)),
    st.sampled_from(["ITU601", "ITU709"]),
    st.sampled_from(["MPEG", "JPEG"]),
)
def test_a_cut_of_the_planes_is_a_cut_of_the_converted_frame(orientation, box, colour_space, colour_range):
    y, x = np.mgrid[:80, :96]
    upright = stored = np.dstack([40 + 2 * x, 200 - 2 * y, 60 + x + y]).astype(np.uint8)
    stored = stored[:: -1 if orientation.flip_y else 1, :: -1 if orientation.flip_x else 1]
    stored = np.ascontiguousarray(stored.swapaxes(0, 1) if orientation.transpose else stored)
    frame = av.VideoFrame.from_ndarray(stored, "bgr24").reformat(
        format="yuv420p", dst_colorspace=colour_space, dst_color_range=colour_range
    )
    picture = FramePicture(frame, orientation)
    found, expected = (each.cut(box, (24, 20), colour=True) for each in (picture, ArrayPicture(upright)))
    assert np.abs(found - expected.astype(int)).max() <= 6
    if colour_space == "ITU601":
        found, expected = (each.cut(box, (24, 20), colour=False) for each in (picture, ArrayPicture(upright)))
        assert np.abs(found - expected.astype(int)).max() <= 3


def test_a_folder_gives_its_media_and_nothing_else(tmp_path):
    for name in ["b.MP4", "sub/a.wav", ".DS_Store", "._b.MP4", "__MACOSX/b.mp4", "Thumbs.db", "b.rttm"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    assert media_in(tmp_path) == [tmp_path / "b.MP4", tmp_path / "sub/a.wav"]
