"""Cell features of one picture at every scale, made when they are asked for."""

import numpy as np

from lqpkit.detect.cell_feature import Picture
from lqpkit.detect.features import Features
from lqpkit.detect.filters import Cells, Region
from lqpkit.detect.reducer import STEP_ONE, level_step, reduce, reduced_length

GUARD = 2  # cells this near the edge of a crop differ from those of the whole level


class Pyramid:
    """Level 0 is the picture itself, and level `levels` is half its size.

    The octaves below level 0 are not enlarged. They have cells of half or a quarter the size.
    """

    def __init__(self, picture: Picture, features: Features, cell: int, levels: int) -> None:
        self.features, self.cell, self.levels = features, cell, levels
        self.height, self.width = next(iter(picture.values())).shape[1:]
        self._octaves = [picture]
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
        while len(self._octaves) <= octave:
            last = self._octaves[-1]  # a step of two pixels is exactly the 2 x 2 mean
            self._octaves.append({color: reduce(last[color], 2 * STEP_ONE) for color in last})
        planes = self._octaves[octave]
        return {color: reduce(planes[color], step, rows, columns) for color in planes}

    def cells(self, level: int, region: Region | None = None) -> Cells:
        """The whole level, or enough of it to cover `region`."""
        _, _, cell = self._recipe(level)
        rows = columns = slice(0, None)
        if region:
            top, left, height, width = region.grown(GUARD, GUARD, GUARD)
            rows = slice(max(top, 0) * cell, max(top + height, 0) * cell)
            columns = slice(max(left, 0) * cell, max(left + width, 0) * cell)
        picture = self.picture(level, rows, columns)
        return self.features.cell_map(picture, cell, rows.start // cell, columns.start // cell)

    def _recipe(self, level: int) -> tuple[int, int, int]:
        octave, phase = divmod(level, self.levels)
        return max(octave, 0), level_step(phase, self.levels), self.cell >> max(-octave, 0)
