"""Soft coding: each pattern votes for its few nearest words."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from lqpkit.cells import normalize_cells
from lqpkit.codebook import Band, Codebook
from lqpkit.detect.cell_feature import CellFeature, Kind, Learned, Lesson, Picture, concatenate
from lqpkit.detect.patterns import band_cells, coded, learn_codebooks
from lqpkit.errors import InputError
from lqpkit.learning.tables import node_inputs, vectors

MAX_ENTRIES = 1 << 16


def ranked_bands(band: Band, count: int) -> list[Band]:
    """Copies whose last tables give the nearest word, the second nearest, and so on."""
    feature, root = band.feature, band.feature.tree[-1]
    if root.entries > MAX_ENTRIES or count > feature.words:
        raise InputError(f"soft coding needs a cascade or a small table, of at least {count} words")

    def ranked(codebook: Codebook) -> list[Codebook]:
        points = vectors(node_inputs(feature, root, codebook.centres), np.arange(root.entries))
        order = cdist(points, codebook.centres[-1], "sqeuclidean").argsort(axis=1, kind="stable")
        tables = order.T[:count].astype(codebook.tables[-1].dtype, order="C")
        return [replace(codebook, tables=(*codebook.tables[:-1], table)) for table in tables]

    return [replace(band, codebooks=own) for own in zip(*map(ranked, band.codebooks), strict=True)]


def _learn(lesson: Lesson) -> Learned:
    bands = learn_codebooks(lesson).bands
    ranks = tuple(ranked for band in bands for ranked in ranked_bands(band, lesson.nearest))
    return Learned(ranks, {"nearest": np.array(lesson.nearest)})


def _build(learned: Learned) -> CellFeature:
    count = int(learned.arrays["nearest"])
    groups = [learned.bands[at : at + count] for at in range(0, len(learned.bands), count)]

    def pooled(ranks: tuple[Band, ...], picture: Picture, size: int) -> np.ndarray:
        votes = band_cells(ranks[0], picture, size, normalize="none")
        for band in ranks[1:]:
            votes += band_cells(band, picture, size, normalize="none")
        return normalize_cells(votes, "l1sqrt")

    def cells(picture: Picture, size: int) -> np.ndarray:
        return concatenate([pooled(ranks, picture, size) for ranks in groups])

    return replace(coded(Learned(learned.bands[::count])), cells=cells)


KINDS = {"lqp-soft": Kind(_build, _learn)}
