import numpy as np
import pytest
from skimage import data
from skimage.feature import local_binary_pattern
from sklearn.cluster import KMeans

import lqpkit
from lqpkit import Feature
from lqpkit.codebook import CENTRE_ONE
from lqpkit.learning import kmeans, tables

PHOTOS = [data.camera()[100:260, 150:350], data.gravel()[:120, :150]]


def nearest(points, centres):
    differences = points[:, None].astype(np.int64) - centres[None]
    return (differences**2).sum(2).argmin(1)


def spelled(indices, feature, digits):
    levels = CENTRE_ONE * np.array(feature.rule.levels)
    return levels[indices[:, None] // feature.radix ** np.arange(digits) % feature.radix]


@pytest.mark.parametrize(
    "feature",
    [
        Feature("disk3", "binary", words=20),
        Feature("disk3", "ternary", words=30),
        Feature("hv3", "five", words=25),
        Feature("circ5", "split", words=16, coder="table"),
        Feature("disk5", "split", words=12, sub_words=8),
        Feature("disk5", "ternary", words=12, sub_words=6),
        Feature("disk7", "binary", words=20, sub_words=6),
        Feature("hv3", "binary", words=16, coder="cascade"),
    ],
    ids=lambda feature: f"{feature.geometry}-{feature.quantizer}",
)
def test_every_entry_is_the_nearest_centre(feature):
    for codebook in lqpkit.learn(PHOTOS, feature).bands[0].codebooks:
        for node, table, centres in zip(
            feature.tree, codebook.tables, codebook.centres, strict=True
        ):
            indices = np.arange(node.entries)
            if node.children:
                low, high = (codebook.centres[child] for child in node.children)
                points = np.hstack([low[indices % len(low)], high[indices // len(low)]])
            else:
                points = spelled(indices, feature, len(node.digits))
            np.testing.assert_array_equal(table, nearest(points, centres))


@pytest.mark.parametrize(
    ("geometry", "quantizer", "words"),
    [("disk5", "binary", 100), ("circ5", "ternary", 7), ("disk3", "five", 4096), ("h3", "five", 9)],
)
def test_large_tables_are_exact_and_ties_go_to_the_lower_word(geometry, quantizer, words):
    feature, rng = (
        Feature(geometry, quantizer, words=words, coder="table"),
        np.random.default_rng(1),
    )
    centres = rng.integers(-4, 5, (words, feature.digits)) * 128  # coarse, so ties are common
    centres[-1] = centres[0]
    table = tables.compile_table(tables.node_inputs(feature, feature.tree[0]), centres)
    indices = np.append(rng.integers(len(table), size=200_000 // words), [0, len(table) - 1])
    expected = nearest(spelled(indices, feature, feature.digits), centres)
    np.testing.assert_array_equal(table[indices], expected)
    assert len(table) == feature.possible_patterns and table.max() < words - 1


@pytest.mark.parametrize("digits", [4, 8, 16])
def test_uniform_words_are_numbered_like_scikit_image(digits):
    angles = 2 * np.pi * np.arange(digits) / digits
    ring = np.rint(8 * np.column_stack([np.cos(angles), -np.sin(angles)])).astype(int)
    feature = Feature(ring.tolist(), "binary", coder="uniform")
    table = lqpkit.learn(features=feature).bands[0].codebooks[0].tables[0]
    runs = np.flatnonzero(table < feature.words - 1)
    assert len(runs) == feature.words - 1
    for pattern in [*runs, *np.random.default_rng(0).integers(len(table), size=30)]:
        image = np.full((19, 19), 100, np.uint8)
        for digit, (x, y) in enumerate(ring + 9):
            image[y - 1 : y + 2, x - 1 : x + 2] = 200 if pattern >> digit & 1 else 0
        assert table[pattern] == local_binary_pattern(image, digits, 8, "nri_uniform")[9, 9]


def test_counts_weigh_the_centres():
    points = np.array([[0], [100], [1000], [1100]])
    centres = kmeans.cluster(points, np.array([3, 1, 1, 9]), 2, np.random.default_rng(0))
    assert sorted(centres.ravel()) == [25, 1090]


def test_starts_on_a_sample_are_as_good_as_scikit_learn_on_everything():
    digits = lqpkit.load("default").digits(data.gravel()[:300, :300])[0, 0].reshape(-1, 24)
    numbers, counts = np.unique(digits @ (1 << np.arange(24)), return_counts=True)
    points = spelled(numbers, Feature(), 24)
    assert len(points) > kmeans.START_POINTS
    centres = kmeans.cluster(points, counts, 16, np.random.default_rng(0))
    ours = counts @ ((points - centres[nearest(points, centres)]) ** 2).sum(1)
    with kmeans.one_thread():
        theirs = KMeans(16, n_init=10, random_state=0).fit(points, sample_weight=counts).inertia_
    assert ours < 1.01 * theirs


def test_thinning_keeps_heavy_points_and_the_total_weight():
    weights = np.append(np.ones(50_000), [5000, 9000])
    chosen, estimates = kmeans.thin(weights, 4000, np.random.default_rng(0))
    assert len(chosen) == 4000 and estimates[-2:].tolist() == [5000, 9000]
    assert estimates.sum() == pytest.approx(weights.sum(), rel=0.05)
