"""The fixed table of uniform LBP and LTP, numbered like scikit-image's `nri_uniform`."""

import numpy as np

from lqpkit.codebook import CENTRE_ONE, Codebook
from lqpkit.feature import Feature
from lqpkit.learning.tables import node_inputs, vectors


def uniform_codebook(feature: Feature) -> Codebook:
    """A word for each single run of ones around the ring, and a last one for all other patterns."""
    digits, full = feature.digits, feature.possible_patterns - 1
    runs = [(1 << length) - 1 for length in range(1, digits)]
    turned = [(run >> by | run << digits - by) & full for run in runs for by in range(digits)]
    patterns = np.array([0, *turned, full])
    table = np.full(full + 1, len(patterns), np.min_scalar_type(len(patterns)))
    table[patterns] = np.arange(len(patterns))
    centres = np.full((feature.words, digits), CENTRE_ONE // 2, np.int16)
    centres[:-1] = vectors(node_inputs(feature, feature.tree[0]), patterns)
    return Codebook((table,), (centres,))
