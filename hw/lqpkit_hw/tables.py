"""The contents of a core's writable tables."""

from dataclasses import dataclass

import numpy as np

from lqpkit.codebook import Band
from lqpkit.model import Model
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.external.cache_plan import CachePlan


@dataclass(frozen=True, eq=False)
class TableImage:
    name: str
    bits: int
    words: np.ndarray


def table_images(model: Model, config: CoreConfig) -> list[TableImage]:
    """Every table, in the order in which the write port numbers them."""
    return [
        TableImage(f"band{index}_{image.name}", image.bits, image.words)
        for index, band in enumerate(model.bands)
        for image in band_images(band, config)
    ]


def band_images(band: Band, config: CoreConfig) -> list[TableImage]:
    if config.is_external(band.feature):
        plan = CachePlan.of(band.feature, config.cache_entries)
        return [
            TableImage(f"half{half}_hot", plan.hot.tag_bits, plan.hot_tags(codebook.frequent))
            for half, codebook in enumerate(band.codebooks)
        ]
    return [
        TableImage(f"half{half}_node{position}", node.word_bits, codebook.tables[position])
        for half, codebook in enumerate(band.codebooks)
        for position, node in enumerate(band.feature.tree)
    ]
