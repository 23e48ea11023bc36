"""Linear filters over a map of cells, at a cost that follows the number of non-zero bins."""

from typing import NamedTuple

import numpy as np
from numba import njit

from lqpkit.detect.simd import add_scaled, load, store

LANES = 96  # three vectors of 32 fill twelve of the sixteen AVX2 registers


class Region(NamedTuple):
    """A rectangle of cells. It may reach outside the image."""

    top: int
    left: int
    rows: int
    columns: int

    def grown(self, before: int, rows: int, columns: int) -> "Region":
        """With `before` more cells above and to the left, and others below and to the right."""
        top, left = self.top - before, self.left - before
        return Region(top, left, self.rows + before + rows, self.columns + before + columns)


class CellMap(NamedTuple):
    """Cells of one pyramid level, from cell (top, left). All others lie outside the image."""

    cells: np.ndarray  # (rows, columns, bins) float32
    top: int = 0
    left: int = 0

    def window(self, region: Region) -> np.ndarray:
        """The cells that a filter sees, with one more bin that is 1 outside the image."""
        rows, columns, bins = self.cells.shape
        window = np.zeros((region.rows, region.columns, bins + 1), np.float32)
        window[..., bins] = 1
        y, x = region.top - self.top, region.left - self.left
        y0, y1 = max(y, 0), min(y + region.rows, rows)
        x0, x1 = max(x, 0), min(x + region.columns, columns)
        if y0 < y1 and x0 < x1:
            inside = window[y0 - y : y1 - y, x0 - x : x1 - x]
            inside[..., :bins], inside[..., bins] = self.cells[y0:y1, x0:x1], 0
        return window


class FilterBank:
    """Filters of one size, (count, height, width, bins + 1), laid out for scanning together."""

    def __init__(self, filters: np.ndarray) -> None:
        self.count, self.height, self.width, bins = filters.shape
        # What a bin adds to every window that holds its cell, the leftmost window first.
        spread = filters[:, :, ::-1].transpose(3, 2, 1, 0).reshape(bins, -1)
        spread = np.pad(spread, ((0, 0), (0, -spread.shape[1] % LANES)))
        spare = np.empty(spread.size + 16, np.float32)
        aligned = spare[-spare.ctypes.data % 64 // 4 :][: spread.size]
        self._weights = aligned.reshape(-1, bins, LANES)
        self._weights[:] = spread.reshape(bins, -1, LANES).transpose(1, 0, 2)

    def responses(self, cells: CellMap, region: Region) -> np.ndarray:
        """(rows, columns, count): each filter with its top left corner on each cell of `region`."""
        if cells.cells.shape[2] + 1 != self._weights.shape[1]:
            raise ValueError("the filters were made for cells with another number of bins")
        scores = np.zeros((region.rows, region.columns, self.count), np.float32)
        top, left = region.top - cells.top, region.left - cells.left
        _correlate(cells.cells, top, left, self._weights, self.height, self.width, scores)
        return scores


@njit(cache=True, nogil=True)
def _correlate(
    cells: np.ndarray,
    top: int,
    left: int,
    weights: np.ndarray,
    height: int,
    width: int,
    scores: np.ndarray,
) -> None:
    rows, columns, count = scores.shape
    chunks, bins, _ = weights.shape
    span, stride = columns + width - 1, height * count
    starts = np.empty(span + 1, np.uint32)
    places = np.empty(span * bins, np.uint32)
    values = np.empty(span * bins, np.float32)
    sums = np.empty(span * stride + chunks * LANES, np.float32)
    for y in range(rows + height - 1):
        _list_non_zero(cells, top + y, left, starts, places, values)
        sums[:] = 0
        for chunk in range(chunks):
            first = chunk * bins * LANES
            for x in range(span):
                at = x * stride + chunk * LANES
                a, b, c = load(sums, at, 32), load(sums, at + 32, 32), load(sums, at + 64, 32)
                for entry in range(starts[x], starts[x + 1]):
                    row, value = first + places[entry], values[entry]
                    a = add_scaled(a, load(weights, row, 32), value)
                    b = add_scaled(b, load(weights, row + 32, 32), value)
                    c = add_scaled(c, load(weights, row + 64, 32), value)
                store(sums, at, a)
                store(sums, at + 32, b)
                store(sums, at + 64, c)
        for down in range(max(0, y - rows + 1), min(height, y + 1)):
            _add_row(scores[y - down], sums[(width - 1) * stride + down * count :], stride)


@njit(cache=True, nogil=True)
def _add_row(scores: np.ndarray, sums: np.ndarray, stride: int) -> None:
    columns, count = scores.shape
    whole = count - count % 8
    for first in range(0, whole, 8):
        for x in range(columns):
            at = x * count + first
            store(scores, at, add_scaled(load(scores, at, 8), load(sums, x * stride + first, 8), 1))
    for lane in range(whole, count):
        for x in range(columns):
            scores[x, np.uint64(lane)] += sums[np.uint64(x * stride + lane)]


@njit(cache=True, nogil=True)
def _list_non_zero(
    cells: np.ndarray, y: int, left: int, starts: np.ndarray, places: np.ndarray, values: np.ndarray
) -> None:
    rows, columns, bins = cells.shape
    found = np.uint64(0)
    for x in range(len(starts) - 1):
        starts[x] = found
        if 0 <= y < rows and 0 <= left + x < columns:
            cell = cells[y, left + x]
            bits = cell.view(np.uint32)
            for index in range(bins):
                places[found], values[found] = index * LANES, cell[index]
                found += np.uint64(bits[index] != 0)
        else:
            places[found], values[found] = bins * LANES, 1
            found += np.uint64(1)
    starts[-1] = found
