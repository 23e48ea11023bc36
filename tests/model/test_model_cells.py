import numpy as np
import pytest

import plain_arithmetic as plain
from lqpkit import CellGrid, Feature, InputError, strips
from lqpkit.cells import code_cells, normalize_cells
from random_models import random_model

FEATURE = Feature("1,0 -2,-1 0,3", "split", words=7, color="rgb")


@pytest.fixture(scope="module")
def scene():
    model = random_model(FEATURE)
    planes = np.random.default_rng(0).integers(0, 24, (3, 67, 70), np.uint8)
    codes = model.codes(planes)
    coded = {(c, y + 1, x + 2): codes[c, :, y, x] for c, y, x in np.ndindex(3, *codes.shape[2:])}
    return model, planes, coded


@pytest.mark.parametrize("votes", ["bilinear", "hard"])
@pytest.mark.parametrize(
    ("size", "height", "width"),
    [(4, 19, 24), (8, 32, 29), (16, 50, 35), (32, 67, 70), (8, 7, 20), (8, 20, 7)],
)
def test_votes_equal_the_plain_statement(scene, size, height, width, votes, monkeypatch):
    model, planes, coded = scene
    inside = {at: codes for at, codes in coded.items() if at[1] < height - 3 and at[2] < width - 1}
    expected = plain.cells(inside, FEATURE, height, width, size, votes)
    assert np.array_equal(model.cells(planes[:, :height, :width], size, votes), expected)
    monkeypatch.setattr(strips, "STRIP_PIXELS", 1)
    monkeypatch.setattr(strips, "MIN_STRIP_ROWS", 1)
    assert np.array_equal(model.cells(planes[:, :height, :width], size, votes), expected)


@pytest.mark.parametrize("grid", [CellGrid(32), CellGrid(4), CellGrid(32, "hard")])
def test_a_flat_image_loses_no_vote(grid):
    cells = random_model(FEATURE).cells(np.zeros((160, 160), np.uint8), grid.size, grid.votes)
    assert sorted(cells[2, 2])[-3:] == [0, 3 * grid.full_vote, 3 * grid.full_vote]


def test_cells_that_no_pattern_reaches_are_empty():
    model = random_model(Feature("0,-15 0,15", words=4))
    cells = model.cells(np.zeros((32, 8), np.uint8), 4, normalize="l1sqrt8")
    assert cells.any(axis=(1, 2)).tolist() == [False] * 3 + [True] * 2 + [False] * 3


def test_8_bit_norm_is_exact_on_both_sides_of_every_step():
    rng = np.random.default_rng(0)
    totals = np.repeat([1, 2, 65536, 32768, 24 * 32**4, *rng.integers(1, 1 << 25, 20)], 257)
    steps = np.tile(np.arange(257) ** 2, 25) * totals >> 16
    votes = np.concatenate([np.clip(steps + near, 0, totals) for near in (-1, 0, 1)])
    cells = np.stack([votes, np.tile(totals, 3) - votes], axis=1).astype(np.int32)
    assert normalize_cells(cells, "l1sqrt8").tolist() == [plain.l1sqrt8(cell) for cell in cells]


def test_floating_point_norms(scene):
    model, planes, _ = scene
    votes = model.cells(planes, 32).astype(float)
    shares = votes / votes.sum(-1, keepdims=True)
    unit = votes / np.linalg.norm(votes, axis=-1, keepdims=True)
    for norm, expected in {"l1": shares, "l1sqrt": shares**0.5, "l2": unit}.items():
        cells = model.cells(planes, 32, normalize=norm)
        assert cells.dtype == np.float32
        np.testing.assert_allclose(cells, expected, rtol=1e-6)
        assert not normalize_cells(np.zeros((2, 5), np.int32), norm).any()


def test_any_code_map(scene):
    model, planes, _ = scene
    codes = model.codes(planes)
    assert np.array_equal(code_cells(codes, 7, (1, 2), (8, 8), CellGrid()), model.cells(planes))
    with pytest.raises(InputError, match="< 3"):
        code_cells(codes, 3, (1, 2), (8, 8), CellGrid())
