"""The fast scan against the definition of a star model's score, on random models."""

from itertools import product

import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from skimage import data

from lqpkit import set_threads
from lqpkit.detect import Detector
from lqpkit.detect.boxes import areas
from lqpkit.detect.cell_feature import Learned, read_picture
from lqpkit.detect.features import Features
from lqpkit.detect.filters import CellMap, FilterBank, Region
from lqpkit.detect.pyramid import Pyramid
from lqpkit.detect.reducer import level_step, reduce
from lqpkit.detect.scanning import Scanner
from lqpkit.detect.star import REACH, Component
from lqpkit.detect.svm import ONE
from lqpkit.detect.template import Template
from lqpkit.images import halve

FHOG = Features({"fhog": Learned()})
PHOTO = data.astronaut()[20:190, 130:330]


def pyramid(image=PHOTO):
    return Pyramid(read_picture(image, FHOG.colors), FHOG, 8, 3)


def star(rng, rows, columns, parts=3):
    return Component(
        rng.standard_normal((rows, columns, 32), np.float32) / 10,
        np.array([0.5, 1, columns - 1, rows]),
        rng.standard_normal(2, np.float32),
        rng.standard_normal((parts, 3, 3, 32), np.float32) / 10,
        rng.integers(0, (2 * rows - 2, 2 * columns - 2), (parts, 2)),
        rng.uniform((0.01, -0.05) * 2, 0.05, (parts, 4)).astype(np.float32),
    )


@pytest.mark.parametrize("seed", range(8))
def test_filters_equal_dot_products_with_windows(seed):
    rng = np.random.default_rng(seed)
    count, height, width, bins = rng.integers(1, (20, 8, 8, 40))
    cells = rng.random((7, 9, bins), np.float32)
    cells = CellMap(cells * (cells > 0.5), 1, -2)
    filters = rng.standard_normal((count, height, width, bins + 1), np.float32)
    scores = cells.responses(FilterBank(filters), Region(-4, -5, 14, 15))
    for y, x in np.ndindex(14, 15):
        window = cells.window(Region(y - 4, x - 5, height, width))
        np.testing.assert_allclose(scores[y, x], np.tensordot(filters, window, 3), atol=1e-4)


