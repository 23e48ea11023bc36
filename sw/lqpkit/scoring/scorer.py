"""The integer scorer: the golden model of the hardware's scoring stage."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lqpkit.cell_grid import CellGrid
from lqpkit.cells import normalize_cells
from lqpkit.errors import InputError
from lqpkit.images import ImageLike, Source, open_image
from lqpkit.model import Model, Region

VALUE_ONE = 256  # a normalised value of 1, which saturates to `VALUE_MAX`
VALUE_MAX = 255
SCORE_BITS = 32
LOWEST_THRESHOLD, HIGHEST_THRESHOLD = -(1 << SCORE_BITS - 1), (1 << SCORE_BITS - 1) - 1
CLASS_WEIGHT_BITS = 8
WINDOW_WEIGHT_BITS = 5  # two of them, and the 8 bits of a value between, fill an 18-bit factor


def cell_bound(model: Model, weight_bits: int) -> int:
    """No weights of that width give one cell a score of this size.

    The squares of a band's values add up to at most 256^2, so the values to 256 sqrt(bins).
    """
    values = sum(math.isqrt(VALUE_ONE**2 * band.feature.bins) + 1 for band in model.bands)
    return values << weight_bits - 1


def cell_values(model: Model, image: ImageLike, cell: int) -> np.ndarray:
    """The (rows, columns, bins) bytes that a scorer sees."""
    return model.cells(image, cell, "bilinear", "l1sqrt8")


def scored_source(model: Model, image: ImageLike, cell: int) -> Source:
    """The image, which must hold a cell and a pattern."""
    source = open_image(image)
    source.require_size(*(max(side, cell) for side in model.min_size))
    return source


def window_sums(values: np.ndarray, side: int) -> np.ndarray:
    """Sum (rows, columns, n) over the square round each cell, as far as it lies in the grid."""
    if not values.size:
        return values
    padded = np.pad(values, ((side // 2,) * 2, (side // 2,) * 2, (0, 0)))
    down = sliding_window_view(padded, side, axis=0).sum(-1)
    return sliding_window_view(down, side, axis=1).sum(-1)


@dataclass(frozen=True, eq=False)
class Scorer:
    """
    weights:  integers of `weight_bits`, with bins last.
    biases:   one for each class.
    window:   rows and columns of cells.
    cell:     a cell's side in pixels, or None if the whole image is one cell.
    scale:    the integer score that stands for the trained model's score of 1.
    """

    model: Model
    weights: np.ndarray
    biases: np.ndarray
    window: tuple[int, int]
    cell: int | None
    scale: float

    weight_bits = CLASS_WEIGHT_BITS

    @property
    def shape(self) -> tuple[object, ...]:
        """Equal for scorers that one core can take in place of each other."""
        return self.weights.shape, self.window, self.cell

    @property
    def grid(self) -> CellGrid | None:
        return CellGrid(self.cell, "bilinear", "l1sqrt8") if self.cell else None

    @property
    def cell_bound(self) -> int:
        return cell_bound(self.model, self.weight_bits)

    @property
    def score_bits(self) -> int:
        """Enough for any window with its bias, which is at most as large as its other terms."""
        return (2 * math.prod(self.window) * self.cell_bound).bit_length() + 1

    def __str__(self) -> str:
        rows, columns = self.window
        seen = f"{columns} x {rows} cells of {self.cell} pixels" if self.cell else "whole images"
        return (
            f"{self.weights.size:,} weights of {self.weight_bits} bits, on {seen}. Scores have "
            f"{self.score_bits} bits, and {self.scale:,.1f} stands for 1."
        )

    def _products(self, values: np.ndarray) -> np.ndarray:
        """(*the weights' other axes, rows, columns). Floats are fast, and exact in this range."""
        kind = "f4" if self.cell_bound <= 1 << 24 else "f8"
        weights = self.weights[..., : self.model.bins].astype(kind)
        return np.tensordot(weights, values.astype(kind), (-1, -1)).astype(np.int32)


@dataclass(frozen=True, eq=False)
class ClassScorer(Scorer):
    """`weights` is (classes, bins). Each cell of a window adds its own score and the bias."""

    classes: tuple[str, ...]

    def values(self, image: ImageLike, region: Region | None = None) -> np.ndarray:
        """(rows, columns, bins). A region limits only a whole-image histogram."""
        if self.cell:
            return cell_values(self.model, image, self.cell)
        return self.histogram_values(self.model.histogram(image, region))[None, None]

    def histogram_values(self, counts: np.ndarray) -> np.ndarray:
        """Each band of (..., bins) counts, normalised alone as a cell is."""
        ends = np.cumsum([band.feature.bins for band in self.model.bands])
        bands = np.split(counts.astype(np.int64), ends[:-1], axis=-1)
        return np.concatenate([normalize_cells(band, "l1sqrt8") for band in bands], axis=-1)

    def scores(self, values: np.ndarray) -> np.ndarray:
        """(rows, columns, classes), for the window round each cell."""
        return window_sums(self._products(values).transpose(1, 2, 0) + self.biases, self.window[0])

    def decide(self, values: np.ndarray) -> np.ndarray:
        """(rows, columns, 2): the best class, the lowest of equals, and its lead over the next."""
        scores = self.scores(values)
        ranked = np.sort(scores)
        return np.stack([scores.argmax(-1), ranked[..., -1] - ranked[..., -2]], -1).astype(np.int32)


@dataclass(frozen=True, eq=False)
class WindowScorer(Scorer):
    """`weights` is (rows, columns, bins + 1). The last bin is 255 in cells outside the image.

    padding:    how many cells a window may reach outside the image.
    threshold:  the detector's own, as an integer score.
    """

    padding: int
    threshold: int

    weight_bits = WINDOW_WEIGHT_BITS

    @property
    def shape(self) -> tuple[object, ...]:
        return *super().shape, self.padding

    def values(self, image: ImageLike) -> np.ndarray:
        assert self.cell
        return cell_values(self.model, image, self.cell)

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Every window's score. The first has its corner at cell (-padding, -padding)."""
        (height, width), padding = self.window, self.padding
        padded = [side + 2 * padding for side in values.shape[:2]]
        rows, columns = padded[0] - height + 1, padded[1] - width + 1
        if min(rows, columns, values.size) <= 0:
            return np.zeros((0, 0), np.int32)
        terms = np.empty((height, width, *padded), np.int32)
        terms[:] = VALUE_MAX * self.weights[..., -1, None, None].astype(np.int32)
        inside = terms[..., padding : padded[0] - padding, padding : padded[1] - padding]
        inside[:] = self._products(values)
        scores = np.full((rows, columns), self.biases[0], np.int32)
        for y, x in np.ndindex(height, width):
            scores += terms[y, x, y : y + rows, x : x + columns]
        return scores

    def decide(self, values: np.ndarray, threshold: int | None = None) -> np.ndarray:
        """(windows, 3): row, column and score of those above the threshold, in raster order."""
        scores = self.scores(values)
        fired = scores > (self.threshold if threshold is None else threshold)
        return np.column_stack([np.argwhere(fired) - self.padding, scores[fired]]).astype(np.int32)

    def integer_threshold(self, threshold: float) -> int:
        return integer_threshold(threshold, self.scale)


def integer_threshold(threshold: float, scale: float) -> int:
    if math.isnan(threshold):
        raise InputError("the threshold must be a number")
    return math.floor(min(max(threshold * scale, LOWEST_THRESHOLD), HIGHEST_THRESHOLD))
