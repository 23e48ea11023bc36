"""Histograms of oriented gradients: Felzenszwalb's, its subsets, and Dalal and Triggs's."""

import math

import numpy as np
from numba import njit

from lqpkit.detect.cell_feature import CellFeature, Kind, Picture
from lqpkit.detect.votes import corner_shares, empty_corners, vote_row

CLIP = np.float32(0.2)

# The bin that each bin becomes in a mirror. The four blocks round a cell come in the order
# below right, above right, below left, above left.
FHOG_MIRROR = np.array(
    [(9 - turn) % 18 for turn in range(18)]
    + [18 + -turn % 9 for turn in range(9)]
    + [27 + (block ^ 2) for block in range(4)]
)
DALAL_TRIGGS_MIRROR = np.array(
    [9 * (block ^ 2) + -turn % 9 for block in range(4) for turn in range(9)]
)

# Slopes that lie half way between orientations 20 degrees apart.
_SLOPES = tuple(np.float32(math.tan(math.radians(angle))) for angle in (10, 30, 50, 70))
_IS_SIGNED = (np.arange(32) < 18).astype(np.float32)


def fhog(planes: np.ndarray, size: int = 8) -> np.ndarray:
    """(rows, columns, 31) from (channels, height, width) bytes: 18 signed, 9 unsigned, 4 energy."""
    histograms = _orientations(planes, size, False)
    return _normalize_fhog(histograms, _block_scales(histograms, 1e-4), _IS_SIGNED)


def dalal_triggs(planes: np.ndarray, size: int = 8) -> np.ndarray:
    """(rows, columns, 36): 9 interpolated orientations under the L2-Hys norm of 4 blocks."""
    histograms = _orientations(planes, size, True)
    return _normalize_l2_hys(histograms, _block_scales(histograms, size**4 / 4))


def _fhog_bins(first: int, end: int) -> Kind:
    def cells(picture: Picture, size: int) -> np.ndarray:
        return fhog(picture["rgb"], size)[..., first:end]

    feature = CellFeature(end - first, ("rgb",), cells, FHOG_MIRROR[first:end] - first)
    return Kind(lambda _: feature)


def _dalal_triggs_cells(picture: Picture, size: int) -> np.ndarray:
    return dalal_triggs(picture["rgb"], size)


KINDS = {
    "fhog": _fhog_bins(0, 31),
    "hog-signed": _fhog_bins(0, 18),
    "hog-unsigned": _fhog_bins(18, 27),
    "hog-both": _fhog_bins(0, 27),
    "dalal-triggs": Kind(
        lambda _: CellFeature(36, ("rgb",), _dalal_triggs_cells, DALAL_TRIGGS_MIRROR),
    ),
}


@njit(cache=True, nogil=True, fastmath=True)
def _strongest_gradient(planes: np.ndarray, y: int, dx: np.ndarray, dy: np.ndarray) -> None:
    """Central differences from pixel 1 on, in the first channel where they are largest."""
    dx[:] = 0
    dy[:] = 0
    for plane in planes:
        above, below, left, right = plane[y - 1, 1:], plane[y + 1, 1:], plane[y], plane[y, 2:]
        for x in range(len(dx)):
            across = np.float32(right[x]) - np.float32(left[x])
            down = np.float32(below[x]) - np.float32(above[x])
            old_across, old_down = dx[x], dy[x]
            stronger = across * across + down * down > old_across**2 + old_down**2
            dx[x] = across if stronger else old_across
            dy[x] = down if stronger else old_down


