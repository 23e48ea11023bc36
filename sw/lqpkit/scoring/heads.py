"""The kinds of head that a model can hold. Importing this needs no NumPy."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lqpkit.model import Model

CLASSIFIER, CELL_CLASSIFIER, DETECTOR = "classifier", "cell-classifier", "detector"
WINDOWS, WINDOW = (1, 3, 5, 7, 9), 5  # cells along the side of a cell classifier's window


def head_kind(model: Model) -> str | None:
    return model.head.kind if model.head else None


def decides_on_chip(model: Model) -> bool:
    """Whether a core scores by default. Other classifiers take its histogram, on the host."""
    if model.head and model.head.kind == CLASSIFIER:
        settings = model.head.settings
        return (settings.get("kind"), settings.get("normalize")) == ("linear", "l1sqrt")
    return head_kind(model) in (CELL_CLASSIFIER, DETECTOR)
