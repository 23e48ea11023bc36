"""The rival codings against plain statements of them."""

from dataclasses import replace

import numpy as np
import pytest
from skimage import data

import lqpkit
from lqpkit.detect import forest
from lqpkit.detect.cell_feature import Lesson, read_picture
from lqpkit.detect.features import Features
from lqpkit.detect.filters import FilterBank, Region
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


def cell_codebooks(positives, window):
    feature = lqpkit.Feature("disk3", words=6)
    lesson = Lesson(positives, [], (feature,), "positives", (), seed=0, window=window)
    return Features.learn("lqp-cells", lesson)


def test_each_place_of_the_window_codes_with_its_own_table():
    features = cell_codebooks([data.camera()[y : y + 16, 200:232] for y in (90, 150, 300)], (2, 4))
    [band], tables = features.learned["lqp-cells"].bands, features.learned["lqp-cells"].arrays
    photo = PHOTO[:, :48].copy()
    level = features.cell_map(read_picture(photo, ["grey"]), 8, 0, 0)
    window = level.window(Region(2, 1, 2, 4))[..., :-1]
    for row, column in np.ndindex(2, 2):
        halves = tables["tables"][row, column].reshape(2, -1) % 6
        own = [replace(c, tables=(t,)) for c, t in zip(band.codebooks, halves, strict=True)]
        model = lqpkit.Model((replace(band, codebooks=tuple(own)),))
        plain, mirrored = (model.cells(p, normalize="l1sqrt") for p in (photo, photo[:, ::-1]))
        np.testing.assert_array_equal(window[row, column], plain[2 + row, 1 + column])
        np.testing.assert_array_equal(window[row, 3 - column], mirrored[2 + row, 1 + column])

    filters = np.random.default_rng(0).normal(size=(2, 2, 4, 13)).astype(np.float32)
    scores = level.responses(FilterBank(filters), Region(-2, -3, 8, 9))
    for y, x in np.ndindex(8, 9):
        expected = (filters * level.window(Region(y - 2, x - 3, 2, 4))).sum(axis=(1, 2, 3))
        np.testing.assert_allclose(scores[y, x], expected, atol=1e-4)


def test_a_place_learns_the_patterns_that_it_sees():
    stripes = np.tile(np.array([0, 90, 30, 200], np.uint8), (24, 4))[:, :8]
    features = cell_codebooks([np.vstack([stripes, data.grass()[:24, :8]])], (6, 1))
    tables = features.learned["lqp-cells"].arrays["tables"]
    assert not np.array_equal(tables[0], tables[5])
    exact = lqpkit.learn([], lqpkit.Feature("disk3", coder="uniform")).patterns(stripes)[0]
    for half, patterns in enumerate(exact):
        seen = np.unique(patterns)
        assert len(np.unique(tables[0, 0, 256 * half :][seen])) == len(seen) > 1


def test_codebooks_for_cells_need_a_single_root_to_themselves():
    with pytest.raises(lqpkit.InputError, match="single root"):
        cell_codebooks([PHOTO], None)
    with pytest.raises(lqpkit.InputError, match="cannot be joined"):
        Features.learn("fhog+lqp-cells", None)
