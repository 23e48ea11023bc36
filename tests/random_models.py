"""Models with random tables: instant to make, and any wrong index shows as a wrong code."""

import numpy as np

from lqpkit.codebook import Band, Codebook
from lqpkit.feature import Feature
from lqpkit.model import Model


def random_model(*features, seed=0):
    rng = np.random.default_rng(seed)

    def codebook(tree):
        return Codebook(
            tuple(
                rng.integers(0, n.words, n.entries, np.min_scalar_type(n.words - 1)) for n in tree
            ),
            tuple(np.zeros((n.words, len(n.digits)), np.int16) for n in tree),
        )

    return Model(
        tuple(
            Band(feature, octave, tuple(codebook(feature.tree) for _ in range(feature.halves)))
            for feature in features or [Feature()]
            for octave in range(feature.octaves)
        )
    )
