"""Cells of pattern codes: LQP, LBP and LTP."""

from dataclasses import replace

import numpy as np

import lqpkit
from lqpkit import presets
from lqpkit.cell_grid import CellGrid
from lqpkit.cells import code_cells
from lqpkit.codebook import Band
from lqpkit.depth import rescale
from lqpkit.detect.cell_feature import CellFeature, Kind, Learned, Lesson, Picture, concatenate
from lqpkit.feature import Feature
from lqpkit.images import halve
from lqpkit.kernels import coder
from lqpkit.strips import threads


def band_cells(
    band: Band, picture: Picture, size: int, votes: str = "bilinear", normalize: str = "l1sqrt"
) -> np.ndarray:
    """At octave 0 these are `Model.cells`. A later octave's codes vote on the same grid."""
    feature, grid = band.feature, CellGrid(size, votes, normalize)
    planes = rescale(picture[feature.color], 8, feature.pixel_bits)
    shape, margins = grid.shape(*planes.shape[1:]), feature.shape.margins
    for _ in range(band.octave):
        planes = halve(planes)
    codes = coder(band).codes(planes)
    if band.octave:
        codes = codes.repeat(1 << band.octave, axis=2).repeat(1 << band.octave, axis=3)
    origin = margins.top << band.octave, margins.left << band.octave
    return code_cells(codes, feature.words, origin, shape, grid)


def coded(learned: Learned, votes: str = "bilinear") -> CellFeature:
    bands = learned.bands
    return CellFeature(
        sum(band.feature.bins for band in bands),
        tuple({band.feature.color for band in bands}),
        lambda picture, size: concatenate([band_cells(b, picture, size, votes) for b in bands]),
        radius=max(max(band.feature.shape.margins) for band in bands),
        octave=max(band.octave for band in bands),
    )


def learn_codebooks(lesson: Lesson) -> Learned:
    if lesson.given:
        return Learned(lesson.given)
    sources = {
        "positives": [lesson.positives],
        "negatives": [lesson.negatives],
        "pooled": [lesson.positives + lesson.negatives],
        "both": [lesson.positives, lesson.negatives],
    }[lesson.codebook]
    models = [
        lqpkit.learn(windows, lesson.lqp, seed=lesson.seed, n_jobs=threads()) for windows in sources
    ]
    return Learned(tuple(band for model in models for band in model.bands))


def _ring_mirror(band: Band) -> np.ndarray:
    """For a table of eight digits round a ring, from the east."""
    patterns = np.arange(256)
    mirrored = sum((patterns >> digit & 1) << (4 - digit) % 8 for digit in range(8))
    table, words = band.codebooks[0].tables[0], band.feature.words
    mirror = np.empty(words, np.int64)
    mirror[table] = table[mirrored]
    return np.concatenate([mirror + half * words for half in range(band.feature.halves)])


def _uniform(ring: Feature) -> Kind:
    def learn(lesson: Lesson) -> Learned:
        return Learned(lqpkit.learn([], replace(ring, color=lesson.lqp[0].color)).bands)

    def build(learned: Learned) -> CellFeature:
        return replace(coded(learned), mirror=_ring_mirror(learned.bands[0]))

    return Kind(build, learn)


def _square_lbp(votes: str) -> Kind:
    def learn(lesson: Lesson) -> Learned:
        return Learned(lqpkit.learn([], Feature("square3", "binary", coder="uniform")).bands)

    def build(learned: Learned) -> CellFeature:
        # A strict test on an image is the opposite of the model's >= on its negative, and
        # opposite patterns are equally uniform, so this only renumbers the bins.
        band = learned.bands[0]

        def cells(picture: Picture, size: int) -> np.ndarray:
            return band_cells(band, {"grey": ~picture["grey"]}, size, votes)

        return CellFeature(band.feature.bins, ("grey",), cells, _ring_mirror(band))

    return Kind(build, learn)


KINDS = {
    "lqp": Kind(coded, learn_codebooks),
    "lbp": _uniform(presets.lbp[0]),
    "ltp": _uniform(presets.ltp[0]),
    "lbp-square": _square_lbp("bilinear"),
    "lbp-square-hard": _square_lbp("hard"),
}
