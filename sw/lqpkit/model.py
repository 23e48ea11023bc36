"""A model: bands of learned tables, and what they make of an image."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from lqpkit.cell_grid import CellGrid
from lqpkit.cells import cell_type, fill_cells
from lqpkit.codebook import Band, band_name
from lqpkit.errors import InputError, require_choice, require_range
from lqpkit.feature import Feature
from lqpkit.files import PathLike
from lqpkit.images import ImageLike, Source, open_image
from lqpkit.kernels import coder, group_indices
from lqpkit.strips import map_strips, row_strips

Region = Sequence[int]  # x, y, width, height, in pixels of the full-size image
ARRAYS = ("patterns", "codes", "histogram", "cells")


@dataclass(frozen=True, eq=False)
class Head:
    """A classifier or detector on top of the bands. Its `settings` are anything JSON can hold."""

    kind: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Model:
    """An image is a path, a Pillow image or an array. `band` counts from 0, as in `bands`."""

    bands: tuple[Band, ...]  # feature by feature, each from octave 0 upwards
    head: Head | None = None

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(band.feature for band in self.bands if band.octave == 0)

    @property
    def bins(self) -> int:
        return sum(band.feature.bins for band in self.bands)

    @cached_property
    def min_size(self) -> tuple[int, int]:
        """Rows and columns of the smallest image that holds the window at every octave."""
        sizes = [(1, 1), *(band.min_size for band in self.bands)]
        return max(rows for rows, _ in sizes), max(columns for _, columns in sizes)

    def histogram(self, image: ImageLike, region: Region | None = None) -> np.ndarray:
        """The counts of each code, band after band, over the image or (x, y, width, height)."""
        source = self._open(image)
        box = (0, 0, source.width, source.height) if region is None else _corners(region)
        counts = [_histogram(source, band, box) for band in self.bands]
        return counts[0] if len(counts) == 1 else np.concatenate(counts)

    def codes(self, image: ImageLike, band: int = 0) -> np.ndarray:
        """(channels, halves, rows, columns), over the pixels that have a pattern."""
        source, chosen = self._open(image), self._band(band)
        return _pixel_map(source, chosen, coder(chosen).codes)

    def patterns(self, image: ImageLike, band: int = 0) -> np.ndarray:
        """The sum of digit k times radix^k, shaped like the codes."""
        source, chosen = self._open(image), self._band(band)
        feature = chosen.feature
        if not feature.has_pattern_numbers:
            raise InputError(
                f"patterns of {feature.radix}^{feature.digits} values do not fit 64 bits; "
                "ask for the digits"
            )
        group = [tuple(range(feature.digits))]
        return _pixel_map(source, chosen, lambda p: group_indices(p, feature, group)[:, :, 0])

    def digits(self, image: ImageLike, band: int = 0) -> np.ndarray:
        """(channels, halves, rows, columns, digits)."""
        source, chosen = self._open(image), self._band(band)
        groups = [(digit,) for digit in range(chosen.feature.digits)]
        return _pixel_map(
            source, chosen, lambda p: np.moveaxis(group_indices(p, chosen.feature, groups), 2, -1)
        )

    def cells(
        self,
        image: ImageLike,
        size: int = 8,
        votes: str = "bilinear",
        normalize: str = "none",
        band: int = 0,
    ) -> np.ndarray:
        """(rows, columns, bins): int32 votes, uint8 for `l1sqrt8`, float32 for other norms."""
        grid = CellGrid(size, votes, normalize)
        return _cells(self._open(image), self._band(band), grid)

    def extract(
        self,
        image: ImageLike,
        cells: CellGrid | None = None,
        region: Region | None = None,
        outputs: Collection[str] | None = None,
    ) -> dict[str, np.ndarray]:
        """Every array, or those among `outputs`, by name. A region limits the histogram alone."""
        if outputs and "cells" in outputs and not cells:
            raise InputError("cells are among the outputs, so give their size")
        outputs = outputs or ARRAYS
        for name in outputs:
            require_choice("outputs", name, ARRAYS)
        source = self._open(image)
        arrays = {"histogram": self.histogram(source, region)} if "histogram" in outputs else {}
        for number, band in enumerate(self.bands):
            if "patterns" in outputs and band.feature.has_pattern_numbers:
                arrays[band_name("patterns", number)] = self.patterns(source, number)
            if "codes" in outputs:
                arrays[band_name("codes", number)] = self.codes(source, number)
            if "cells" in outputs and cells:
                arrays[band_name("cells", number)] = _cells(source, band, cells)
        return arrays

    def save(self, path: PathLike) -> None:
        """Write one .npz file, which `lqpkit.load` reads."""
        from lqpkit.model_file import save

        save(self, path)

    def _open(self, image: ImageLike) -> Source:
        if not self.bands:
            raise InputError("this model has no LQP feature, so it gives no codes")
        source = open_image(image)
        source.require_size(*self.min_size)
        if len(self.bands) > 1:
            source.prepare(self.features)
        return source

    def _band(self, band: int) -> Band:
        require_range("band", band, 0, len(self.bands) - 1)
        return self.bands[band]


def _corners(region: Region) -> tuple[int, int, int, int]:
    if len(region) != 4 or not all(isinstance(value, Integral) and value >= 0 for value in region):
        raise InputError(f"a region is x, y, width and height, whole and not negative: {region}")
    x, y, width, height = map(int, region)
    return x, y, x + width, y + height


def _pattern_shape(source: Source, band: Band) -> tuple[int, int]:
    high, wide = band.feature.shape.window
    return (source.height >> band.octave) - high + 1, (source.width >> band.octave) - wide + 1


def _planes(source: Source, band: Band, top: int, bottom: int) -> np.ndarray:
    """The pixels that those rows of patterns are made from."""
    feature = band.feature
    bottom += feature.shape.window[0] - 1
    return source.rows(top, bottom, feature.color, feature.pixel_bits, band.octave)


def _histogram(source: Source, band: Band, box: tuple[int, int, int, int]) -> np.ndarray:
    shape, octave = band.feature.shape, band.octave
    rows, columns = _pattern_shape(source, band)
    x0, x1 = (box[0] >> octave) - shape.margins.left, (box[2] >> octave) - shape.margins.left
    y0, y1 = (box[1] >> octave) - shape.margins.top, (box[3] >> octave) - shape.margins.top
    across = slice(max(x0, 0), max(min(x1, columns), 0) + shape.window[1] - 1)
    count = coder(band).histogram
    counts = map_strips(
        lambda top, bottom: count(_planes(source, band, top, bottom)[..., across]),
        row_strips(max(y0, 0), min(y1, rows), source.width << octave),
    )
    return counts[0] if len(counts) == 1 else sum(counts, np.zeros(band.feature.bins, np.int64))


def _pixel_map(
    source: Source, band: Band, compute: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    rows = _pattern_shape(source, band)[0]
    strips = row_strips(0, rows, source.width << band.octave)
    if len(strips) == 1:
        return np.ascontiguousarray(compute(_planes(source, band, 0, rows)))
    sample = compute(_planes(source, band, 0, 1))
    result = np.empty((*sample.shape[:2], rows, *sample.shape[3:]), sample.dtype)

    def fill(top: int, bottom: int) -> None:
        result[:, :, top:bottom] = compute(_planes(source, band, top, bottom))

    map_strips(fill, strips)
    return result


def _cells(source: Source, band: Band, grid: CellGrid) -> np.ndarray:
    feature, size = band.feature, grid.size
    rows, columns = grid.shape(source.height >> band.octave, source.width >> band.octave)
    result = np.empty((rows, columns, feature.bins), cell_type(grid.normalize))
    margins, code_rows = feature.shape.margins, _pattern_shape(source, band)[0]
    reach = size // 2 if grid.votes == "bilinear" else 0

    def fill(first: int, last: int) -> None:
        top = max(first * size - reach - margins.top, 0)
        bottom = min(last * size + reach - margins.top, code_rows)
        if top < bottom:
            codes = coder(band).codes(_planes(source, band, top, bottom))
            origin = top + margins.top - first * size, margins.left
            fill_cells(codes, origin, grid, result[first:last])
        else:
            result[first:last] = 0

    map_strips(fill, row_strips(0, rows, size * source.width << band.octave))
    return result
