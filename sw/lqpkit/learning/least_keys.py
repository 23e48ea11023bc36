"""The inner loop of compiling a large table. Small ones spare the time to load numba."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def least_keys(low: np.ndarray, high: np.ndarray, word_bits: int, table: np.ndarray) -> None:
    """table[row, column] = the low bits of the least `low[centre, column] + high[row, centre]`."""
    least = np.empty_like(low[0])
    key = least.dtype.type  # sums would otherwise widen to 64 bits, at half the speed
    for row in range(len(high)):
        for column in range(len(least)):
            least[column] = low[0, column] + high[row, 0]
        for centre in range(1, len(low)):
            keys, offset = low[centre], high[row, centre]
            for column in range(len(least)):
                least[column] = min(least[column], key(keys[column] + offset))
        for column in range(len(least)):
            table[row, column] = least[column] & ((1 << word_bits) - 1)