@pytest.mark.parametrize("step", [256, 257, level_step(3, 10), 511, 512])
def test_the_reducer_is_bilinear_in_sixteenths(step):
    planes = np.random.default_rng(step).integers(0, 256, (2, 37, 300), np.uint8)
    reduced = reduce(planes, step)
    assert reduced.shape == (2, 37 * 256 // step, 300 * 256 // step)
    at = np.floor(16 * ((np.indices(reduced.shape[1:]) + 0.5) * step / 256 - 0.5)) / 16
    exact = map_coordinates(planes[1].astype(float), at, order=1, mode="nearest")
    np.testing.assert_array_equal(reduced[1], np.floor(exact + 0.5))
    np.testing.assert_array_equal(
        reduce(planes, step, np.s_[3:9], np.s_[90:]), reduced[:, 3:9, 90:]
    )


def test_octaves_are_the_models():
    planes = read_picture(PHOTO[:-1], ["rgb"])["rgb"]
    np.testing.assert_array_equal(pyramid(PHOTO[:-1]).picture(6)["rgb"], halve(halve(planes)))


def defined_score(component, levels, level, y, x):
    coarse, fine = levels.cells(level), levels.cells(level - levels.levels)
    score = (coarse.window(Region(y, x, *component.window)) * component.root).sum()
    for part, (row, column), cost in zip(
        component.parts, component.anchors, component.deformation, strict=True
    ):
        score += max(
            (fine.window(Region(2 * y + row + dy, 2 * x + column + dx, 3, 3)) * part).sum()
            - cost @ (dy * dy, dy, dx * dx, dx)
            for dy, dx in product(range(-REACH, REACH + 1), repeat=2)
        )
    return score + component.bias[int(level >= levels.levels)]


def test_a_mixture_of_stars_scores_as_defined():
    rng, levels = np.random.default_rng(0), pyramid()
    scanner = Scanner([star(rng, 6, 3), star(rng, 6, 3), star(rng, 4, 7)], padding=2)
    maps = list(scanner.scan(levels, scanner.levels(levels)))
    assert {scores.index for scores in maps} == {0, 1, 2}
    for scores in maps:
        windows = np.array([0, rng.integers(len(scores.scores)), len(scores.scores) - 1])
        for window, (y, x) in zip(windows, scores.corners(windows), strict=True):
            defined = defined_score(scores.component, levels, scores.level, y, x)
            assert scores.scores[window] == pytest.approx(defined, abs=1e-4)


@pytest.mark.parametrize(("level", "top", "left"), [(1, 6, 8), (1, -2, -2), (3, 2, 4)])
def test_a_crop_scores_like_the_whole_level(level, top, left):
    scanner, levels = Scanner([star(np.random.default_rng(1), 5, 3)], padding=2), pyramid()
    [whole] = scanner.scan(levels, [level])
    [near] = scanner.scan_near(levels, level, Region(top, left, 3, 3))
    expected = whole.scores.reshape(whole.region[2:])[top + 2 :, left + 2 :][:3, :3]
    np.testing.assert_allclose(near.scores, expected.ravel(), atol=1e-4)


@pytest.mark.parametrize(("symmetric", "parts"), [(True, 0), (False, 0), (False, 3)])
def test_an_example_times_the_weights_is_its_score(symmetric, parts):
    rng = np.random.default_rng(2)
    blurred = 0.8 * FHOG.mirror([], 8) + rng.random((32, 32), np.float32) / 100
    template = Template(star(rng, 5, 4, parts), symmetric, blurred, np.full(32, 0.1, np.float32))
    weights = rng.standard_normal(template.length, np.float32) / 20
    extras = rng.uniform(0.05, 0.2, len(template.priors)) * [1, parts > 0, *[1] * 4 * parts]
    template.update(weights, extras)
    for scores in Scanner(template.components, padding=2).scan(pyramid(), [0, 4]):
        windows = rng.integers(len(scores.scores), size=20)
        rows, own = template.examples(scores, windows, scores.index == 1)
        np.testing.assert_allclose(
            rows @ weights / ONE + own @ extras, scores.scores[windows], atol=0.02
        )


def test_a_mirrored_component_finds_the_mirror_image():
    colors = Features({"rgb": Learned()})
    own = star(np.random.default_rng(3), 5, 4)
    own = Component(
        own.root[..., :25], own.box, own.bias, own.parts[..., :25], own.anchors, own.deformation
    )
    photo = PHOTO[:160, :192]
    [left, right] = [
        Detector("thing", colors, (component,), levels=1).windows(image, -99)
        for component, image in ((own, photo), (own.mirrored(colors.mirror([], 8)), photo[:, ::-1]))
    ]
    left, right = left[left.scores.argmax(keepdims=True)], right[right.scores.argmax(keepdims=True)]
    np.testing.assert_allclose(left.scores, right.scores, atol=1e-4)
    np.testing.assert_allclose(left.boxes[:, ::2], 192 - right.boxes[:, 2::-2])
    np.testing.assert_allclose(left.parts[..., ::2], 192 - right.parts[..., 2::-2])


def test_detections_do_not_depend_on_the_threads():
    detector = Detector("thing", FHOG, (star(np.random.default_rng(4), 5, 3),), levels=4)
    found = []
    for count in (1, 3):
        set_threads(count)
        found.append(detector.windows(PHOTO, -99))
    set_threads(None)
    assert found[0].records() == found[1].records()
    levels = Pyramid(read_picture(PHOTO, FHOG.colors), FHOG, 8, 4)
    maps = detector.scanner.scan(levels, detector.scanner.levels(levels))
    every = np.concatenate([m.scores[areas(m.boxes(np.arange(len(m.scores)))) > 0] for m in maps])
    np.testing.assert_array_equal(found[1].scores, every)
