"""The integer bilinear reducer that makes a pyramid level from its octave."""

import numpy as np
from numba import njit

STEP_ONE = 256  # a step is the distance between output pixels, in 256ths of an input pixel


def level_step(phase: int, levels: int) -> int:
    """The step of level `phase` of an octave that has `levels` of them: 256 to 511."""
    return round(STEP_ONE * 2 ** (phase / levels))


def reduced_length(length: int, step: int) -> int:
    return length * STEP_ONE // step


def reduce(
    planes: np.ndarray, step: int, rows: slice = slice(None), columns: slice = slice(None)
) -> np.ndarray:
    """Shrink (channels, height, width) bytes, or make only some rows and columns of the result.

    Output pixel i lies (i * step + (step - 256) // 2) // 16 sixteenths into the input. The four
    pixels round it are weighted in sixteenths each way, and the result is (sum + 128) >> 8.
    """
    if step == STEP_ONE:
        return np.ascontiguousarray(planes[:, rows, columns])

    def sixteenths(length: int, wanted: slice) -> np.ndarray:
        pixels = np.arange(*wanted.indices(reduced_length(length, step)))
        return (pixels * step + (step - STEP_ONE) // 2) >> 4

    ys, xs = sixteenths(planes.shape[1], rows), sixteenths(planes.shape[2], columns)
    out = np.empty((len(planes), len(ys), len(xs)), np.uint8)
    if out.size:
        _interpolate(planes, ys, xs, out)
    return out


@njit(cache=True, nogil=True)
def _interpolate(planes: np.ndarray, ys: np.ndarray, xs: np.ndarray, out: np.ndarray) -> None:
    channels, height, width = planes.shape
    first, end = xs[0] >> 4, min((xs[-1] >> 4) + 2, width)
    line = np.zeros(end - first + 1, np.uint16)
    pairs = np.empty(len(xs), np.uint32)
    lefts = ((xs >> 4) - first).astype(np.uint32)
    rights = (xs & 15).astype(np.uint16)
    for channel in range(channels):
        for y in range(len(ys)):
            row, down = ys[y] >> 4, np.uint16(ys[y] & 15)
            up = np.uint16(16 - down)
            above = planes[channel, row, first:end]
            below = planes[channel, min(row + 1, height - 1), first:end]
            for x in range(end - first):
                line[x] = above[x] * up + below[x] * down
            for x in range(len(xs)):  # only this gathering is done a pixel at a time
                pairs[x] = line[lefts[x]] | np.uint32(line[lefts[x] + np.uint32(1)]) << 16
            for x in range(len(xs)):
                left, right = np.uint16(pairs[x]), np.uint16(pairs[x] >> 16)
                total = np.uint16(left * np.uint16(16 - rights[x]) + right * rights[x] + 128)
                out[channel, y, x] = total >> 8
