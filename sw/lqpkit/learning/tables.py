"""A table's inputs as vectors, and the exact nearest centre of every one of them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from lqpkit.codebook import CENTRE_ONE
from lqpkit.feature import Feature
from lqpkit.tree import Node

_SMALL_SEARCH = 1 << 27

# For each input of a table, least significant first: the fixed-point vector of each of its values.
Inputs = Sequence[np.ndarray]


def node_inputs(
    feature: Feature, node: Node, centres: Sequence[np.ndarray] | Mapping[int, np.ndarray] = ()
) -> Inputs:
    """A leaf's inputs are digits. A join's are its children's words, from the tree's `centres`."""
    if node.children:
        return [centres[child] for child in node.children]
    return [CENTRE_ONE * np.array(feature.rule.levels, np.int16)[:, None]] * len(node.digits)


def vectors(inputs: Inputs, indices: np.ndarray) -> np.ndarray:
    """The fixed-point vector that each index of the table stands for."""
    columns = [np.empty((len(indices), 0), np.int16)]
    for values in inputs:
        indices, value = np.divmod(indices, len(values))
        columns.append(values[value])
    return np.hstack(columns)


def compile_table(inputs: Inputs, centres: np.ndarray) -> np.ndarray:
    """The word of the nearest centre for every index. A tie goes to the lower word.

    `centres` is (words, digits), or (words, copies, digits) if several centres share each word.
    """
    words, digits = len(centres), centres.shape[-1]
    flat = centres.reshape(-1, digits)
    # A squared distance is the sum of one from the low inputs and one from the high inputs.
    cut = (len(inputs) + 1) // 2
    low_digits = sum(values.shape[1] for values in inputs[:cut])
    low = _distances(inputs[:cut], flat[:, :low_digits])
    high = _distances(inputs[cut:], flat[:, low_digits:])
    # With the word below the distance, a plain minimum finds the centre and settles ties.
    word_bits = (words - 1).bit_length()
    owners = np.arange(words).repeat(len(flat) // words)
    low, high = (low << word_bits) + owners[:, None], high << word_bits
    key = np.int32 if low.max() + high.max() <= np.iinfo(np.int32).max else np.int64
    low, high = low.astype(key, order="C"), high.T.astype(key, order="C")
    table = np.empty((len(high), low.shape[1]), np.min_scalar_type(words - 1))
    if table.size * len(flat) <= _SMALL_SEARCH:
        for row, offsets in zip(table, high, strict=True):
            row[:] = (low + offsets[:, None]).min(0) & (1 << word_bits) - 1
    else:
        from lqpkit.learning.least_keys import least_keys

        least_keys(low, high, word_bits, table)
    return table.ravel()


def _distances(inputs: Inputs, centres: np.ndarray) -> np.ndarray:
    """Squared distances, (centres, entries). Doubles hold integers of this size exactly."""
    entries = math.prod(len(values) for values in inputs)
    points, centres = vectors(inputs, np.arange(entries)).astype(float), centres.astype(float)
    squares = (centres**2).sum(1)[:, None] + (points**2).sum(1)
    return (squares - 2 * centres @ points.T).astype(np.int64)
