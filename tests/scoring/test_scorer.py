"""The integer scorer against plain loops, and against the floating-point models."""

from dataclasses import replace

import numpy as np
import pytest
from skimage import data

import lqpkit
from lqpkit import Feature, Head, InputError, Model
from lqpkit.detect import load_detector
from lqpkit.detect.boxes import overlaps
from lqpkit.scoring import answer, quantize
from random_heads import random_classifier, random_detector
from random_models import random_model

PHOTO = data.camera()[100:157, 200:283]


@pytest.mark.parametrize("window", [1, 3, 9])
def test_classes_are_the_best_sums_over_the_cells_inside(window):
    scorer = quantize(random_classifier(classes=4, window=window))
    values, reach = scorer.values(PHOTO).astype(int), window // 2
    found = scorer.decide(scorer.values(PHOTO))
    assert found.shape == (7, 10, 2)
    for y, x in np.ndindex(7, 10):
        cells = values[max(0, y - reach) : y + reach + 1, max(0, x - reach) : x + reach + 1]
        sums = (cells @ scorer.weights.T.astype(int) + scorer.biases).sum((0, 1)).tolist()
        assert found[y, x].tolist() == [sums.index(max(sums)), max(sums) - sorted(sums)[-2]]


@pytest.mark.parametrize("padding", [0, 2])
def test_windows_are_dot_products_with_a_bin_for_the_outside(padding):
    scorer = quantize(random_detector(window=(4, 3), padding=padding))
    values = scorer.values(PHOTO)
    padded = np.zeros((7 + 2 * padding, 10 + 2 * padding, 15), int)
    padded[..., -1] = 255
    padded[padding : padding + 7, padding : padding + 10] = np.pad(values, [(0, 0)] * 2 + [(0, 1)])
    every = [
        [y - padding, x - padding, (padded[y : y + 4, x : x + 3] * scorer.weights).sum()]
        for y, x in np.ndindex(4 + 2 * padding, 8 + 2 * padding)
    ]
    every = np.add(every, (0, 0, scorer.biases[0]))
    middle = int(np.sort(every[:, 2])[len(every) // 2])
    assert np.array_equal(scorer.decide(values, middle), every[every[:, 2] > middle])


@pytest.mark.parametrize("bins", [2, 14, 200, 1024])
def test_no_cell_reaches_the_bound_and_an_even_one_comes_close(bins):
    model = random_classifier(Feature("disk5", words=max(2, bins // 2)))
    scorer, rng = quantize(model), np.random.default_rng(0)
    counts = np.vstack([np.ones(model.bins), rng.integers(0, 99, (50, model.bins))])
    most = 128 * scorer.histogram_values(counts).sum(1, dtype=int)
    assert 0.95 * scorer.cell_bound < most[0] and most.max() < scorer.cell_bound


@pytest.mark.parametrize("bias", [0, 1e9])
def test_any_weights_and_biases_are_scaled_to_fit(bias):
    model = random_classifier()
    arrays = {"weights": 1e-3 * model.head.arrays["weights"], "biases": np.array([bias, 0, 0])}
    scorer = quantize(Model(model.bands, replace(model.head, arrays=arrays)))
    assert abs(scorer.biases).max() <= scorer.cell_bound
    assert abs(scorer.weights).max() == (0 if bias else 127)


def test_person_root_finds_what_it_finds_in_floating_point():
    image = data.camera()[::2, ::2]
    exact = load_detector("person-root").adjusted(levels=2).windows(image, -np.inf)
    scorer = quantize(lqpkit.load("person-root"))
    found = answer("person-root", image, levels=2, threshold=-np.inf)
    errors = np.sort(found.windows[:, 3] / scorer.scale) - np.sort(exact.scores)
    assert abs(errors).mean() < 0.1
    best = exact[np.argsort(-exact.scores)[:3]]
    assert overlaps(found.found.boxes[:1], best.boxes).max() > 0.6


def test_an_image_smaller_than_the_window_has_no_objects():
    assert len(answer("person-root", PHOTO, threshold=-np.inf).found) == 0


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (random_model(), "holds neither"),
        (Model(random_model().bands, Head("classifier", {"kind": "knn"})), "--classifier linear"),
        (Model(random_model().bands, random_classifier().head), "damaged"),
        (random_detector(Feature("disk3", words=7, octaves=2)), "several bands"),
        (random_detector(Feature("disk3", words=7, pixel_bits=10)), "8 bits"),
    ],
)
def test_what_cannot_be_scored_is_refused_with_the_reason(model, reason):
    with pytest.raises(InputError, match=reason):
        quantize(model)
