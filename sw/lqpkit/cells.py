"""Cell histograms of any map of codes, and their normalisation."""

import numba
import numpy as np

from lqpkit.cell_grid import NORMS, CellGrid
from lqpkit.errors import InputError, require_choice


def cell_type(normalize: str) -> type[np.number]:
    return np.int32 if normalize == "none" else np.uint8 if normalize == "l1sqrt8" else np.float32


def code_cells(
    codes: np.ndarray, words: int, origin: tuple[int, int], shape: tuple[int, int], grid: CellGrid
) -> np.ndarray:
    """The (rows, columns, halves x words) cells of codes (channels, halves, rows, columns).

    `origin` is the (row, column) of the first code, in pixels from the corner of the first cell,
    and may be negative. `shape` is the rows and columns of cells.
    """
    if codes.ndim != 4 or codes.dtype.kind != "u" or codes.max(initial=0) >= words:
        raise InputError(f"codes must be (channels, halves, rows, columns), unsigned, < {words}")
    cells = np.empty((*shape, codes.shape[1] * words), cell_type(grid.normalize))
    fill_cells(np.ascontiguousarray(codes), origin, grid, cells)
    return cells


def fill_cells(
    codes: np.ndarray, origin: tuple[int, int], grid: CellGrid, cells: np.ndarray
) -> None:
    """`code_cells` into a contiguous array, for codes that are known to be in range."""
    votes = cells if grid.normalize == "none" else np.empty(cells.shape, np.int32)
    top, left, size = int(origin[0]), int(origin[1]), int(grid.size)
    if grid.votes == "bilinear":
        pending = np.zeros((cells.shape[1] + 2, cells.shape[2]), np.uint64)
        _vote_bilinear(codes, top, left, size, pending, votes)
    else:
        votes.fill(0)
        _vote_hard(codes, top, left, size, votes)
    if votes is not cells:
        _normalize(votes, grid.normalize, cells)


def normalize_cells(votes: np.ndarray, normalize: str) -> np.ndarray:
    """Normalise each cell of (..., bins) raw votes over all its bins. An empty cell stays zero."""
    require_choice("normalize", normalize, NORMS)
    if normalize == "none":
        return votes
    cells = np.empty(votes.shape, cell_type(normalize))
    _normalize(np.ascontiguousarray(votes), normalize, cells)
    return cells


def _normalize(votes: np.ndarray, normalize: str, cells: np.ndarray) -> None:
    votes, cells = votes.reshape(-1, votes.shape[-1]), cells.reshape(-1, votes.shape[-1])
    if normalize == "l1sqrt8":
        _l1sqrt8(votes, cells)
    else:
        _divide(votes, normalize == "l2", normalize == "l1sqrt", cells)


# The kernels index with unsigned numbers, which spares numba's test for negative ones.
_unsigned = np.uint64


@numba.njit(cache=True, nogil=True)
def _vote_hard(codes: np.ndarray, top: int, left: int, size: int, votes: np.ndarray) -> None:
    channels, halves, height, width = codes.shape
    words = votes.shape[2] // halves
    for row in range(votes.shape[0]):
        for column in range(votes.shape[1]):
            y0, x0 = row * size - top, column * size - left
            for plane in range(channels * halves):
                source = codes[plane // halves, plane % halves]
                cell = votes[row, column, plane % halves * words :]
                for y in range(max(y0, 0), min(y0 + size, height)):
                    for x in range(max(x0, 0), min(x0 + size, width)):
                        cell[source[_unsigned(y), _unsigned(x)]] += 1


@numba.njit(cache=True, nogil=True)
def _vote_bilinear(
    codes: np.ndarray, top: int, left: int, size: int, pending: np.ndarray, votes: np.ndarray
) -> None:
    """Go block by block: the pixels between four cell centres all vote for those four cells.

    `pending` has a row for each column of cells and one beyond each end. A word's low half
    gathers for the cell above and its high half for the cell below, so two additions make four.
    """
    channels, halves, height, width = codes.shape
    rows, columns, bins = votes.shape
    for row in range(rows + 1):
        for column in range(columns + 1):
            y0, x0 = row * size - size // 2 - top, column * size - size // 2 - left
            x_first, x_last = max(x0, 0), min(x0 + size, width)
            west, east = _unsigned(column), _unsigned(column + 1)
            for plane in range(channels * halves):
                channel, half = _unsigned(plane // halves), _unsigned(plane % halves)
                first_bin = half * _unsigned(bins // halves)
                for y in range(max(y0, 0), min(y0 + size, height)):
                    below = 2 * (y - y0) + 1
                    pair = (below << 32) + 2 * size - below
                    eastward = pair * (2 * (x_first - x0) + 1)
                    for x in range(x_first, x_last):
                        chosen = first_bin + codes[channel, half, _unsigned(y), _unsigned(x)]
                        pending[west, chosen] += _unsigned(pair * 2 * size - eastward)
                        pending[east, chosen] += _unsigned(eastward)
                        eastward += 2 * pair
            if row and column:
                for k in range(bins):
                    votes[_unsigned(row - 1), _unsigned(column - 1), k] = pending[west, k]
            for k in range(bins):
                pending[west, k] >>= _unsigned(32)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _l1sqrt8(votes: np.ndarray, result: np.ndarray) -> None:
    """min(255, isqrt((votes << 16) // total)). Doubles give it exactly for totals under 2^35."""
    for cell in range(votes.shape[0]):
        total = 0
        for k in range(votes.shape[1]):
            total += votes[cell, k]
        divisor = max(total, 1) / 65536
        for k in range(votes.shape[1]):
            result[cell, k] = min(255, np.int32(np.sqrt(votes[cell, k] / divisor)))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _divide(votes: np.ndarray, by_length: bool, root: bool, result: np.ndarray) -> None:
    for cell in range(votes.shape[0]):
        total = 0
        for k in range(votes.shape[1]):
            total += votes[cell, k] * votes[cell, k] if by_length else votes[cell, k]
        divisor = np.float32(1 if total == 0 else np.sqrt(total) if by_length else total)
        for k in range(votes.shape[1]):
            share = np.float32(votes[cell, k]) / divisor
            result[cell, k] = np.sqrt(share) if root else share
