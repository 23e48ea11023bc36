"""The kernels against the plain statement of the arithmetic."""

from dataclasses import replace

import numpy as np
import pytest
from skimage import data
from skimage.feature import local_binary_pattern

import lqpkit
import plain_arithmetic as plain
from lqpkit import CellGrid, Feature, InputError, strips
from lqpkit.images import halve
from lqpkit.kernels import leaf_indices
from random_models import random_model

FEATURES = [
    Feature(),
    Feature("disk3", "binary"),
    Feature("disk3", "split", inclusive=True, color="rgb"),
    Feature("disk3", "five", tau=(2.5, 9), coder="table"),
    Feature("disk3", "split", subpixel=256, pixel_bits=16),
    Feature("disk5", "ternary", pixel_bits=10, words=300),
    Feature("disk5cs", "split", tau=0, inclusive=True),
    Feature("disk7", "split", words=256, sub_words=32),
    Feature("circ5", "split", coder="table", pixel_bits=12),
    Feature("h5", "ternary", words=20, subpixel=1),
    Feature("d5", "split", words=11, color="rgb"),
    Feature("v3", "five", words=9),
    Feature("hv7", "ternary", coder="table", tau=14),
    Feature("da7", "split", pixel_bits=11),
    Feature("hvda5", "binary", pixel_bits=9),
    Feature("hvda7", "five"),
    Feature("hvda9cs", "split", tau=255),
    Feature("square5", "split", sub_words=5, words=20),
    Feature("haar4", "ternary"),
    Feature("haar4", "split", pixel_bits=16, subpixel=256),
    Feature("3,0 0.4,-1.625 -0.375,0.125 2,1", "ternary", words=50),
]


def name(feature):
    return f"{feature.geometry}-{feature.quantizer}-{feature.pixel_bits}"