@njit(cache=True, nogil=True, fastmath=True)
def _snap(dx: np.ndarray, dy: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> None:
    """The nearest of 18 orientations, and the magnitude."""
    for x in range(len(dx)):
        across, down = dx[x], dy[x]
        run, rise = abs(across), abs(down)
        turn = np.float32(0)
        for slope in _SLOPES:
            turn += np.float32(rise > slope * run)
        turn = np.float32(9) - turn if across < 0 or (across == 0 and down < 0) else turn
        turn = np.float32(18) - turn if down < 0 and turn > 0 else turn
        labels[x] = np.int32(turn)
        weights[x] = np.sqrt(across * across + down * down)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _interpolate(
    dx: np.ndarray, dy: np.ndarray, labels: np.ndarray, weights: np.ndarray, upper: bool
) -> None:
    """The unsigned orientation below or above the gradient, and its share of the magnitude."""
    for x in range(len(dx)):
        run, rise = abs(dx[x]), abs(dy[x])
        ratio = min(run, rise) / max(run, rise, np.float32(1))
        # An arctangent in units of 20 degrees, good to 0.1 degree, which vectorises.
        bend = np.float32(0.7010) + np.float32(0.1899) * ratio
        turn = ratio * (np.float32(2.25) + (np.float32(1) - ratio) * bend)
        turn = np.float32(4.5) - turn if rise > run else turn
        turn = np.float32(9) - turn if dx[x] * dy[x] < 0 else turn
        nearby = np.floor(turn) + np.float32(upper)
        labels[x] = np.int32(nearby)  # up to 10, and bins 9 apart are summed later
        weights[x] = np.sqrt(run * run + rise * rise) * (np.float32(1) - abs(turn - nearby))


@njit(cache=True, nogil=True)
def _orientations(planes: np.ndarray, size: int, interpolated: bool) -> np.ndarray:
    """(rows, columns, 32): votes for 18 signed orientations, their 9 sums, and zeros."""
    _, height, width = planes.shape
    rows, columns, half = height // size, width // size, size // 2
    cells = np.zeros((rows, columns, 32), np.float32)
    corners = np.zeros((columns + 1, 18, 4), np.float32)
    shares = corner_shares(size)
    labels = np.zeros((columns + 1) * size, np.int32)
    weights = np.zeros((columns + 1) * size, np.float32)
    dx = np.empty(max(0, min(width - 2, len(labels) - half - 1)), np.float32)
    dy = np.empty_like(dx)
    for row in range(rows + 1):
        for y in range(max(1, row * size - half), min(height - 1, row * size + half)):
            _strongest_gradient(planes, y, dx, dy)
            for side in range(1 + interpolated):
                if interpolated:
                    _interpolate(dx, dy, labels[half + 1 :], weights[half + 1 :], side == 1)
                else:
                    _snap(dx, dy, labels[half + 1 :], weights[half + 1 :])
                vote_row(labels, weights, shares[(y + half) % size], corners)
        empty_corners(corners, cells, row)
        for x in range(columns if row else 0):
            for turn in range(9):
                cells[row - 1, x, 18 + turn] = cells[row - 1, x, turn] + cells[row - 1, x, 9 + turn]
    return cells


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _block_scales(cells: np.ndarray, floor: float) -> np.ndarray:
    """(rows + 1, columns + 1): 1 / norm of each 2 x 2 block. Edge cells stand in for outer ones."""
    rows, columns, _ = cells.shape
    energy = np.zeros((rows + 2, columns + 2), np.float32)
    for y in range(rows):
        for x in range(columns):
            total = np.float32(0)
            for turn in range(18, 27):
                total += cells[y, x, turn] ** 2
            energy[y + 1, x + 1] = total
        energy[y + 1, 0], energy[y + 1, -1] = energy[y + 1, 1], energy[y + 1, -2]
    for x in range(columns + 2):
        energy[0, x], energy[-1, x] = energy[1, x], energy[-2, x]
    scales = np.empty((rows + 1, columns + 1), np.float32)
    for y in range(rows + 1):
        for x in range(columns + 1):
            total = energy[y, x] + energy[y, x + 1] + energy[y + 1, x] + energy[y + 1, x + 1]
            scales[y, x] = np.float32(1) / np.sqrt(total + np.float32(floor))
    return scales


@njit(cache=True, nogil=True, fastmath=True)
def _normalize_fhog(cells: np.ndarray, scales: np.ndarray, is_signed: np.ndarray) -> np.ndarray:
    rows, columns, lanes = cells.shape
    flat = np.empty(rows * columns * 31 + 1, np.float32)  # each cell spills one lane into the next
    for y in range(rows):
        for x in range(columns):
            s0, s1, s2, s3 = scales[y + 1, x + 1], scales[y, x + 1], scales[y + 1, x], scales[y, x]
            e0 = e1 = e2 = e3 = np.float32(0)
            at = np.uint64((y * columns + x) * 31)
            for lane in range(lanes):
                votes, counted = cells[y, x, lane], is_signed[lane]
                h0, h1 = min(votes * s0, CLIP), min(votes * s1, CLIP)
                h2, h3 = min(votes * s2, CLIP), min(votes * s3, CLIP)
                flat[at + np.uint64(lane)] = np.float32(0.5) * (h0 + h1 + h2 + h3)
                e0, e1 = e0 + h0 * counted, e1 + h1 * counted
                e2, e3 = e2 + h2 * counted, e3 + h3 * counted
            for block, energy in enumerate((e0, e1, e2, e3)):
                flat[at + np.uint64(27 + block)] = energy * np.float32(18**-0.5)
    return flat[:-1].reshape(rows, columns, 31)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _normalize_l2_hys(cells: np.ndarray, scales: np.ndarray) -> np.ndarray:
    rows, columns, _ = cells.shape
    out = np.empty((rows, columns, 36), np.float32)
    clipped_energy = np.zeros_like(scales)
    for y in range(rows):
        for x in range(columns):
            for block in range(4):
                at = y + 1 - block % 2, x + 1 - block // 2
                scale, total = scales[at], np.float32(0)
                for turn in range(9):
                    value = min(cells[y, x, 18 + turn] * scale, CLIP)
                    out[y, x, 9 * block + turn] = value
                    total += value * value
                clipped_energy[at] += total
    rescales = np.float32(1) / np.sqrt(clipped_energy + np.float32(0.01))
    for y in range(rows):
        for x in range(columns):
            for block in range(4):
                scale = rescales[y + 1 - block % 2, x + 1 - block // 2]
                for turn in range(9):
                    out[y, x, 9 * block + turn] *= scale
    return out
