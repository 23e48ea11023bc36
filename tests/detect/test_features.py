"""Every feature passes the same checks, and each is tied to something independent."""

from dataclasses import replace
from functools import cache

import numpy as np
import pyfhog
import pytest
from skimage import color, data

from lqpkit import Feature, InputError
from lqpkit.detect import pyramid
from lqpkit.detect.cell_feature import Learned, Lesson, mirror_picture, read_picture
from lqpkit.detect.features import KINDS, Features, feature_names
from lqpkit.detect.filters import FilterBank, Region
from lqpkit.detect.hog import dalal_triggs, fhog
from lqpkit.detect.star import reflect
from lqpkit.detect.storage import features_model, model_features
from lqpkit.detect.votes import vote
from lqpkit.model_file import load
from random_models import random_model

PHOTO = data.astronaut()[:192, 120:312]
PICTURE = read_picture(PHOTO, ["grey", "rgb"])
LESSON = Lesson(
    [data.chelsea()[:200, :300], data.coffee()[100:300, 100:400], PHOTO[40:56, 80:104]],
    [data.grass()[:100, :100]],
    (Feature("disk3", words=12),),
    "positives",
    (),
    seed=0,
    window=(2, 3),
)


@cache
def learned(name):
    return Features.learn(name, LESSON)


@pytest.mark.parametrize("name", [*KINDS, "lqp+fhog+rgb"])
def test_shapes_range_mirror_and_file(name, tmp_path):
    features = learned(name)
    for height, width, size in [(0, 9, 8), (7, 40, 8), (4, 5, 4), (37, 63, 8), (37, 63, 4)]:
        picture = {key: planes[:, :height, :width].copy() for key, planes in PICTURE.items()}
        cells = features.cells(picture, size)
        assert cells.shape == (height // size, width // size, features.bins)
        assert cells.dtype == np.float32 and ((cells >= 0) & (cells <= 1)).all()
    cells, mirrored = features.cells(PICTURE, 8), features.cells(mirror_picture(PICTURE), 8)
    predicted = reflect(cells, features.mirror(LESSON.positives, 8)[:-1, :-1])
    assert np.linalg.norm(predicted - mirrored) < 0.3 * np.linalg.norm(mirrored)
    features_model(features).save(tmp_path / "features.npz")
    reloaded = model_features(load(tmp_path / "features.npz"))
    np.testing.assert_array_equal(reloaded.cells(PICTURE, 8), cells)


@pytest.mark.parametrize(
    ("name", "lqp"),
    [
        *((name, None) for name in KINDS),
        ("lqp", Feature("disk5", words=12, octaves=4)),
        ("lqp-forest", Feature("8,0 0,-8 -8,8 1,1", words=4)),
    ],
)
@pytest.mark.parametrize("level", [-1, 1])
def test_tiles_score_like_the_whole_level(name, lqp, level, monkeypatch):
    lesson = replace(LESSON, positives=[PHOTO], lqp=(lqp,))
    features = Features.learn(name, lesson) if lqp else learned(name)
    monkeypatch.setattr(pyramid, "TILE_BYTES", 11**2 * 4 * features.bins)
    filters = np.random.default_rng(0).standard_normal((2, 2, 3, features.bins + 1), np.float32)
    whole, tiled = (
        kind(PICTURE, features, 8, 3) for kind in (pyramid.Pyramid, pyramid.TiledPyramid)
    )
    rows, columns = whole.shape(level)
    asked = FilterBank(filters), Region(-2, -3, rows + 3, columns + 4)
    whole, tiled = whole.cells(level), tiled.cells(level)
    assert type(tiled) is not type(whole)
    np.testing.assert_allclose(tiled.responses(*asked), whole.responses(*asked), atol=1e-4)
    window = Region(7, 9, 2, 3)
    np.testing.assert_allclose(tiled.window(window), whole.window(window), atol=1e-6)


@pytest.mark.parametrize(
    "name", ["lbp", "ltp", "lbp-square", "lbp-square-hard", "dalal-triggs", "hsv", "lqp-cells"]
)
def test_fixed_codings_mirror_exactly(name):
    features = learned(name)
    predicted = reflect(features.cells(PICTURE, 8), features.mirror([], 8)[:-1, :-1])
    np.testing.assert_allclose(predicted, features.cells(mirror_picture(PICTURE), 8), atol=1e-4)


@pytest.mark.parametrize("size", [4, 8])
@pytest.mark.parametrize(("channels", "share"), [([1, 1, 1], 1), ([0, 1, 2], 0.98)])
def test_fhog_is_pyfhogs(size, channels, share):
    # pyfhog drops the border cells, and lays out only square images correctly.
    ours = fhog(PICTURE["rgb"][channels], size)[1:-1, 1:-1]
    theirs = pyfhog.extract_fhog_features(PHOTO[..., channels].copy(), size).reshape(ours.shape)
    # Where two channels have equally strong gradients, either may be chosen.
    assert np.mean(abs(ours - theirs) < 1e-3) >= share


@pytest.mark.parametrize("degrees", [0, 25, 90, 140, 175, 250])
def test_dalal_triggs_shares_a_slope_between_two_orientations(degrees):
    y, x = np.indices((48, 48)) - 24
    ramp = 128 + 3.7 * (x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees)))
    cell = dalal_triggs(ramp.round().astype(np.uint8)[None])[3, 3]
    shares = np.maximum(1 - abs((np.arange(9) - degrees / 20 + 4.5) % 9 - 4.5), 0)
    clipped = np.minimum(shares / (2 * np.linalg.norm(shares)), 0.2)
    np.testing.assert_allclose(cell, np.tile(clipped / (2 * np.linalg.norm(clipped)), 4), atol=0.2)
    assert cell[:9].argmax() in np.flatnonzero(shares > 0.01)


