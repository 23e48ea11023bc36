"""Learned tables, and their place in a model."""

from dataclasses import dataclass, field

import numpy as np

from lqpkit.errors import InputError, require_range
from lqpkit.feature import Feature

CENTRE_ONE = 1 << 8  # centres are fixed point: this is the level +1


@dataclass(frozen=True, eq=False)
class Codebook:
    """For one half of a feature, a table and its centres for each node of `Feature.tree`.

    A table is (node.entries,) unsigned words. Centres are (node.words, len(node.digits)) int16.
    For a direct table, `frequent` may list the commonest training patterns, commonest first.
    """

    tables: tuple[np.ndarray, ...]
    centres: tuple[np.ndarray, ...]
    frequent: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint32))


@dataclass(frozen=True, eq=False)
class Band:
    """One feature at one octave, with a codebook for each half. A model is a list of bands."""

    feature: Feature
    octave: int
    codebooks: tuple[Codebook, ...]

    @property
    def min_size(self) -> tuple[int, int]:
        """Rows and columns of the smallest full-size image that has a pattern in this band."""
        rows, columns = self.feature.shape.window
        return rows << self.octave, columns << self.octave


def check_band(band: Band) -> None:
    """Refuse tables that do not fit the feature's tree: the kernels check no bounds."""
    feature = band.feature
    require_range("a band's octave", band.octave, 0, feature.octaves - 1)
    if len(band.codebooks) != feature.halves:
        raise InputError(f"the {feature.quantizer} quantizer needs {feature.halves} codebooks")
    for codebook in band.codebooks:
        if not len(codebook.tables) == len(codebook.centres) == len(feature.tree):
            raise InputError(f"each codebook needs {len(feature.tree)} tables, with their centres")
        for node, table, centres in zip(
            feature.tree, codebook.tables, codebook.centres, strict=True
        ):
            if table.shape != (node.entries,) or not _all_below(table, node.words):
                raise InputError(f"a table must hold {node.entries} words below {node.words}")
            if centres.shape != (node.words, len(node.digits)) or centres.dtype.kind != "i":
                raise InputError(f"centres must be {node.words} x {len(node.digits)} integers")
        frequent = np.asarray(codebook.frequent)
        if frequent.ndim != 1 or not _all_below(frequent, feature.tree[-1].entries):
            raise InputError("the frequent patterns must be a list of table indices")


def _all_below(array: np.ndarray, limit: int) -> bool:
    return not array.size or (array.dtype.kind in "ui" and 0 <= array.min() <= array.max() < limit)


def band_name(array: str, band: int) -> str:
    """`codes`, `codes_1`, `codes_2` and so on."""
    return f"{array}_{band}" if band else array
