"""A codebook for each cell of the detection window.

The *places* of the window share a cascade's sub-words, and each has its own last table. A place in
the right half codes the mirrored pattern with the table of its twin, so mirroring is exact.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numba import njit

from lqpkit.cell_grid import CellGrid
from lqpkit.cells import code_cells, normalize_cells
from lqpkit.codebook import Band
from lqpkit.depth import rescale
from lqpkit.detect.cell_feature import CellFeature, Kind, Learned, Lesson, Picture, read_picture
from lqpkit.detect.filters import FilterBank, Region
from lqpkit.detect.patterns import coded, learn_codebooks
from lqpkit.errors import InputError
from lqpkit.feature import MAX_WORDS
from lqpkit.kernels import coder
from lqpkit.learning.tables import node_inputs
from lqpkit.progress import track

WINDOWS_AT_ONCE = 16  # their cells stay in the cache

View = tuple[np.ndarray, tuple[int, int]]  # codes, and the pixel at which they start


@dataclass(frozen=True, eq=False)
class PlacedCells:
    """A level's votes for the last table's entries, which become bins once a place is known.

    A cell's plain votes are `starts[0, row, column]` to `ends[...]`, and its mirrored ones `[1]`.
    """

    starts: np.ndarray
    ends: np.ndarray
    entries: np.ndarray
    votes: np.ndarray
    tables: np.ndarray  # (rows, columns of the left half, entries of every half): a bin
    columns: int  # of the window
    bins: int
    top: int
    left: int

    def at(self, cells: np.ndarray, places: np.ndarray) -> np.ndarray:
        """(..., bins + 1), as `CellMap.window` gives them, for (..., 2) cells and their places."""
        listed = np.hstack([a.reshape(-1, 2) for a in np.broadcast_arrays(cells, places)])
        listed -= (self.top, self.left, 0, 0)
        counts = np.zeros((len(listed), self.bins + 1), np.int32)
        lists = self.starts, self.ends, self.entries, self.votes
        _recode(*lists, self.tables, self.columns, listed, counts)
        return normalize_cells(counts, "l1sqrt").reshape(*cells.shape[:-1], self.bins + 1)

    def window(self, region: Region) -> np.ndarray:
        places = _grid(region)
        return self.at(places + region[:2], places % (len(self.tables), self.columns))

    def responses(self, bank: FilterBank, region: Region) -> np.ndarray:
        corners = (_grid(region) + region[:2]).reshape(-1, 1, 1, 2)
        places = _grid(Region(0, 0, len(self.tables), self.columns))
        scores = np.empty((len(corners), bank.count), np.float32)
        for first in range(0, len(corners), WINDOWS_AT_ONCE):
            some = slice(first, first + WINDOWS_AT_ONCE)
            cells = self.at(corners[some] + places, places)
            scores[some] = np.einsum("wyxb,fyxb->wf", cells, bank.filters)  # no BLAS threads
        return scores.reshape(region.rows, region.columns, -1)


def _grid(region: Region) -> np.ndarray:
    return np.indices((region.rows, region.columns)).transpose(1, 2, 0)


def _entry_band(band: Band) -> Band:
    """The band whose codes are the indices into this one's last table."""
    feature, (*early, last) = band.feature, band.feature.tree
    if band.octave or last.entries > MAX_WORDS:
        raise InputError(f"lqp-cells needs one octave, and a last table of {MAX_WORDS} at most")
    tree = (*early, replace(last, words=last.entries))
    feature = replace(feature, words=last.entries).pinned(feature.shape, tree, feature.thresholds)
    table, centres = np.arange(last.entries), np.zeros((last.entries, len(last.digits)), np.int16)
    codebooks = [
        replace(own, tables=(*own.tables[:-1], table), centres=(*own.centres[:-1], centres))
        for own in band.codebooks
    ]
    return Band(feature, 0, tuple(codebooks))


def _views(band: Band, picture: Picture) -> list[View]:
    """The codes of each pixel's pattern, and of its mirrored pattern."""
    feature, margins = band.feature, band.feature.shape.margins
    planes = rescale(picture[feature.color], 8, feature.pixel_bits)
    mirrored = coder(band).codes(planes[..., ::-1])[..., ::-1].copy()
    return [
        (coder(band).codes(planes), (margins.top, margins.left)),
        (mirrored, (margins.top, margins.right)),
    ]