def hard_planes(feature, rows, columns, seed=0):
    """Faint noise, which makes ties with the thresholds, with full-scale spots, which overflow."""
    rng = np.random.default_rng(seed)
    shape, peak = (feature.channels, rows, columns), 2**feature.pixel_bits - 1
    faint = (120 + rng.integers(0, 16, shape)) * peak // 255
    kinds = rng.integers(0, 6, shape) * (np.arange(columns) > columns // 2)
    planes = np.choose(kinds, [faint, faint, 0, peak, peak, rng.integers(0, peak, shape)])
    return planes.astype(np.min_scalar_type(peak))


@pytest.fixture
def small_strips(monkeypatch):
    monkeypatch.setattr(strips, "STRIP_PIXELS", 1)
    monkeypatch.setattr(strips, "MIN_STRIP_ROWS", 1)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")


@pytest.mark.parametrize("feature", FEATURES, ids=name)
def test_every_stage_equals_the_plain_statement(feature):
    model = random_model(feature)
    rows, columns = feature.shape.window
    planes = hard_planes(feature, rows + 1, columns + 18)
    digits = plain.digits(planes, feature)
    codes = plain.codes(digits, model.bands[0])
    expected = plain.as_array(digits)
    patterns = expected @ np.array([feature.radix**k for k in range(feature.digits)], object)
    assert model.digits(planes).tolist() == expected.tolist()
    assert model.patterns(planes).tolist() == patterns.tolist()
    assert model.codes(planes).tolist() == plain.as_array(codes).tolist()
    assert model.histogram(planes).tolist() == plain.histogram(codes, feature).tolist()


def test_leaf_indices_are_the_numbers_that_their_digits_spell():
    feature = Feature("disk5", "ternary")
    planes = hard_planes(feature, 9, 30)
    digits = random_model(feature).digits(planes)
    leaves = [node for node in feature.tree if not node.children]
    for leaf, indices in zip(leaves, leaf_indices(planes, feature), strict=True):
        assert np.array_equal(indices, digits[..., leaf.digits] @ 3 ** np.arange(len(leaf.digits)))


def test_any_width_gives_the_same_codes():
    model, planes = random_model(), hard_planes(Feature(), 7, 60)
    whole = model.codes(planes)
    for width in range(5, 60):
        codes = whole[..., : width - 4]
        assert np.array_equal(model.codes(planes[0, :, :width]), codes)
        counts = [np.bincount(half.ravel(), minlength=100) for half in codes[0]]
        assert np.array_equal(model.histogram(planes[0, :, :width]), np.concatenate(counts))


@pytest.mark.parametrize("shared_pixels", [0, 1 << 20])
def test_features_octaves_and_regions(shared_pixels, small_strips, monkeypatch):
    monkeypatch.setattr(lqpkit.images, "MAX_SHARED_PIXELS", shared_pixels)
    first = Feature("h3", "split", words=4, octaves=3, color="rgb")
    model = random_model(first, Feature("1,0 0,-2", "ternary", words=9, color="rgb", octaves=2))
    planes = hard_planes(first, 15, 31)
    octaves = [planes, plain.halve(planes), plain.halve(plain.halve(planes))]
    coded = [plain.codes(plain.digits(octaves[b.octave], b.feature), b) for b in model.bands]
    arrays = model.extract(planes, CellGrid(4))
    for number, (band, codes) in enumerate(zip(model.bands, coded, strict=True)):
        suffix = f"_{number}" if number else ""
        assert np.array_equal(arrays[f"codes{suffix}"], plain.as_array(codes))
        cells = plain.cells(codes, band.feature, *octaves[band.octave].shape[1:], 4, "bilinear")
        assert np.array_equal(arrays[f"cells{suffix}"], cells)

    def within(left, top, width, height, k):
        across = range(left >> k, (left + width) >> k)
        down = range(top >> k, (top + height) >> k)
        return lambda x, y: x in across and y in down

    regions = np.random.default_rng(0).integers(0, [33, 17, 33, 17], (40, 4)).tolist()
    for region in [(0, 0, 31, 15), (0, 0, 0, 0), (0, 0, 1, 1), (99, 0, 5, 5), *regions]:
        counts = [
            plain.histogram(codes, band.feature, within(*region, band.octave))
            for band, codes in zip(model.bands, coded, strict=True)
        ]
        assert np.array_equal(model.histogram(planes, region), np.concatenate(counts)), region


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_halving_rounds_and_does_not_overflow(dtype):
    planes = np.iinfo(dtype).max - np.random.default_rng(0).integers(0, 9, (3, 7, 11), dtype)
    assert np.array_equal(halve(planes), plain.halve(planes))
    assert halve(planes).dtype == dtype


def test_too_small_for_the_last_octave():
    model = random_model(Feature(octaves=3))
    assert model.min_size == (20, 20)
    assert model.histogram(np.zeros((20, 20), np.uint8))[400:].sum() == 2
    with pytest.raises(InputError, match="20 x 19 pixels, smaller than the 20 x 20"):
        model.histogram(np.zeros((19, 20), np.uint8))


def test_patterns_over_64_bits_are_left_out():
    model, image = random_model(Feature("hvda9", "five")), np.zeros((9, 9), np.uint8)
    assert set(model.extract(image)) == {"histogram", "codes"}
    with pytest.raises(InputError, match="64 bits"):
        model.patterns(image)


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_tau_is_in_8_bit_levels_at_any_depth(bits):
    image = data.camera()[100:140, 200:260]
    deep = random_model(replace(Feature(), pixel_bits=bits))
    assert np.array_equal(deep.codes(image), random_model().codes(image))


def test_lbp_agrees_with_scikit_image_except_at_near_ties():
    image = data.camera()[60:260, 150:350]
    feature = Feature("disk3", "binary", coder="uniform", subpixel=256)
    ours = lqpkit.learn([], feature).codes(image)[0, 0]
    theirs = local_binary_pattern(image, 8, 1, "nri_uniform")[1:-1, 1:-1]
    # A near-tie: an interpolated sample is so close to the centre that rounding the offset from
    # 0.70711 to 181/256 could change the sign, or floating-point error could break an exact tie.
    pixels, t = image.astype(float), np.sqrt(0.5)
    centre, near_tie = pixels[1:-1, 1:-1], np.zeros(ours.shape, bool)
    for rows in (slice(0, -2), slice(2, None)):
        for columns in (slice(0, -2), slice(2, None)):
            a, b, c = (
                p - centre
                for p in (pixels[rows, 1:-1], pixels[1:-1, columns], pixels[rows, columns])
            )
            slack = (t - 181 / 256) * (abs(a) + abs(b) + 2 * abs(c))
            near_tie |= abs(t * (1 - t) * (a + b) + t * t * c) <= slack
    assert near_tie.mean() < 0.4
    assert np.array_equal(ours[~near_tie], theirs[~near_tie])
    assert (ours != theirs).mean() < 0.01
