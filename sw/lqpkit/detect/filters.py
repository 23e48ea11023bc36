"""Linear filters over a map of cells, at a cost that follows the number of non-zero bins."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numba import njit

from lqpkit.detect.simd import WIDTH, add_scaled, load, store, zeros

# Three cells at a time share each load of weights, and their sums fill twelve registers.
# Neighbouring cells have much the same empty bins, so little of the sparsity is lost.
LANES, GROUP = 4 * WIDTH, 3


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


class Cells(Protocol):
    """The cells of one pyramid level."""

    def window(self, region: Region) -> np.ndarray:
        """The cells that a filter sees, with one more bin that is 1 outside the image."""

    def responses(self, bank: "FilterBank", region: Region) -> np.ndarray:
        """(rows, columns, count): each filter with its top left corner on each cell of `region`."""


class CellMap(NamedTuple):
    """`Cells` in an array, from cell (top, left). All others lie outside the image."""

    cells: np.ndarray  # (rows, columns, bins) float32
    top: int = 0
    left: int = 0

    def window(self, region: Region) -> np.ndarray:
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

    def responses(self, bank: "FilterBank", region: Region) -> np.ndarray:
        if self.cells.shape[2] + 1 != bank.weights.shape[1]:
            raise ValueError("the filters were made for cells with another number of bins")
        scores = np.zeros((region.rows, region.columns, bank.count), np.float32)
        top, left = region.top - self.top, region.left - self.left
        _correlate(self.cells, top, left, bank.weights, bank.height, bank.width, scores)
        return scores


class FilterBank:
    """Filters of one size, (count, height, width, bins + 1), laid out for scanning together."""

    def __init__(self, filters: np.ndarray) -> None:
        self.filters = filters
        self.count, self.height, self.width, bins = filters.shape
        # What a bin adds to every window that holds its cell, the leftmost window first.
        spread = filters[:, :, ::-1].transpose(3, 2, 1, 0).reshape(bins, -1)
        spread = np.pad(spread, ((0, 0), (0, -spread.shape[1] % LANES)))
        spare = np.empty(spread.size + 16, np.float32)
        aligned = spare[-spare.ctypes.data % 64 // 4 :][: spread.size]
        self.weights = aligned.reshape(-1, bins, LANES)
        self.weights[:] = spread.reshape(bins, -1, LANES).transpose(1, 0, 2)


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
    groups, stride = -(-(columns + width - 1) // GROUP), height * count
    line = np.empty((groups * GROUP, bins), np.float32)
    starts, used = np.empty(groups + 1, np.uint32), np.empty(groups * bins, np.uint32)
    sums = np.empty(len(line) * stride + chunks * LANES, np.float32)
    for y in range(rows + height - 1):
        _copy_line(cells, top + y, left, line)
        _list_used_bins(line.view(np.uint32), starts, used)
        sums[:] = 0
        for chunk in range(chunks):
            _add_products(line, starts, used, weights[chunk], sums[chunk * LANES :], stride)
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
def _copy_line(cells: np.ndarray, y: int, left: int, line: np.ndarray) -> None:
    rows, columns, bins = cells.shape
    for x in range(len(line)):
        inside = 0 <= y < rows and 0 <= left + x < columns
        if inside:
            for index in range(bins):
                line[x, index] = cells[y, left + x, index]
        else:
            line[x] = 0
        line[x, bins] = not inside


@njit(cache=True, nogil=True)
def _list_used_bins(bits: np.ndarray, starts: np.ndarray, used: np.ndarray) -> None:
    found = np.uint64(0)
    for group in range(len(starts) - 1):
        starts[group], x = found, group * GROUP
        for index in range(bits.shape[1]):
            used[found] = index
            found += np.uint64(bits[x, index] | bits[x + 1, index] | bits[x + 2, index] != 0)
    starts[-1] = found


@njit(cache=True, nogil=True)
def _add_products(
    line: np.ndarray,
    starts: np.ndarray,
    used: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    stride: int,
) -> None:
    for group in range(len(starts) - 1):
        x = group * GROUP
        a = b = c = d = zeros(WIDTH), zeros(WIDTH), zeros(WIDTH)
        for entry in range(starts[group], starts[group + 1]):
            index = used[entry]
            values, at = (line[x, index], line[x + 1, index], line[x + 2, index]), index * LANES
            a = _add_three(a, load(weights, at, WIDTH), values)
            b = _add_three(b, load(weights, at + WIDTH, WIDTH), values)
            c = _add_three(c, load(weights, at + 2 * WIDTH, WIDTH), values)
            d = _add_three(d, load(weights, at + 3 * WIDTH, WIDTH), values)
        for cell in range(GROUP):
            for part, totals in enumerate((a, b, c, d)):
                at = (x + cell) * stride + WIDTH * part
                store(sums, at, add_scaled(load(sums, at, WIDTH), totals[cell], 1))


@njit(inline="always")
def _add_three(totals: Any, row: Any, values: Any) -> Any:
    return (
        add_scaled(totals[0], row, values[0]),
        add_scaled(totals[1], row, values[1]),
        add_scaled(totals[2], row, values[2]),
    )
