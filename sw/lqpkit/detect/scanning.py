"""Sliding a star model's components over the levels of a pyramid."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, groupby, takewhile

import numpy as np

from lqpkit.detect.boxes import clip
from lqpkit.detect.filters import Cells, FilterBank, Region
from lqpkit.detect.pyramid import Pyramid
from lqpkit.detect.star import REACH, Component, best_displacements, distance_transform, move_costs


@dataclass(frozen=True, eq=False)
class PartScores:
    """Every part's responses, and the best of them round each anchor from cell (top, left) on."""

    cells: Cells
    responses: np.ndarray
    best: np.ndarray
    costs: np.ndarray
    top: int
    left: int


@dataclass(frozen=True, eq=False)
class ScoreMap:
    """The scores of one component at one level. A window is a flat index into `scores`."""

    component: Component
    index: int  # of the component
    pyramid: Pyramid
    level: int
    region: Region  # where the roots' corners lie
    scores: np.ndarray
    cells: Cells
    parts: PartScores | None

    def corners(self, windows: np.ndarray) -> np.ndarray:
        """(windows, 2): row and column of the root."""
        return np.stack(np.divmod(windows, self.region.columns), axis=1) + self.region[:2]

    def boxes(self, windows: np.ndarray) -> np.ndarray:
        cells = self.corners(windows)[:, (1, 0, 1, 0)] + self.component.box
        return clip(cells * self.pyramid.pitch(self.level), self.pyramid.height, self.pyramid.width)

    def part_corners(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the parts settle, and how far that is from their anchors: (windows, parts, 2)."""
        anchors = 2 * self.corners(windows)[:, None] + self.component.anchors
        if not self.parts:
            return anchors, anchors
        within = np.ascontiguousarray(anchors - (self.parts.top, self.parts.left))
        first = self.index * len(self.component.parts)
        moves = best_displacements(self.parts.responses, self.parts.costs, within, first)
        return anchors + moves, moves

    def part_boxes(self, windows: np.ndarray) -> np.ndarray:
        rows, columns = self.component.parts.shape[1:3]
        cells = self.part_corners(windows)[0][..., (1, 0, 1, 0)] + (0, 0, columns, rows)
        return cells * self.pyramid.pitch(self.level) / 2


class Scanner:
    """Components made ready to scan. A window may reach `padding` cells outside the image."""

    def __init__(
        self, components: Sequence[Component], padding: int, first_octave: int = 0
    ) -> None:
        self.components, self.padding, self.first_octave = components, padding, first_octave
        self._roots = [
            FilterBank(np.stack([component.root for component in group]))
            for _, group in groupby(components, lambda component: component.window)
        ]
        self._parts = None
        if len(components[0].parts):
            self._parts = FilterBank(np.concatenate([c.parts for c in components]))
            self._costs = move_costs(np.concatenate([c.deformation for c in components]))

    def levels(self, pyramid: Pyramid) -> list[int]:
        """Those at which some window fits."""

        def fits(level: int) -> bool:
            return any(self._region(pyramid.shape(level), bank, None) for bank in self._roots)

        return list(takewhile(fits, count(self.first_octave * pyramid.levels)))

    def scan(self, pyramid: Pyramid, levels: Iterable[int]) -> Iterator[ScoreMap]:
        """Whole levels, so ordered that one level's root cells are the next one's part cells."""
        previous = None
        for level in sorted(levels, key=lambda level: (level % pyramid.levels, level)):
            finer, fine = level - pyramid.levels, None
            if self._parts:
                fine = previous[1] if previous and previous[0] == finer else pyramid.cells(finer)
            previous = level, pyramid.cells(level)
            yield from self._score(pyramid, level, None, previous[1], fine)

    def scan_near(self, pyramid: Pyramid, level: int, corners: Region) -> Iterator[ScoreMap]:
        """Only the windows whose corners lie in a region, from only the pixels that they need."""
        rows, columns = np.max([component.window for component in self.components], axis=0) - 1
        covered, fine = corners.grown(0, int(rows), int(columns)), None
        if self._parts:
            doubled = Region(*(2 * number for number in covered))
            fine = pyramid.cells(level - pyramid.levels, doubled.grown(REACH, REACH, REACH))
        return self._score(pyramid, level, corners, pyramid.cells(level, covered), fine)

    def _region(
        self, shape: tuple[int, int], bank: FilterBank, within: Region | None
    ) -> Region | None:
        top = left = -self.padding
        bottom, right = shape[0] - bank.height - top + 1, shape[1] - bank.width - left + 1
        if min(bottom, right, *shape) <= 0:
            return None
        if within:
            top, bottom = max(top, within.top), min(bottom, within.top + within.rows)
            left, right = max(left, within.left), min(right, within.left + within.columns)
        return (
            Region(top, left, bottom - top, right - left) if top < bottom and left < right else None
        )

    def _score(
        self,
        pyramid: Pyramid,
        level: int,
        within: Region | None,
        cells: Cells,
        fine: Cells | None,
    ) -> Iterator[ScoreMap]:
        regions = [self._region(pyramid.shape(level), bank, within) for bank in self._roots]
        used = [region for region in regions if region]
        parts = self._score_parts(fine, used) if fine and used else None
        later_octave = int(level // pyramid.levels > self.first_octave)
        first = 0
        for bank, region in zip(self._roots, regions, strict=True):
            if region:
                roots = cells.responses(bank, region)
                for index in range(first, first + bank.count):
                    component = self.components[index]
                    scores = roots[..., index - first] + component.bias[later_octave]
                    if parts:
                        _add_parts(scores, region, component.anchors, parts, index)
                    yield ScoreMap(
                        component, index, pyramid, level, region, scores.ravel(), cells, parts
                    )
            first += bank.count

    def _score_parts(self, fine: Cells, regions: list[Region]) -> PartScores:
        assert self._parts
        anchors = np.concatenate([component.anchors for component in self.components])
        starts, sizes = np.array(regions)[:, :2], np.array(regions)[:, 2:]
        start = 2 * starts.min(axis=0) + anchors.min(axis=0)
        end = 2 * (starts + sizes).max(axis=0) + anchors.max(axis=0) - 1
        rest = Region(*start.tolist(), *(end - start).tolist())
        responses = fine.responses(self._parts, rest.grown(REACH, REACH, REACH))
        best = distance_transform(responses, self._costs)
        return PartScores(fine, responses, best, self._costs, rest.top, rest.left)


def _add_parts(
    scores: np.ndarray, region: Region, anchors: np.ndarray, parts: PartScores, index: int
) -> None:
    corner = 2 * region.top - parts.top, 2 * region.left - parts.left
    for lane, (y, x) in enumerate(anchors + corner, index * len(anchors)):
        scores += parts.best[y::2, x::2, lane][: region.rows, : region.columns]
