"""Patterns, codes and counts of planes of pixels.

Each function takes (channels, rows, columns) and gives results for the pixels that have a pattern.
So a strip of an image, with the window's extra rows, gives the same strip of the whole result.
"""

import ctypes
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np

from lqpkit.codebook import Band, Codebook, check_band
from lqpkit.codegen import BANKS, VECTOR, Kernel, Recipe, compile_kernel, word_type
from lqpkit.depth import pixel_type
from lqpkit.errors import InputError
from lqpkit.feature import Feature
from lqpkit.tree import direct_tree


def leaf_indices(planes: np.ndarray, feature: Feature) -> list[np.ndarray]:
    """For each leaf of `feature.tree`, its table index: (channels, halves, rows, columns)."""
    return list(group_indices(planes, feature, _leaves(feature)).transpose(2, 0, 1, 3, 4))


def group_indices(
    planes: np.ndarray, feature: Feature, groups: Sequence[tuple[int, ...]]
) -> np.ndarray:
    """The number that each group of digits spells: (channels, halves, groups, rows, columns)."""
    recipe = _recipe(feature, groups)
    kernel = compile_kernel(recipe)
    planes, rows, columns = _readable(planes, feature)
    shape = (len(planes), feature.halves, len(groups), rows, max(columns, VECTOR))
    indices = np.empty(shape, recipe.index_type)
    for plane, out in zip(planes, indices, strict=True):
        kernel(plane.ctypes.data, plane.strides[0], rows, columns, out.ctypes.data, 0, 0, 0)
    return indices[..., :columns]


class Coder:
    """A band's tables, checked and ready for its kernels. Get one from `coder`."""

    def __init__(self, band: Band) -> None:
        check_band(band)
        self.feature = feature = band.feature
        self.code_type = word_type(feature.words)
        self._tables = [
            np.ascontiguousarray(table, word_type(node.words))
            for codebook in band.codebooks
            for node, table in zip(feature.tree, codebook.tables, strict=True)
        ]
        self._addresses = np.array([table.ctypes.data for table in self._tables], np.uint64)
        self._directory = self._addresses.ctypes.data
        self._recipe = replace(_recipe(feature, _leaves(feature)), tree=feature.tree)
        indices = feature.halves * len(self._recipe.groups)
        self._index_bytes = indices * self._recipe.index_type.itemsize
        self._joint = _joint_counter(band)

    def codes(self, planes: np.ndarray) -> np.ndarray:
        """(channels, halves, rows, columns)."""
        planes, rows, columns = _readable(planes, self.feature)
        codes = np.empty((len(planes), self.feature.halves, rows, columns), self.code_type)
        for plane, out in zip(planes, codes, strict=True):
            self._run(self._write, plane, rows, columns, out)
        return codes

    def histogram(self, planes: np.ndarray) -> np.ndarray:
        if self._joint:
            ternary, bins_of_pattern = self._joint
            return ternary.histogram(planes) @ bins_of_pattern
        planes, rows, columns = _readable(planes, self.feature)
        counts = np.zeros((self.feature.halves, self.feature.words, BANKS), np.int64)
        for channel in range(len(planes)):
            self._run(self._count, planes[channel], rows, columns, counts)
        return counts.reshape(-1, BANKS) @ _ALL_BANKS

    @cached_property
    def _write(self) -> Kernel:
        return compile_kernel(self._recipe)

    @cached_property
    def _count(self) -> Kernel:
        return compile_kernel(replace(self._recipe, count=True))

    def _run(
        self, kernel: Kernel, plane: np.ndarray, rows: int, columns: int, out: np.ndarray
    ) -> None:
        indices = np.empty(self._index_bytes * max(columns, VECTOR), np.uint8)
        pixels = plane.ctypes.data, plane.strides[0], rows, columns
        kernel(*pixels, _address(indices), self._directory, _address(out), out.strides[0])


_NOTHING = ctypes.c_char * 0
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


def _address(array: np.ndarray) -> int:
    """`array.ctypes.data` for an array of our own, in a third of the time."""
    return ctypes.addressof(_NOTHING.from_buffer(cast(Any, array)))


def _leaves(feature: Feature) -> list[tuple[int, ...]]:
    return [node.digits for node in feature.tree if not node.children]


def _recipe(feature: Feature, groups: Sequence[tuple[int, ...]]) -> Recipe:
    halves = tuple(
        tuple((test, feature.limit(test)) for test in tests) for tests in feature.rule.halves
    )
    return Recipe(feature.shape, feature.pixel_bits, feature.radix, halves, tuple(groups))


def _readable(planes: np.ndarray, feature: Feature) -> tuple[np.ndarray, int, int]:
    """Planes that a kernel can read whole vectors from, and their rows and columns of patterns."""
    if planes.ndim != 3 or planes.dtype != pixel_type(feature.pixel_bits):
        raise InputError(
            f"planes must be (channels, rows, columns) of {feature.pixel_bits}-bit pixels, "
            f"not {planes.shape} of {planes.dtype}"
        )
    high, wide = feature.shape.window
    rows, columns = max(0, planes.shape[1] - high + 1), max(0, planes.shape[2] - wide + 1)
    if columns < VECTOR:
        padded = np.zeros((*planes.shape[:2], VECTOR + wide - 1), planes.dtype)
        padded[..., : planes.shape[2]] = planes
        return padded, rows, columns
    packed = planes.strides[2] == planes.itemsize
    return planes if packed else np.ascontiguousarray(planes), rows, columns
