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
    votes = np.zeros((*shape, codes.shape[1] * words), np.int32)
    vote = _vote_bilinear if grid.votes == "bilinear" else _vote_hard
    vote(np.ascontiguousarray(codes), int(origin[0]), int(origin[1]), int(grid.size), votes)
    return normalize_cells(votes, grid.normalize)


def normalize_cells(votes: np.ndarray, normalize: str) -> np.ndarray:
    """Normalise each cell of (..., bins) raw votes over all its bins. An empty cell stays zero."""
    require_choice("normalize", normalize, NORMS)
    if normalize == "none":
        return votes
    flat = np.ascontiguousarray(votes).reshape(-1, votes.shape[-1])
    result = np.empty(flat.shape, cell_type(normalize))
    if normalize == "l1sqrt8":
        _l1sqrt8(flat, result)
    else:
        _divide(flat, normalize == "l2", normalize == "l1sqrt", result)
    return result.reshape(votes.shape)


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
def _vote_bilinear(codes: np.ndarray, top: int, left: int, size: int, votes: np.ndarray) -> None:
    """Go block by block: the pixels between four cell centres all vote for those four cells."""
    channels, halves, height, width = codes.shape
    rows, columns, bins = votes.shape
    outside = np.zeros(bins, np.int32)
    for row in range(rows + 1):
        for column in range(columns + 1):
            y0, x0 = row * size - size // 2 - top, column * size - size // 2 - left
            north_west = votes[row - 1, column - 1] if row > 0 and column > 0 else outside
            north_east = votes[row - 1, column] if row > 0 and column < columns else outside
            south_west = votes[row, column - 1] if row < rows and column > 0 else outside
            south_east = votes[row, column] if row < rows and column < columns else outside
            for plane in range(channels * halves):
                source = codes[plane // halves, plane % halves]
                first_bin = _unsigned(plane % halves * (bins // halves))
                for y in range(max(y0, 0), min(y0 + size, height)):
                    south = 2 * (y - y0) + 1
                    north = 2 * size - south
                    for x in range(max(x0, 0), min(x0 + size, width)):
                        east = 2 * (x - x0) + 1
                        west = 2 * size - east
                        chosen = first_bin + source[_unsigned(y), _unsigned(x)]
                        north_west[chosen] += north * west
                        north_east[chosen] += north * east
                        south_west[chosen] += south * west
                        south_east[chosen] += south * east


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
