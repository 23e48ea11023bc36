"""The Weber local descriptor: differential excitation against gradient orientation."""

import math

import numpy as np
from numba import njit

from lqpkit.cell_grid import CellGrid
from lqpkit.cells import code_cells
from lqpkit.detect.cell_feature import CellFeature, Kind, Picture, concatenate

EXCITATIONS, ORIENTATIONS = 12, 8
WORDS = EXCITATIONS * ORIENTATIONS

# Excitation is the arctangent of a ratio, so even steps in it are these steps in the ratio.
_EDGES = tuple(
    np.float32(math.tan(math.pi * (k / EXCITATIONS - 0.5))) for k in range(1, EXCITATIONS)
)
_SLOPE = np.float32(math.tan(math.pi / 8))


@njit(cache=True, nogil=True, fastmath=True)
def weber_codes(planes: np.ndarray, radius: int) -> np.ndarray:
    """(channels, 1, rows, columns), from the square ring of that radius round each pixel."""
    channels, height, width = planes.shape
    side = 2 * radius
    rows, columns = max(height - side, 0), max(width - side, 0)
    codes = np.empty((channels, 1, rows, columns), np.uint8)
    ring = np.empty(columns, np.int16)
    for channel, plane in enumerate(planes):
        for y in range(rows):
            ring[:] = 0
            for down in range(side + 1):
                for across in range(0, side + 1, side if 0 < down < side else 1):
                    pixels = plane[y + down, across:]
                    for x in range(columns):
                        ring[x] += pixels[x]
            left, centre, right = (
                plane[y + radius],
                plane[y + radius, radius:],
                plane[y + radius, side:],
            )
            above, below = plane[y, radius:], plane[y + side, radius:]
            for x in range(columns):
                level = np.float32(centre[x])
                excess = np.float32(ring[x]) - np.float32(4 * side) * level
                excitation = np.float32(0)
                for edge in _EDGES:
                    excitation += np.float32(excess > edge * (level + np.float32(1)))
                dx = np.float32(right[x]) - np.float32(left[x])
                dy = np.float32(below[x]) - np.float32(above[x])
                turn = np.float32(abs(dy) > _SLOPE * abs(dx)) + np.float32(
                    _SLOPE * abs(dy) > abs(dx)
                )
                turn = np.float32(4) - turn if dx < 0 else turn
                turn = np.float32(8) - turn if dy < 0 and turn > 0 else turn
                codes[channel, 0, y, x] = np.int32(excitation * np.float32(ORIENTATIONS) + turn)
    return codes


def _kind(color: str, radii: tuple[int, ...]) -> Kind:
    def cells(picture: Picture, size: int) -> np.ndarray:
        planes, grid = picture[color], CellGrid(size, "bilinear", "l1sqrt")
        shape = grid.shape(*planes.shape[1:])
        return concatenate(
            [code_cells(weber_codes(planes, r), WORDS, (r, r), shape, grid) for r in radii]
        )

    bins = np.arange(WORDS * len(radii))
    mirror = bins - bins % ORIENTATIONS + (ORIENTATIONS // 2 - bins) % ORIENTATIONS
    return Kind(lambda _: CellFeature(len(bins), (color,), cells, mirror, radius=max(radii)))


KINDS = {
    "wld": _kind("grey", (1,)),
    "wld-rgb": _kind("rgb", (1,)),
    "wld-multi": _kind("grey", (1, 2, 3)),
}
