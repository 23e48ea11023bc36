"""The star models of voc-release5 (Girshick, Felzenszwalb and McAllester), from `.mat` files."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io.matlab import MatReadError, loadmat

from lqpkit.detect.cell_feature import Learned
from lqpkit.detect.detector import Detector
from lqpkit.detect.features import Features
from lqpkit.detect.hog import FHOG_MIRROR
from lqpkit.detect.star import Component
from lqpkit.errors import InputError


def read_release5(path: Path) -> Detector:
    """The filters, deformations and biases. The model's box regression is not used."""
    with path.open("rb") as file:
        try:
            model = loadmat(file, squeeze_me=True, struct_as_record=False)["model"]
        except (MatReadError, KeyError, NotImplementedError, OSError, ValueError, zlib.error):
            raise InputError("it is not a voc-release5 model, or is truncated") from None
    if model.type != "M":
        raise InputError("it is a grammar model, and only star models can be read")
    components = tuple(_component(model, r) for r in np.atleast_1d(model.rules[model.start - 1]))
    return Detector(
        str(getattr(model, "class")).removeprefix("inria"),
        Features({"fhog": Learned()}),
        components,
        cell=int(model.sbin),
        levels=int(model.interval),
        first_octave=-int(model.features.extra_octave),
        padding=max(max(component.window) for component in components) // 2,
    )


def _component(model: Any, rule: Any) -> Component:
    """The rule's first child is the root. Each child is a rule that moves one filter."""
    children = [model.rules[symbol - 1] for symbol in np.atleast_1d(rule.rhs)]
    root, *parts = (_filter(model, child.rhs) for child in children)
    # The three scale weights are of the octave that only parts use, the next, and the rest.
    bias = sum(
        model.features.bias * _block(model, each.offset) + _block(model, each.loc)[1:]
        for each in (rule, *children)
    )
    (rows, columns), (top, left) = rule.detwindow.astype(float), -rule.shiftwindow.astype(float)
    box = np.array([left, top, left + columns, top + rows])
    if not parts:
        return Component(root, box, np.array(bias, np.float32))
    return Component(
        root,
        box,
        np.array(bias, np.float32),
        np.stack(parts),
        np.array([(y, x) for x, y, _ in rule.anchor[1:]], np.int64),
        np.array([_deformation(model, getattr(c, "def")) for c in children[1:]], np.float32),
    )


def _block(model: Any, owner: Any) -> np.ndarray:
    return np.asarray(model.blocks[owner.blocklabel - 1].w, np.float32)


def _filter(model: Any, symbol: int) -> np.ndarray:
    entry = np.atleast_1d(model.filters)[model.symbols[symbol - 1].filter - 1]
    weights = _block(model, entry).reshape(*entry.size, -1, order="F")
    return weights[:, ::-1, [*FHOG_MIRROR, 31]] if entry.flip else weights


def _deformation(model: Any, owner: Any) -> list[float]:
    """The file measures a move from the part back to its anchor, and x comes first."""
    xx, x, yy, y = _block(model, owner)
    return [yy, -y, xx, x if owner.flip else -x]
