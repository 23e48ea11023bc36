"""Learned tables, and their place in a model."""

from dataclasses import dataclass

import numpy as np

from lqpkit.feature import Feature

CENTRE_ONE = 1 << 8  # centres are fixed point: this is the level +1


@dataclass(frozen=True, eq=False)
class Codebook:
    """For one half of a feature, a table and its centres for each node of `Feature.tree`.

    A table is (node.entries,) unsigned words. Centres are (node.words, len(node.digits)) int16.
    """

    tables: tuple[np.ndarray, ...]
    centres: tuple[np.ndarray, ...]


@dataclass(frozen=True, eq=False)
class Band:
    """One feature at one octave, with a codebook for each half. A model is a list of bands."""

    feature: Feature
    octave: int
    codebooks: tuple[Codebook, ...]


def band_name(array: str, band: int) -> str:
    """`codes`, `codes_1`, `codes_2` and so on."""
    return f"{array}_{band}" if band else array
