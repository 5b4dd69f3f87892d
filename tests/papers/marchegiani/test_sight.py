import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookwho.core.geometry import Box
from lookwho.core.messages.setup import Prints
from lookwho.core.sight.picture import ArrayPicture
from lookwho.papers.marchegiani import descriptors
from lookwho.papers.marchegiani.appearance import EYES_APART_PX, AppearanceEmbedder, alignment
from lookwho.papers.marchegiani.cascades import USUAL_PLACES, FaceCascade, features
from lookwho.papers.marchegiani.descriptors import Eigenfaces, distances, nearest
from lookwho.papers.marchegiani.follower import MeanShiftFollower
from lookwho.papers.marchegiani.lips import ALPHA, BETA, BetaBinomialReader, changed_share

FACE = Box(70, 68, 120, 120)


def shifted(image, x, y=0):
    return cv2.warpAffine(
        image, np.float32([[1, 0, x], [0, 1, y]]), (256, 256), borderMode=cv2.BORDER_REPLICATE
    )


def test_cascades_find_the_face_the_eyes_and_the_mouth(portraits):
    image = portraits("people/s1")[0]
    (face,) = FaceCascade()(image)
    assert face.box.overlap(FACE) > 0.7
    places = (features(image, face.box) - face.box[:2]) / face.box.side
    assert places == pytest.approx(USUAL_PLACES, abs=0.07)
    assert FaceCascade()(np.zeros((90, 160, 3), np.uint8)) == []


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.floats(-1.2, 1.2), st.floats(5, 200))
def test_equation_5_levels_the_eyes_about_their_centroid_with_the_mouth(angle, apart):
    points = np.array([[0, 0], [np.cos(angle), np.sin(angle)], [0.3, 1.2]]) * apart + 40
    moved = np.column_stack([points, np.ones(3)]) @ alignment(points).T
    assert moved[1] - moved[0] == pytest.approx([EYES_APART_PX, 0], abs=1e-6)
    assert moved.mean(axis=0) == pytest.approx(points.mean(axis=0))


def test_the_follower_detects_then_tracks_by_colour_and_gives_up(portraits):
    image, follower, box = portraits("people/s1")[0], MeanShiftFollower(), FACE
    for tick in range(3):
        assert not follower.tracking
        box = follower(ArrayPicture(image), box, held=tick > 0).box
    assert follower.tracking
    # Too blurred for any cascade, the face still has its colours.
    blurred = ArrayPicture(shifted(cv2.GaussianBlur(image, (0, 0), 14), 24))
    assert follower(blurred, box, held=True).box.x - box.x == pytest.approx(24, abs=10)
    assert [follower(blurred, box, held=True) for _ in range(9)][-1] is None
    assert not follower.tracking


def test_the_beta_prior_gives_the_posterior_mean():
    assert changed_share(np.arange(100) < 30) == pytest.approx((30 + ALPHA) / (100 + ALPHA + BETA))


def test_lips_tell_talking_from_a_head_that_moves(portraits):
    def read(images):
        reader = BetaBinomialReader()
        for start in (0, 5):
            reader.watch([cv2.cvtColor(i, cv2.COLOR_BGR2GRAY) for i in images[start:][:5]], [FACE] * 5, None)
        return reader.read().mean()

    clip = portraits("talkers/s1", 0, 1.6)
    assert BetaBinomialReader().read() is None
    assert read(clip[25:]) > 0 > read([shifted(clip[0], step, step / 2) for step in np.arange(10) - 5.0])


def test_the_distances_are_mahalanobis_and_bhattacharyya():
    random = np.random.default_rng(0)
    pixels, colours = random.normal(size=(8, 20)), random.dirichlet(np.ones(960), 8)
    pixels /= np.linalg.norm(pixels, axis=1, keepdims=True)
    rows = np.hstack([pixels, colours])
    faces = Eigenfaces(Prints(tuple("abcdef"), rows[:6]))
    covariance = np.cov(pixels[:6].T, bias=True) * 6 / (6 + descriptors.PRIOR_FACES)
    apart = pixels[6] - pixels[7]
    squared = apart @ np.linalg.solve(covariance + descriptors.RIDGE * np.eye(20), apart)
    expected = np.sqrt([squared * descriptors.RIDGE / 2, 1 - np.sqrt(colours[6] * colours[7]).sum()])
    assert distances(*faces.code(rows[6:])) == pytest.approx(expected)


def test_a_small_dim_tilted_face_is_nearest_to_its_own_enrolment(portraits):
    names, embedder = ("s1", "s4", "s5", "s26"), AppearanceEmbedder()
    faces = Eigenfaces(
        Prints(names, np.concatenate([embedder(portraits(f"people/{n}")[::4]) for n in names]))
    )
    for name in names:
        tilt = cv2.getRotationMatrix2D((0, 0), 0, 0.5) @ np.vstack(
            [cv2.getRotationMatrix2D((128, 128), 6, 1), [0, 0, 1]]
        )
        crops = [cv2.warpAffine(image, tilt, (128, 128)) // 2 for image in portraits(f"talkers/{name}")[::4]]
        assert nearest(faces.distances(faces.code(embedder(crops)[0]), names), names, 1) == [name]
    assert len(embedder([])) == 0
    assert np.isfinite(embedder([np.zeros((8, 8, 3), np.uint8)])).all()
