"""Named sets of features. Each is a tuple, ready for `lqpkit.learn`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lqpkit.errors import InputError, require_choice
from lqpkit.feature import Feature

lbp = (Feature("disk3", "binary", coder="uniform"),)
ltp = (Feature("disk3", "split", tau=5, coder="uniform", inclusive=True),)
paper = (Feature("disk5", "split", tau=5, words=150, coder="table", color="rgb"),)
best = (
    Feature("disk5", "split", tau=2, words=128, octaves=3),
    Feature("disk7", "split", tau=5, words=256, octaves=3),
    Feature("disk5", "split", tau=14, words=128, octaves=3),
)

PRESETS = {"lbp": lbp, "ltp": ltp, "paper": paper, "best": best}

Features = Feature | str | list[Feature] | tuple[Feature, ...]


def as_features(features: Features) -> tuple[Feature, ...]:
    """The features that a preset's name, one feature or several stand for."""
    if isinstance(features, str):
        require_choice("preset", features, PRESETS)
        return PRESETS[features]
    return (features,) if isinstance(features, Feature) else tuple(features)


def changed(base: Feature, changes: Mapping[str, Any]) -> Feature:
    """`base` with some settings replaced. A new quantizer brings its own default tau."""
    if changes.get("quantizer", base.quantizer) != base.quantizer:
        changes = {"tau": None, **changes}
    feature = replace(base, **changes)
    if changes.get("words", feature.words) != feature.words:
        raise InputError(f"the uniform coder has {feature.words} words, so leave the words out")
    return feature
