"""The weights of a model's linear classifier, on cells or on whole images."""

from dataclasses import dataclass

import numpy as np

from lqpkit.cell_grid import CELL_SIZES
from lqpkit.errors import InputError
from lqpkit.model import Model
from lqpkit.scoring.heads import CELL_CLASSIFIER, DETECTOR, WINDOWS, decides_on_chip, head_kind


@dataclass(frozen=True, eq=False)
class LinearHead:
    """`weights` is (classes, bins), for L1-sqrt values from 0 to 1. `cell` is None for images."""

    classes: tuple[str, ...]
    weights: np.ndarray
    biases: np.ndarray
    cell: int | None
    window: int


def linear_head(model: Model) -> LinearHead:
    if not model.head or head_kind(model) == DETECTOR or not decides_on_chip(model):
        raise InputError(
            "the hardware scores linear classifiers on L1-sqrt values; train one with --cells 8, "
            "or with --classifier linear"
        )
    settings, arrays = model.head.settings, model.head.arrays
    try:
        classes = tuple(map(str, settings["classes"]))
        weights, biases = (arrays[name].astype(float) for name in ("weights", "biases"))
        sound = (weights.shape, biases.shape) == ((len(classes), model.bins), (len(classes),))
        sound = sound and len(classes) > 1 and bool(np.isfinite(weights.sum() + biases.sum()))
        cell, window = None, 1
        if model.head.kind == CELL_CLASSIFIER:
            cell, window = int(settings["cell"]), int(settings["window"])
            sound = sound and cell in CELL_SIZES and window in WINDOWS and len(model.bands) == 1
    except (KeyError, TypeError, ValueError):
        sound = False
    if not sound:
        raise InputError("the model's classifier is damaged, or does not fit its features")
    return LinearHead(classes, weights, biases, cell, window)
