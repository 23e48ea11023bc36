"""The cores that the simulation tests share. A build takes seconds, so each has many jobs."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from sklearn.datasets import load_sample_image

from lqpkit import CellGrid, Feature, presets
from lqpkit_hw import CoreConfig
from random_models import random_model

small = partial(Feature, words=7, sub_words=5)


@dataclass(frozen=True)
class Case:
    features: tuple[Feature, ...]
    config: CoreConfig

    @cached_property
    def model(self):
        return random_model(*self.features)


def case(*features, lanes=1, max_width=77, max_height=60, **settings):
    settings.setdefault("outputs", ("patterns", "codes", "histogram"))
    return Case(features, CoreConfig(lanes, max_width, max_height, **settings))


def photograph(rows=40, columns=61):
    return np.ascontiguousarray(load_sample_image("china.jpg")[190:, 150:][:rows, :columns])


PLAIN = ("codes", "histogram")
FULL_HD = {"max_width": 1920, "max_height": 1080, "outputs": PLAIN}
TINY = case(small("disk3"), lanes=2, max_width=24, max_height=20, outputs=PLAIN)
CELLS = case(
    small("hv3", "ternary", octaves=2),
    lanes=2,
    max_width=37,
    max_height=40,
    outputs=("cells", *PLAIN),
    cells=CellGrid(4),
)
COLOUR = case(
    small("hv3", "split", color="rgb", pixel_bits=10, octaves=2), lanes=4, name="colour_core"
)
CONFORMANCE = {
    "rings": case(
        small("disk5", "ternary"),
        small("disk7", "split", tau=2.5),
        small("circ5", "split", coder="table"),
        small("square5", "binary"),
        Feature("disk3", "ternary", words=300, sub_words=20, coder="cascade"),
        *presets.ltp,
    ),
    "strips": case(
        small("hv7", "ternary", tau=14),
        small("da7", "binary", coder="table"),
        small("hvda5", "five"),
        small("hvda7", "binary"),
        small("hvda9cs", "split", tau=0),
        small("h5", "five", tau=(1, 200)),
        small("v5", "ternary", inclusive=True),
    ),
    "blocks and offsets at 16 bits": case(
        small("haar4", "five", pixel_bits=16),
        small("-3,0 -1.25,-2 0.5,-0.75 -2,1", "split", pixel_bits=16, octaves=3),
        replace(presets.lbp[0], subpixel=256, pixel_bits=16),
        lanes=2,
    ),
    "rgb": case(small("disk3", "ternary", color="rgb"), small("d5", "binary", color="rgb")),
    "rgb at 10 bits with octaves": COLOUR,
    "cells with octaves": CELLS,
    "external memory": case(
        small("hv3", "ternary", coder="table", octaves=2),
        small("hv5", "split", coder="table"),
        lanes=2,
        memory="external",
        cache_entries=16,
    ),
    "2 lanes": TINY,
    "4 lanes": case(small("hv5", "binary", pixel_bits=12, octaves=4), lanes=4, **FULL_HD),
    "16 lanes": case(small("hv3", "binary", octaves=2), lanes=16, **FULL_HD),
}
