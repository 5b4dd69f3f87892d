"""The rewritten graphs against OpenCV's own use of the published files."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookwho.core.geometry import Box
from lookwho.core.messages.arrays import unit
from lookwho.core.models.pretrained import model_path
from lookwho.core.sight.picture import cut
from lookwho.core.sight.sface import SFace
from lookwho.core.sight.yunet import YuNet


def opencv_faces(image, setup):
    return cv2.FaceDetectorYN.create(str(model_path("yunet", setup)), "", image.shape[1::-1], 0.7).detect(
        image
    )[1]


def crop_of(image, setup):
    return cut(image, YuNet(setup)(image)[0].box.square(2), (224, 224))


def test_yunet_equals_opencvs(paint, setup):
    image = paint(("ann", 100, 130), ("bob", 300, 100), size=(451, 263)).pixels
    ours = [[*face.box, *face.landmarks.ravel(), face.score] for face in YuNet(setup)(image)]
    assert len(ours) == 2
    np.testing.assert_allclose(ours, opencv_faces(image, setup), atol=0.02)


@pytest.mark.parametrize("shape", [(1, 1), (5, 700), (33, 31)])
def test_yunet_takes_any_size(setup, shape):
    assert YuNet(setup)(np.zeros((*shape, 3), np.uint8)) == []


def test_sface_agrees_with_opencvs(clips, setup):
    crop = crop_of(clips["ann"][0], setup)
    reference = cv2.FaceRecognizerSF.create(str(model_path("sface", setup)), "")
    theirs = unit(reference.feature(reference.alignCrop(crop, opencv_faces(crop, setup)[0])))
    assert (SFace(setup)([crop]) @ theirs.T).item() > 0.995


def test_sface_tells_people_apart(clips, setup):
    embedder = SFace(setup)
    ann, again, bob = (
        embedder([crop_of(clips[name][frame], setup)])
        for name, frame in [("ann", 0), ("ann", 35), ("bob", 0)]
    )
    assert embedder.match(ann, again) and not embedder.differ(ann, again)
    assert embedder.differ(ann, bob) and not embedder.match(ann, bob)
    assert embedder([]).shape == (0, 128)


@settings(derandomize=True, deadline=None)
@given(st.integers(-60, 90), st.integers(-60, 90), st.integers(1, 50), st.integers(1, 50))
def test_a_cut_on_whole_pixels_copies_them_and_repeats_the_edge(x, y, width, height):
    image = np.random.default_rng(0).integers(0, 256, (40, 60), np.uint8)
    expected = np.pad(image, 150, mode="edge")[150 + y : 150 + y + height, 150 + x : 150 + x + width]
    assert np.array_equal(cut(image, Box(x, y, width, height), (width, height)), expected)
