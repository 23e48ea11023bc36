"""Weighted bilinear votes into cells, on the same grid as the pattern histograms."""

import numpy as np
from numba import njit

from lqpkit.detect.simd import add_scaled, load, store


@njit(cache=True, nogil=True)
def corner_shares(size: int) -> np.ndarray:
    """(size, size, 4): how a pixel between four cell centres shares its vote among them."""
    shares = np.empty((size, size, 4), np.float32)
    for y in range(size):
        for x in range(size):
            down, right = (y + 0.5) / size, (x + 0.5) / size
            up, left = 1 - down, 1 - right
            shares[y, x] = (up * left, up * right, down * left, down * right)
    return shares


@njit(cache=True, nogil=True)
def vote_row(
    labels: np.ndarray, weights: np.ndarray, shares: np.ndarray, corners: np.ndarray
) -> None:
    """Add a row of pixels, which starts half a cell left of the image, to (squares, bins, 4).

    A square lies between four cell centres, so a pixel's four votes are one vector addition.
    """
    squares, bins, _ = corners.shape
    size = len(shares)
    for phase in range(size):  # outermost, so that successive additions never wait for each other
        share = load(shares, 4 * phase, 4)
        for square in range(squares):
            x = np.uint64(square * size + phase)
            at = 4 * (square * bins + labels[x])
            store(corners, at, add_scaled(load(corners, at, 4), share, weights[x]))


@njit(cache=True, nogil=True)
def empty_corners(corners: np.ndarray, cells: np.ndarray, below: int) -> None:
    """Move a row of squares into the rows of cells above and below it."""
    rows, columns, _ = cells.shape
    for row, corner in ((below - 1, 0), (below, 2)):
        if 0 <= row < rows:
            for x in range(columns):
                for index in range(corners.shape[1]):
                    left, right = corners[x, index, corner + 1], corners[x + 1, index, corner]
                    cells[row, x, index] += left + right
    corners[:] = 0


@njit(cache=True, nogil=True)
def vote(labels: np.ndarray, weights: np.ndarray, bins: int, size: int) -> np.ndarray:
    """Cell histograms of (planes, height, width) labels below `bins`, each with its weight."""
    planes, height, width = labels.shape
    rows, columns, half = height // size, width // size, size // 2
    cells = np.zeros((rows, columns, bins), np.float32)
    corners = np.zeros((columns + 1, bins, 4), np.float32)
    shares = corner_shares(size)
    row_labels = np.zeros((columns + 1) * size, np.int32)
    row_weights = np.zeros((columns + 1) * size, np.float32)
    inside_labels, inside_weights = row_labels[half:], row_weights[half:]
    for row in range(rows + 1):
        for y in range(max(0, row * size - half), min(height, row * size + half)):
            for plane in range(planes):
                for x in range(min(width, len(inside_labels))):
                    inside_labels[x], inside_weights[x] = labels[plane, y, x], weights[plane, y, x]
                vote_row(row_labels, row_weights, shares[(y + half) % size], corners)
        empty_corners(corners, cells, row)
    return cells


def count(labels: np.ndarray, bins: int, size: int) -> np.ndarray:
    """`vote`, with every weight 1."""
    return vote(labels, np.broadcast_to(np.float32(1), labels.shape), bins, size)
