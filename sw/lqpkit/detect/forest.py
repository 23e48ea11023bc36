"""Random-forest coding: a pixel's code is the leaf that its raw differences reach in each tree."""

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view

from lqpkit.cell_grid import CellGrid
from lqpkit.cells import code_cells
from lqpkit.detect.cell_feature import CellFeature, Kind, Learned, Lesson, Picture, read_picture
from lqpkit.errors import InputError
from lqpkit.geometry import Geometry

TREES = 2  # as many histograms as the split quantizer has halves
DEPTH = 10
PIXELS = 100_000  # of each class
_FIELDS = DIGIT, LIMIT, LOW, HIGH, WORD = range(5)


def _stencils(shape: Geometry) -> np.ndarray:
    """(digits, rows, columns): the weight of each pixel of the window in each difference."""
    stencils = np.zeros((len(shape.digits), *shape.window), np.float32)
    for stencil, digit in zip(stencils, shape.digits, strict=True):
        for sign, taps in ((+1, digit.sample), (-1, digit.reference)):
            for x, y, weight in taps:
                stencil[y + shape.margins.top, x + shape.margins.left] += sign * weight
    return stencils


def _sample(
    windows: list[np.ndarray], stencils: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    found = []
    for window in windows:
        if np.less(window.shape[:2], stencils.shape[1:]).any():
            raise InputError("the pattern is larger than an object's window; choose a smaller one")
        patches = sliding_window_view(read_picture(window, ["grey"])["grey"][0], stencils.shape[1:])
        ys, xs = rng.integers(0, patches.shape[:2], (min(PIXELS // len(windows), 2000), 2)).T
        found.append(np.tensordot(patches[ys, xs], stencils, ((1, 2), (1, 2))))
    return np.concatenate(found)


def _learn(lesson: Lesson) -> Learned:
    """The trees learn to tell the pixels of positive windows from those of negative ones."""
    from sklearn.ensemble import ExtraTreesClassifier

    if not lesson.negatives:
        raise InputError("forest coding needs images with some background clear of objects")
    feature, rng = lesson.lqp[0], np.random.default_rng(lesson.seed)
    stencils = _stencils(feature.shape)
    classes = [_sample(windows, stencils, rng) for windows in (lesson.negatives, lesson.positives)]
    labels = np.repeat([0, 1], [len(pixels) for pixels in classes])
    # The splits are drawn evenly over a range, so compress the rare large differences first.
    forest = ExtraTreesClassifier(
        TREES,
        max_depth=DEPTH,
        max_leaf_nodes=feature.words,
        min_weight_fraction_leaf=0.1 / feature.words,
        random_state=rng.integers(2**32),
    ).fit(np.cbrt(np.concatenate(classes)), labels)
    nodes = np.zeros((TREES, 2 * feature.words, len(_FIELDS)), np.int32)
    for own, tree in zip(nodes, (member.tree_ for member in forest.estimators_), strict=True):
        leaf, itself = tree.children_left < 0, np.arange(tree.node_count)
        low, high = np.where(leaf, itself, (tree.children_left, tree.children_right))
        fields = (
            tree.feature * ~leaf,
            np.floor(tree.threshold**3),
            low,
            high,
            (leaf.cumsum() - 1) * leaf,
        )
        own[: tree.node_count] = np.column_stack(fields)
    origin = np.array([feature.shape.margins.top, feature.shape.margins.left])
    return Learned(arrays={"stencils": stencils, "nodes": nodes, "origin": origin})


def _build(learned: Learned) -> CellFeature:
    stencils, nodes, origin = (learned.arrays[name] for name in ("stencils", "nodes", "origin"))
    words = nodes.shape[1] // 2
    indices = nodes[..., (DIGIT, LOW, HIGH, WORD)]
    if indices.min() < 0 or (indices >= (len(stencils), 2 * words, 2 * words, words)).any():
        raise InputError("its forest is damaged")

    def cells(picture: Picture, size: int) -> np.ndarray:
        plane, grid = picture["grey"][0], CellGrid(size, "bilinear", "l1sqrt")
        codes = forest_codes(plane, stencils, nodes)
        return code_cells(codes[None], words, tuple(origin), grid.shape(*plane.shape), grid)

    return CellFeature(len(nodes) * words, ("grey",), cells, radius=max(stencils.shape[1:]) - 1)


@njit(cache=True, nogil=True)
def forest_codes(plane: np.ndarray, stencils: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """(trees, rows, columns). A leaf leads to itself, so a row of pixels descends in step."""
    digits, high, wide = stencils.shape
    rows, columns = max(plane.shape[0] - high + 1, 0), max(plane.shape[1] - wide + 1, 0)
    codes = np.empty((len(nodes), rows, columns), np.uint16)
    differences, reached = np.empty((digits, columns), np.int32), np.empty(columns, np.uint32)
    taps = np.argwhere(stencils)
    for y in range(rows):
        differences[:] = 0
        for digit, down, across in taps:
            pixels, weight = plane[y + down, across:], np.int32(stencils[digit, down, across])
            for x in range(columns):
                differences[digit, x] += pixels[x] * weight
        for number, tree in enumerate(nodes):
            reached[:] = 0
            for _ in range(DEPTH):
                for x in range(columns):
                    at = reached[x]
                    above = differences[np.uint32(tree[at, DIGIT]), x] > tree[at, LIMIT]
                    reached[x] = tree[at, np.uint32(LOW + above)]
            for x in range(columns):
                codes[number, y, x] = tree[reached[x], WORD]
    return codes


KINDS = {"lqp-forest": Kind(_build, _learn)}
