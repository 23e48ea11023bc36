"""The rival codings against plain statements of them."""

import numpy as np
import pytest
from skimage import data

import lqpkit
from lqpkit.detect import forest
from lqpkit.detect.cell_feature import Lesson
from lqpkit.detect.soft import ranked_bands
from lqpkit.detect.weber import weber_codes

PHOTO = data.camera()[100:140, 200:250].copy()


def test_soft_coding_ranks_words_by_distance():
    model = lqpkit.learn([data.camera()], lqpkit.Feature("disk3", "binary", words=10))
    centres = model.bands[0].codebooks[0].centres[0] / 256
    distances = ((model.digits(PHOTO)[0, 0, ..., None, :] - centres) ** 2).sum(axis=-1)
    for rank, band in enumerate(ranked_bands(model.bands[0], 3)):
        codes = lqpkit.Model((band,)).codes(PHOTO)[0, 0]
        np.testing.assert_array_equal(codes, distances.argsort(kind="stable")[..., rank])


def test_the_nearest_word_of_a_cascade_is_its_code():
    model = lqpkit.load("default")
    nearest = lqpkit.Model(tuple(ranked_bands(model.bands[0], 1)))
    np.testing.assert_array_equal(nearest.codes(PHOTO), model.codes(PHOTO))


def test_forest_codes_are_scikit_learns_leaves(monkeypatch):
    from sklearn.ensemble import ExtraTreesClassifier

    fit, fitted = ExtraTreesClassifier.fit, []
    monkeypatch.setattr(ExtraTreesClassifier, "fit", lambda *a: fitted.append(fit(*a)) or a[0])
    feature = lqpkit.Feature("1,0 0,-1 -1,1", "binary", words=8)
    lesson = Lesson([data.camera()], [data.grass()], (feature,), "positives", (), seed=0)
    arrays = forest.KINDS["lqp-forest"].learn(lesson).arrays
    codes = forest.forest_codes(PHOTO, arrays["stencils"], arrays["nodes"])
    samples = np.dstack([PHOTO[1:-1, 2:], PHOTO[:-2, 1:-1], PHOTO[2:, :-2]]).astype(int)
    differences = 16 * (samples - PHOTO[1:-1, 1:-1, None]).reshape(-1, 3)
    for own, tree in zip(codes, fitted[0].estimators_, strict=True):
        leaves = np.flatnonzero(tree.tree_.children_left < 0)
        assert len(np.unique(own)) > 2
        np.testing.assert_array_equal(leaves[own.ravel()], tree.apply(np.cbrt(differences)))


@pytest.mark.parametrize("radius", [1, 3])
def test_weber_codes_quantise_two_arctangents(radius):
    side = 2 * radius + 1
    blocks = np.lib.stride_tricks.sliding_window_view(PHOTO.astype(float), (side, side))
    differences = blocks - blocks[..., radius, radius, None, None]
    ring = differences.sum(axis=(2, 3)) - differences[..., 1:-1, 1:-1].sum(axis=(2, 3))
    excitation = 12 * (np.arctan(ring / (blocks[..., radius, radius] + 1)) / np.pi + 0.5)
    dx, dy = (
        blocks[..., radius, -1] - blocks[..., radius, 0],
        blocks[..., -1, radius] - blocks[..., 0, radius],
    )
    expected = 8 * (np.ceil(excitation - 1e-9) - 1) + np.rint(np.arctan2(dy, dx) * 4 / np.pi) % 8
    np.testing.assert_array_equal(weber_codes(PHOTO[None], radius)[0, 0], expected)
