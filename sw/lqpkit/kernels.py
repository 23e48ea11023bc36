"""Patterns, codes and counts of planes of pixels.

Each function takes (channels, rows, columns) and gives results for the pixels that have a pattern.
So a strip of an image, with the window's extra rows, gives the same strip of the whole result.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from lqpkit.codebook import Band, Codebook, check_band
from lqpkit.depth import pixel_type
from lqpkit.errors import InputError
from lqpkit.feature import Feature
from lqpkit.programs import code_program, digits_an_index, index_program, sum_type
from lqpkit.tiles import BANKS, Program, count_results, write_results
from lqpkit.tree import direct_tree


def leaf_indices(planes: np.ndarray, feature: Feature) -> list[np.ndarray]:
    """For each leaf of `feature.tree`, its table index: (channels, halves, rows, columns)."""
    leaves = [node.digits for node in feature.tree if not node.children]
    return list(group_indices(planes, feature, leaves).transpose(2, 0, 1, 3, 4))


def group_indices(
    planes: np.ndarray, feature: Feature, groups: Sequence[tuple[int, ...]]
) -> np.ndarray:
    """The number that each group of digits spells: (channels, halves, groups, rows, columns)."""
    longest, most = max(map(len, groups)), digits_an_index(feature)
    number = np.min_scalar_type(feature.radix**longest - 1)
    if longest > most:
        low = group_indices(planes, feature, [group[:most] for group in groups])
        high = group_indices(planes, feature, [group[most:] for group in groups])
        return low + high.astype(number) * number.type(feature.radix**most)
    indices = _write(planes, feature, *_index_program(feature, feature.shape, tuple(groups)))
    shape = len(planes), feature.halves, len(groups), *indices.shape[2:]
    return indices.reshape(shape).astype(number, copy=False)


class Coder:
    """A band's tables, checked and ready for the kernels. Get one from `coder`."""

    def __init__(self, band: Band) -> None:
        check_band(band)
        self.feature = band.feature
        self.code_type = np.min_scalar_type(band.feature.words - 1)
        self._program, self._sums = code_program(band), np.empty(0, sum_type(band.feature))
        self._joint = _joint_counter(band)

    def codes(self, planes: np.ndarray) -> np.ndarray:
        """(channels, halves, rows, columns)."""
        codes = _write(planes, self.feature, self._program, self._sums)
        return codes.astype(self.code_type, copy=False)

    def histogram(self, planes: np.ndarray) -> np.ndarray:
        if self._joint:
            ternary, bins_of_pattern = self._joint
            return ternary.histogram(planes) @ bins_of_pattern
        planes, rows, columns = _readable(planes, self.feature)
        counts = np.zeros((self.feature.halves, self.feature.words * BANKS), np.int64)
        for channel in range(len(planes) if rows and columns else 0):
            count_results(planes[channel], counts, self._sums, *self._program)
        return counts.reshape(-1, BANKS) @ _ALL_BANKS


_ALL_BANKS = np.ones(BANKS, np.int64)
_coders: WeakKeyDictionary[Band, Coder] = WeakKeyDictionary()


def coder(band: Band) -> Coder:
    return _coders.get(band) or _coders.setdefault(band, Coder(band))


def _joint_counter(band: Band) -> tuple[Coder, np.ndarray] | None:
    """For a tiny split pattern, counting dominates. One ternary count then serves both halves."""
    feature, digits = band.feature, band.feature.digits
    if feature.quantizer != "split" or feature.inclusive or not feature.direct or digits > 4:
        return None
    patterns = np.arange(3**digits)
    tree = direct_tree(digits, 3, len(patterns))
    ternary = replace(feature, quantizer="ternary", coder="table", words=len(patterns))
    ternary = ternary.pinned(feature.shape, tree, feature.thresholds)
    trits = patterns[:, None] // 3 ** np.arange(digits) % 3
    words = [
        codebook.tables[0][(trits == half + 1) @ 2 ** np.arange(digits)]
        for half, codebook in enumerate(band.codebooks)
    ]
    bins_of_pattern = np.hstack([np.eye(feature.words, dtype=np.int64)[half] for half in words])
    return Coder(Band(ternary, 0, (Codebook((patterns,), (trits,)),))), bins_of_pattern


@lru_cache(64)
def _index_program(
    feature: Feature, shape: object, groups: tuple[tuple[int, ...], ...]
) -> tuple[Program, np.ndarray]:
    """`shape` is part of the key, since a feature from a file brings its own."""
    return index_program(feature, groups), np.empty(0, sum_type(feature))


def _write(planes: np.ndarray, feature: Feature, program: Program, sums: np.ndarray) -> np.ndarray:
    planes, rows, columns = _readable(planes, feature)
    results = np.empty((len(planes), len(program.roots), rows, columns), program.tables.dtype)
    for channel in range(len(planes) if results.size else 0):
        write_results(planes[channel], results[channel], sums, *program)
    return results


def _readable(planes: np.ndarray, feature: Feature) -> tuple[np.ndarray, int, int]:
    """Planes of the one kind that the kernels are compiled for, and their patterns' extent."""
    if planes.ndim != 3 or planes.dtype != pixel_type(feature.pixel_bits):
        raise InputError(
            f"planes must be (channels, rows, columns) of {feature.pixel_bits}-bit pixels, "
            f"not {planes.shape} of {planes.dtype}"
        )
    high, wide = feature.shape.window
    planes = np.ascontiguousarray(planes).view()
    planes.flags.writeable = False
    return planes, max(0, planes.shape[1] - high + 1), max(0, planes.shape[2] - wide + 1)
