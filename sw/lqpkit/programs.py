"""Turns a feature and its tables into a `Program` for the kernels."""

import math
from collections.abc import Sequence

import numpy as np

from lqpkit.codebook import Band
from lqpkit.feature import Feature
from lqpkit.geometry import Tap
from lqpkit.tiles import AT_ONCE, Program

INDEX_VALUES = 1 << 16


def digits_an_index(feature: Feature) -> int:
    return max(count for count in range(1, 17) if feature.radix**count <= INDEX_VALUES)


def sum_type(feature: Feature) -> np.dtype:
    """The narrowest type that holds every difference and limit."""
    weight = max(sum(tap.weight for tap in digit.sample) for digit in feature.shape.digits)
    return np.result_type(np.min_scalar_type(-(weight << feature.pixel_bits) - 1), np.int16)


def index_program(feature: Feature, groups: Sequence[tuple[int, ...]]) -> Program:
    """Its results are the number that each group of digits spells, for each half in turn."""
    builder = _Builder(feature)
    planes = [builder.spell(group) for group in groups]
    same = builder.add_table(np.arange(INDEX_VALUES, dtype=np.uint16))
    return builder.finish([(group[h], same) for h in range(feature.halves) for group in planes])


def code_program(band: Band) -> Program:
    """Its results are the codes of each half."""
    feature, builder = band.feature, _Builder(band.feature)
    most = digits_an_index(feature)
    nodes: list[list[tuple[int, int]]] = []  # each half's index plane and table
    for position, node in enumerate(feature.tree):
        word = np.min_scalar_type(node.words - 1)
        tables = [builder.add_table(book.tables[position].astype(word)) for book in band.codebooks]
        if node.children:
            lows, highs = (nodes[child] for child in node.children)
            pairs = zip(lows, highs, strict=True)
            planes = [builder.join(*low, *high, node.radices[0]) for low, high in pairs]
        elif len(node.digits) <= most:
            planes = builder.spell(node.digits)
        else:  # the index takes two planes
            parts = builder.spell(node.digits[:most]), tables, builder.spell(node.digits[most:])
            planes = [
                builder.join(*half, -1, feature.radix**most) for half in zip(*parts, strict=True)
            ]
            tables = [builder.add_table(np.arange(node.words, dtype=word))] * feature.halves
        nodes.append(list(zip(planes, tables, strict=True)))
    return builder.finish(nodes[-1])


class _Builder:
    def __init__(self, feature: Feature) -> None:
        self._feature, self._margins = feature, feature.shape.margins
        taps = [tap for digit in feature.shape.digits for tap in digit.sample + digit.reference]
        self._unit = math.gcd(*(tap.weight for tap in taps))
        # Sums that differ only in where they lie share a plane.
        self._sum_planes: dict[tuple[Tap, ...], int] = {(Tap(0, 0, 1),): 0}
        self._index_planes = 0
        self._sums: list[list[tuple[int, ...]]] = []
        self._compares: list[list[tuple[int, ...]]] = []
        self._joins: list[tuple[int, ...]] = []
        self._tables: list[np.ndarray] = []

    def spell(self, group: tuple[int, ...]) -> list[int]:
        """For each half, a plane with the number that these digits spell."""
        feature = self._feature
        planes = [self._index_plane() for _ in feature.rule.halves]
        places = [
            (*self._place(digit.sample), *self._place(digit.reference))
            for digit in map(feature.shape.digits.__getitem__, group)
        ]
        for up, down in zip(self._tests(+1, planes), self._tests(-1, planes), strict=True):
            rows = [
                (*place, *up[:2], up[2] * feature.radix**k, *down[:2], down[2] * feature.radix**k)
                for k, place in enumerate(places)
            ]
            idle = (*places[0], *up[:2], 0, *down[:2], 0)
            self._compares += _passes(rows, idle)
        return planes

    def join(self, low: int, low_table: int, high: int, high_table: int, radix: int) -> int:
        self._joins.append((self._index_plane(), low, low_table, high, high_table, radix))
        return self._joins[-1][0]

    def add_table(self, table: np.ndarray) -> int:
        self._tables.append(table)
        return sum(map(len, self._tables[:-1]))

    def finish(self, roots: list[tuple[int, int]]) -> Program:
        return Program(
            np.array([*self._feature.shape.window, len(self._sum_planes), self._index_planes]),
            np.array(self._sums, np.int64).reshape(-1, AT_ONCE, 5),
            np.array(self._compares),
            np.array(self._joins, np.int64).reshape(-1, 6),
            np.array(roots),
            np.concatenate(self._tables),
        )

    def _index_plane(self) -> int:
        self._index_planes += 1
        return self._index_planes - 1

    def _place(self, taps: tuple[Tap, ...]) -> tuple[int, int, int]:
        """The plane of a sum, and where in the window it lies."""
        x, y = min(tap.x for tap in taps), min(tap.y for tap in taps)
        shape = tuple(sorted(Tap(t.x - x, t.y - y, t.weight // self._unit) for t in taps))
        return self._sum_plane(shape), y + self._margins.top, x + self._margins.left

    def _sum_plane(self, taps: tuple[Tap, ...]) -> int:
        if taps not in self._sum_planes:
            terms = [(0, tap.y, tap.x, tap.weight) for tap in taps[:AT_ONCE]]
            if len(taps) > AT_ONCE:
                terms[-1] = self._sum_plane(taps[AT_ONCE - 1 :]), 0, 0, 1
            plane = self._sum_planes[taps] = len(self._sum_planes)
            self._sums += _passes([(*term, plane) for term in terms], (0, 0, 0, 0, plane))
        return self._sum_planes[taps]

    def _tests(self, sign: int, planes: list[int]) -> list[tuple[int, int, int]]:
        """(plane, limit, step) of the tests in one direction, whose steps add up to the digit."""
        tests = []
        for plane, half in zip(planes, self._feature.rule.halves, strict=True):
            reached = 0
            for test in (test for test in half if test.sign == sign):
                tests.append((plane, self._feature.limit(test) // self._unit, test.digit - reached))
                reached = test.digit
        return tests or [(planes[0], 0, 0)]


def _passes(rows: Sequence[tuple[int, ...]], idle: tuple[int, ...]) -> list[list[tuple[int, ...]]]:
    padded = [*rows, *[idle] * (-len(rows) % AT_ONCE)]
    return [padded[start : start + AT_ONCE] for start in range(0, len(padded), AT_ONCE)]