def _learn(lesson: Lesson) -> Learned:
    from lqpkit.learning.quantize import quantize_node  # scikit-learn is slow to import

    if not lesson.window:
        raise InputError("lqp-cells needs a single root, with no parts and no other components")
    band, *others = learn_codebooks(lesson).bands
    if others:
        raise InputError("lqp-cells needs one codebook, of one feature at one octave")
    feature, last, (rows, columns) = band.feature, band.feature.tree[-1], lesson.window
    counts = _count_places(_entry_band(band), lesson)
    tables = np.zeros((rows, (columns + 1) // 2, feature.halves, last.entries), np.uint16)
    rng = np.random.default_rng(lesson.seed)
    wanted = list(product(*map(range, tables.shape[:3])))
    for row, column, half in track(wanted, "Learning each cell's words", len(wanted)):
        inputs = node_inputs(feature, last, band.codebooks[half].centres)
        table, _ = quantize_node(inputs, counts[row, column, half], feature.words, rng)
        tables[row, column, half] = table + np.uint16(half * feature.words)
    arrays = {"tables": tables.reshape(*tables.shape[:2], -1), "columns": np.array(columns)}
    return Learned((band,), arrays)


def _count_places(band: Band, lesson: Lesson) -> np.ndarray:
    """(rows, columns, halves, entries), from the positives that the image's edge does not cut."""
    assert lesson.window
    feature, grid = band.feature, CellGrid(lesson.cell)
    counts = np.zeros((*lesson.window, feature.bins))
    for window in lesson.positives:
        if window.shape[:2] == tuple(side * lesson.cell for side in lesson.window):
            plain, mirrored = (
                code_cells(codes, feature.words, origin, lesson.window, grid)
                for codes, origin in _views(band, read_picture(window, [feature.color]))
            )
            counts += plain + mirrored[:, ::-1]
    return counts.reshape(*lesson.window, feature.halves, -1) * grid.size**2 / grid.full_vote


def _build(learned: Learned) -> CellFeature:
    [band], tables = learned.bands, learned.arrays["tables"]
    columns, bins, entry_band = int(learned.arrays["columns"]), band.feature.bins, _entry_band(band)
    shape = (columns + 1) // 2, entry_band.feature.bins
    if tables.shape[1:] != shape or tables.dtype != np.uint16 or tables.max() >= bins:
        raise InputError("the tables of its cells are damaged")

    def cell_map(picture: Picture, size: int, top: int, left: int) -> PlacedCells:
        height, width = picture[band.feature.color].shape[1:]
        starts, ends = np.zeros((2, 2, height // size, width // size), np.int64)
        most = starts.size * 4 * size**2 * band.feature.channels * band.feature.halves
        entries, votes = np.empty(most, np.uint16), np.empty(most, np.int32)  # mostly untouched
        count, words = 0, entry_band.feature.words
        for view, (codes, origin) in enumerate(_views(entry_band, picture)):
            lists = starts[view], ends[view], entries, votes
            count = _list_votes(codes, words, *origin, size, count, *lists)
        return PlacedCells(starts, ends, entries, votes, tables, columns, bins, top, left)

    def tiled(picture: Picture, size: int) -> np.ndarray:
        cells = cell_map(picture, size, 0, 0)
        return cells.window(Region(0, 0, *cells.starts.shape[1:]))[..., :bins]

    window = len(tables), columns
    return replace(
        coded(learned), cells=tiled, mirror=np.arange(bins), window=window, cell_map=cell_map
    )


@njit(cache=True, nogil=True)
def _list_votes(
    codes: np.ndarray,
    words: int,
    top: int,
    left: int,
    size: int,
    count: int,
    starts: np.ndarray,
    ends: np.ndarray,
    entries: np.ndarray,
    votes: np.ndarray,
) -> int:
    """The non-zero bins of `code_cells`, whose dense cells would be 40 times the usual size."""
    channels, halves, height, width = codes.shape
    tally = np.zeros(halves * words, np.int32)
    for row, column in np.ndindex(starts.shape):
        starts[row, column] = first = count
        y0, x0 = row * size - size // 2 - top, column * size - size // 2 - left
        for channel, half in np.ndindex(channels, halves):
            for y in range(max(y0, 0), min(y0 + 2 * size, height)):
                line, share = codes[channel, half, y], 2 * size - abs(2 * (y - y0 - size) + 1)
                for x in range(max(x0, 0), min(x0 + 2 * size, width)):
                    entry = np.uint64(half * words + line[np.uint64(x)])
                    entries[np.uint64(count)] = entry
                    count += tally[entry] == 0
                    tally[entry] += share * (2 * size - abs(2 * (x - x0 - size) + 1))
        for at in range(first, count):
            votes[at], tally[entries[at]] = tally[entries[at]], 0
        ends[row, column] = count
    return count


@njit(cache=True, nogil=True)
def _recode(
    starts: np.ndarray,
    ends: np.ndarray,
    entries: np.ndarray,
    votes: np.ndarray,
    tables: np.ndarray,
    columns: int,
    listed: np.ndarray,
    counts: np.ndarray,
) -> None:
    """The middle column of an odd window is its own twin, so it counts both views."""
    for index in range(len(listed)):
        y, x, row, column = listed[index]
        cell = counts[index]
        if not (0 <= y < starts.shape[1] and 0 <= x < starts.shape[2]):
            cell[-1] = 1
            continue
        for view, twin in enumerate((column, columns - 1 - column)):
            if twin < tables.shape[1]:
                table = tables[row, twin]
                for at in range(starts[view, y, x], ends[view, y, x]):
                    cell[table[entries[np.uint64(at)]]] += votes[np.uint64(at)]


KINDS = {"lqp-cells": Kind(_build, _learn)}
