"""The numba kernels, which run a `Program` over an image tile by tile.

A tile is copied into a flat plane, where every neighbour is a fixed distance away. So each pass is
one long loop that vectorises, whatever the geometry and however narrow the image. What the passes
compute in the margins between rows is never read out. No kernel checks bounds.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, uint16, uintp

AT_ONCE = 4  # taps, or digits, in one pass
BANKS = 4  # neighbours count into separate banks, so that a run of one code does not serialise
TILE_COLUMNS = 320
TILE_PIXELS = 8192

kernel = njit(cache=True, nogil=True)


class Program(NamedTuple):
    """Sum planes hold weighted sums, plane 0 being the pixels. Index planes hold 16-bit indices.

    window:    rows, columns, and the numbers of sum planes and of index planes.
    sums:      (plane, y, x, weight, to) of `AT_ONCE` taps, whose sum is the plane `to`.
    compares:  for each of `AT_ONCE` digits, (plane, y, x) of its sample and then of its reference,
               and for upwards and then downwards (index plane, limit, what passing adds to it).
    joins:     (to, low plane, low table, high plane, high table, radix). With no high table, the
               low one is indexed by both planes.
    roots:     (index plane, table) of each result.
    tables:    all tables end to end; the others hold where each starts.
    """

    window: np.ndarray
    sums: np.ndarray
    compares: np.ndarray
    joins: np.ndarray
    roots: np.ndarray
    tables: np.ndarray


# A `Program` comes as its arrays, because numba takes those from Python faster than a tuple.
@kernel
def write_results(pixels: np.ndarray, out: np.ndarray, sum_type: np.ndarray, *parts: Any) -> None:
    """Fill `out`, which is (roots, rows, columns)."""
    tiles, planes, indices = _prepare(pixels, parts[0], sum_type)
    roots, tables = parts[4:]
    for top, left, rows, columns in tiles:
        stride = _index(pixels, (top, left, rows, columns), planes, indices, parts)
        for root, (plane, start) in enumerate(roots):
            table = tables[start:]
            for y in range(rows):
                index, line = indices[plane, y * stride :], out[root, top + y, left:]
                for x in range(columns):
                    line[x] = table[index[x]]


@kernel
def count_results(
    pixels: np.ndarray, counts: np.ndarray, sum_type: np.ndarray, *parts: Any
) -> None:
    """Add to `counts`, which is (roots, words * BANKS)."""
    tiles, planes, indices = _prepare(pixels, parts[0], sum_type)
    roots, tables = parts[4:]
    for tile in tiles:
        stride = _index(pixels, tile, planes, indices, parts)
        for root, (plane, start) in enumerate(roots):
            _count(indices[plane], tile[2], tile[3], stride, tables[start:], counts[root])


@kernel
def _prepare(pixels: np.ndarray, window: np.ndarray, sum_type: np.ndarray) -> tuple:
    """Even tiles as (top, left, rows, columns) of patterns, and planes that hold any of them."""
    rows, columns = pixels.shape[0] - window[0] + 1, pixels.shape[1] - window[1] + 1
    across = -(-columns // -(-columns // TILE_COLUMNS))
    down = -(-rows // -(-rows * across // TILE_PIXELS))
    tiles = [
        (top, left, min(down, rows - top), min(across, columns - left))
        for top in range(0, rows, down)
        for left in range(0, columns, across)
    ]
    size = (down + 2 * window[0]) * (across + window[1]) + 3
    planes = np.empty((window[2], size), sum_type.dtype)
    return tiles, planes, np.empty((window[3], size), np.uint16)


@njit(inline="always")
def _index(
    pixels: np.ndarray, tile: tuple, planes: np.ndarray, indices: np.ndarray, parts: tuple
) -> int:
    """Fill the index planes for one tile, and return the distance between its rows."""
    top, left, rows, columns = tile
    window, sums, compares, joins, _, tables = parts
    high, stride = rows + window[0] - 1, columns + window[1] - 1
    length = (rows - 1) * stride + columns
    _load(pixels, top, left, high, stride, planes[0])
    for taps in sums:
        _add_taps(planes, high * stride, stride, taps)
    for plane in range(len(indices)):
        indices[plane, : length + 3] = 0
    for digits in compares:
        _compare(planes, indices, length, stride, digits)
    _join(indices, length, joins, tables)
    return stride


@kernel
def _load(pixels: np.ndarray, top: int, left: int, high: int, wide: int, plane: np.ndarray) -> None:
    for y in range(high):
        source, line = pixels[top + y, left:], plane[y * wide :]
        for x in range(wide):
            line[x] = source[x]


# Operators would widen to 64 bits, and so quarter the vectors. NumPy's functions keep the type.
@njit(inline="always")
def _dot(values: tuple, weights: tuple) -> Any:
    first = np.add(np.multiply(values[0], weights[0]), np.multiply(values[1], weights[1]))
    second = np.add(np.multiply(values[2], weights[2]), np.multiply(values[3], weights[3]))
    return np.add(first, second)


@njit(inline="always")
def _column(rows: np.ndarray, column: int, kind: Any) -> tuple:
    values = rows[:, column]
    return kind(values[0]), kind(values[1]), kind(values[2]), kind(values[3])


@njit(inline="always")
def _runs(planes: np.ndarray, places: np.ndarray, stride: int) -> tuple:
    """The planes from each of four (plane, y, x) onwards."""
    return (
        planes[places[0, 0], places[0, 1] * stride + places[0, 2] :],
        planes[places[1, 0], places[1, 1] * stride + places[1, 2] :],
        planes[places[2, 0], places[2, 1] * stride + places[2, 2] :],
        planes[places[3, 0], places[3, 1] * stride + places[3, 2] :],
    )


@kernel
def _add_taps(planes: np.ndarray, length: int, stride: int, taps: np.ndarray) -> None:
    a, b, c, d = _runs(planes, taps, stride)
    weights, out = _column(taps, 3, planes.dtype.type), planes[taps[0, 4]]
    for i in range(length):
        out[i] = _dot((a[i], b[i], c[i], d[i]), weights)


@kernel
def _compare(
    planes: np.ndarray, indices: np.ndarray, length: int, stride: int, digits: np.ndarray
) -> None:
    s0, s1, s2, s3 = _runs(planes, digits, stride)
    r0, r1, r2, r3 = _runs(planes, digits[:, 3:], stride)
    ups, downs = indices[digits[0, 6]], indices[digits[0, 9]]
    high, low = planes.dtype.type(digits[0, 7]), planes.dtype.type(-digits[0, 10])
    up_steps, down_steps = _column(digits, 8, uint16), _column(digits, 11, uint16)

    def steps(i: int) -> tuple:
        a, b = np.subtract(s0[i], r0[i]), np.subtract(s1[i], r1[i])
        c, d = np.subtract(s2[i], r2[i]), np.subtract(s3[i], r3[i])
        up = uint16(a > high), uint16(b > high), uint16(c > high), uint16(d > high)
        down = uint16(a < low), uint16(b < low), uint16(c < low), uint16(d < low)
        return _dot(up, up_steps), _dot(down, down_steps)

    if digits[0, 6] != digits[0, 9]:
        for i in range(length):
            up, down = steps(i)
            ups[i], downs[i] = np.add(ups[i], up), np.add(downs[i], down)
    elif digits[0, 11]:  # two stores to one place would not vectorise
        for i in range(length):
            ups[i] = np.add(ups[i], np.add(*steps(i)))
    else:
        for i in range(length):
            ups[i] = np.add(ups[i], steps(i)[0])


@kernel
def _join(indices: np.ndarray, length: int, joins: np.ndarray, tables: np.ndarray) -> None:
    for join in joins:
        out, low, high, radix = indices[join[0]], indices[join[1]], indices[join[3]], uintp(join[5])
        low_table = tables[join[2] :]
        if join[4] < 0:
            for at in range(length):
                out[at] = low_table[low[at] + radix * high[at]]
        else:
            high_table = tables[join[4] :]
            for step in range(-(-length // 4)):  # planes have room to spare
                i = uintp(4 * step)
                j, k, m = i + uintp(1), i + uintp(2), i + uintp(3)
                out[i], out[j], out[k], out[m] = (
                    low_table[low[i]] + radix * high_table[high[i]],
                    low_table[low[j]] + radix * high_table[high[j]],
                    low_table[low[k]] + radix * high_table[high[k]],
                    low_table[low[m]] + radix * high_table[high[m]],
                )


@kernel
def _count(
    index: np.ndarray, rows: int, columns: int, stride: int, table: np.ndarray, counts: np.ndarray
) -> None:
    for y in range(rows):
        line = index[y * stride :]
        for step in range(columns // BANKS):
            x = uintp(step * BANKS)
            a, b = table[line[x]], table[line[x + uintp(1)]]
            c, d = table[line[x + uintp(2)]], table[line[x + uintp(3)]]
            counts[uintp(a * BANKS)] += 1
            counts[uintp(b * BANKS + 1)] += 1
            counts[uintp(c * BANKS + 2)] += 1
            counts[uintp(d * BANKS + 3)] += 1
        for spare in range(columns - columns % BANKS, columns):
            counts[table[line[spare]] * BANKS] += 1
