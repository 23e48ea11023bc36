"""Cell features of one picture at every scale, made when they are asked for."""

from dataclasses import dataclass
from itertools import product
from math import isqrt

import numpy as np

from lqpkit.detect.cell_feature import Picture
from lqpkit.detect.features import Features
from lqpkit.detect.filters import Cells, FilterBank, Region
from lqpkit.detect.reducer import STEP_ONE, level_step, reduce, reduced_length
from lqpkit.strips import Strip, even_strips

TILE_BYTES = 24 << 20  # of cells; under the size of the blocks that glibc recycles


class Pyramid:
    """Level 0 is the picture itself, and level `levels` is half its size.

    The octaves below level 0 are not enlarged. They have cells of half or a quarter the size.
    """

    def __init__(self, picture: Picture, features: Features, cell: int, levels: int) -> None:
        self.features, self.cell, self.levels = features, cell, levels
        self.height, self.width = next(iter(picture.values())).shape[1:]
        self._octaves = {0: picture}
        # Once glibc has freed a block this large, it recycles smaller ones without returning them
        # to the system. Otherwise, faulting each level's pages in costs more than filling them.
        np.empty(30 << 20, np.uint8)

    def pitch(self, level: int) -> float:
        """The side of a cell, in pixels of the picture."""
        octave, step, cell = self._recipe(level)
        return cell * 2**octave * step / STEP_ONE

    def shape(self, level: int) -> tuple[int, int]:
        octave, step, cell = self._recipe(level)
        rows, columns = (reduced_length(n >> octave, step) for n in (self.height, self.width))
        return rows // cell, columns // cell

    def picture(
        self, level: int, rows: slice = slice(None), columns: slice = slice(None)
    ) -> Picture:
        octave, step, _ = self._recipe(level)
        planes = self._octave(octave)
        return {color: reduce(planes[color], step, rows, columns) for color in planes}

    def cells(self, level: int, region: Region | None = None) -> Cells:
        """The whole level, or enough of it to cover `region`."""
        _, _, cell = self._recipe(level)
        rows = columns = slice(0, None)
        if region:
            rows = self.features.pixels_behind(region.top, region.rows, cell)
            columns = self.features.pixels_behind(region.left, region.columns, cell)
        picture = self.picture(level, rows, columns)
        return self.features.cell_map(picture, cell, rows.start // cell, columns.start // cell)

    def _octave(self, octave: int) -> Picture:
        if octave not in self._octaves:
            last = self._octave(octave - 1)  # a step of two pixels is exactly the 2 x 2 mean
            self._octaves[octave] = {color: reduce(last[color], 2 * STEP_ONE) for color in last}
        return self._octaves[octave]

    def _recipe(self, level: int) -> tuple[int, int, int]:
        octave, phase = divmod(level, self.levels)
        return max(octave, 0), level_step(phase, self.levels), self.cell >> max(-octave, 0)


class TiledPyramid(Pyramid):
    """For scanning. It never holds a large level's cells, which can take 60 bytes a pixel."""

    def cells(self, level: int, region: Region | None = None) -> Cells:
        side, (rows, columns) = isqrt(TILE_BYTES // 4 // self.features.bins), self.shape(level)
        if region or rows * columns <= side * side:
            return super().cells(level, region)
        return _Tiles(self, level, side)


@dataclass(frozen=True)
class _Tiles:
    pyramid: Pyramid
    level: int
    side: int

    def window(self, region: Region) -> np.ndarray:
        return self.pyramid.cells(self.level, region).window(region)

    def responses(self, bank: FilterBank, region: Region) -> np.ndarray:
        scores = np.empty((region.rows, region.columns, bank.count), np.float32)
        for (y0, y1), (x0, x1) in product(self._cuts(region.rows), self._cuts(region.columns)):
            tile = Region(region.top + y0, region.left + x0, y1 - y0, x1 - x0)
            cells = self.pyramid.cells(self.level, tile.grown(0, bank.height - 1, bank.width - 1))
            scores[y0:y1, x0:x1] = cells.responses(bank, tile)
        return scores

    def _cuts(self, length: int) -> list[Strip]:
        return even_strips(0, length, -(-length // self.side))
