"""From the counts of a table's inputs to its centres and its entries."""

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from lqpkit.feature import Feature
from lqpkit.learning.kmeans import MOST_POINTS, cluster, one_thread, refine, thin
from lqpkit.learning.symmetry import Move, symmetry_group
from lqpkit.learning.tables import Inputs, compile_table, node_inputs, vectors

UNSEEN_WEIGHT = 1e-3
_ALIGNMENTS = 4


def quantize_node(
    inputs: Inputs, counts: np.ndarray, words: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The table and centres of a cascade's node. Unseen inputs take any words left over."""
    points = vectors(inputs, np.arange(len(counts)))
    weights = np.maximum(counts, UNSEEN_WEIGHT)
    centres = points if words == len(points) else cluster(points, weights, words, rng)
    return compile_table(inputs, centres), centres


def quantize_patterns(
    feature: Feature, patterns: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The direct table and centres for distinct `patterns`.

    Under a symmetry, the distance to a word is that to the nearest moved copy of its centre.
    """
    inputs, words = node_inputs(feature, feature.tree[0]), feature.words
    group = symmetry_group(feature)
    chosen, weights = thin(counts, MOST_POINTS // len(group), rng)
    points = vectors(inputs, patterns[chosen])
    if len(group) == 1:
        centres = cluster(points, weights, words, rng)
    else:
        centres = cluster(canonical(points, group), weights, words, rng)
        for _ in range(_ALIGNMENTS):
            centres = refine(_aligned(points, centres, group), weights, centres)
    return compile_table(inputs, _copies(centres, group)), centres


def distinct_orbits(feature: Feature, patterns: np.ndarray) -> int:
    """How many of the distinct `patterns` differ up to symmetry. Counting stops past the words."""
    group = symmetry_group(feature)
    points = vectors(node_inputs(feature, feature.tree[0]), patterns[: feature.words * len(group)])
    return len(np.unique(canonical(points, group), axis=0))


def canonical(points: np.ndarray, group: list[Move]) -> np.ndarray:
    """One moved copy of each point, the same for all points that are moves of each other."""
    copies = _copies(points, group)
    leading = np.ones(copies.shape[:2], bool)
    for digit in np.moveaxis(copies, 2, 0):
        digit = np.where(leading, digit, np.iinfo(digit.dtype).min)
        leading = digit == digit.max(1, keepdims=True)
    return copies[np.arange(len(points)), leading.argmax(1)]


def _aligned(points: np.ndarray, centres: np.ndarray, group: list[Move]) -> np.ndarray:
    """The moved copy of each point that lies nearest to some centre."""
    copies = _copies(points, group)
    flat = copies.reshape(-1, points.shape[1]).astype(float)
    with one_thread():
        nearest = centres[pairwise_distances_argmin(flat, centres.astype(float))]
    distances = ((flat - nearest) ** 2).sum(1).reshape(copies.shape[:2])
    return copies[np.arange(len(points)), distances.argmin(1)]


def _copies(points: np.ndarray, group: list[Move]) -> np.ndarray:
    return np.stack([move.apply(points) for move in group], axis=1)
