"""The contents of a core's writable tables."""

from dataclasses import dataclass

import numpy as np

from lqpkit.codebook import Band
from lqpkit.model import Model
from lqpkit.scoring.quantization import quantize
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.external.cache_plan import CachePlan
from lqpkit_hw.scoring.plan import ScorePlan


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
    ] + (_score_images(model, config) if "scores" in config.outputs else [])


def _score_images(model: Model, config: CoreConfig) -> list[TableImage]:
    plan, scorer = ScorePlan.of(model, config), quantize(model)
    return [
        TableImage("weights", plan.word_weights * plan.weight_bits, plan.weight_words(scorer)),
        TableImage("biases", plan.score_bits, plan.bias_words(scorer)),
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