def test_weighted_votes_follow_the_cell_arithmetic():
    rng = np.random.default_rng(0)
    labels, weights = rng.integers(0, 5, (2, 19, 31), np.uint8), rng.random((2, 19, 31), np.float32)

    def tents(length):
        pixels, cells = np.arange(length), np.arange(length // 8)[:, None]
        return np.maximum(0, 16 - abs(2 * pixels + 1 - (16 * cells + 8))) / 16

    expected = np.einsum("iy,jx,pyx,pyxb->ijb", tents(19), tents(31), weights, np.eye(5)[labels])
    np.testing.assert_allclose(vote(labels, weights, 5, 8), expected, atol=1e-4)


def test_any_model_gives_its_own_cells():
    model = random_model(Feature("disk3", color="rgb", words=9, octaves=2, pixel_bits=12))
    cells = Features({"lqp": Learned(model.bands)}).cells(PICTURE, 8)
    np.testing.assert_array_equal(cells[..., :18], model.cells(PHOTO, 8, normalize="l1sqrt"))
    coarser = model.cells(PHOTO, 4, normalize="l1sqrt", band=1)
    assert abs(cells[..., 18:] - coarser).mean() < 0.01


def test_square_lbp_is_strict():
    spot = np.zeros((1, 8, 8), np.uint8)
    spot[0, 3, 3] = 9  # its 8 neighbours have one bit each; it and the flat pixels have none
    cell = learned("lbp-square-hard").cells({"grey": spot}, 8)[0, 0]
    assert sorted(np.rint(36 * cell[cell > 0] ** 2)) == [*[1] * 8, 28]


def test_colour_bins():
    patch = np.full((8, 8, 3), (200, 100, 20), np.uint8)
    for name, values in ("rgb", patch[0, 0] / 256), ("hsv", color.rgb2hsv(patch)[0, 0]):
        cell = learned(name).cells(read_picture(patch, ["rgb"]), 8)[0, 0]
        assert np.flatnonzero(cell).tolist() == [int(8 * (k + v)) for k, v in enumerate(values)]


def test_codebook_sources():
    def tables(codebook):
        bands = Features.learn("lqp", replace(LESSON, codebook=codebook)).learned["lqp"].bands
        return [band.codebooks[0].tables[0].tobytes() for band in bands]

    assert tables("both") == tables("positives") + tables("negatives")
    assert len({*tables("both"), *tables("pooled")}) == 3


def test_names():
    assert feature_names("LQP + hog") == ("lqp", "fhog")
    with pytest.raises(InputError, match="not 'sift'"):
        feature_names("lqp+sift")
