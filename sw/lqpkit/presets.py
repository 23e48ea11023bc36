"""Named sets of features. Each is a tuple, ready for `lqpkit.learn`."""

from lqpkit.errors import require_choice
from lqpkit.feature import Feature

lbp = (Feature("disk3", "binary", coder="uniform"),)
ltp = (Feature("disk3", "split", tau=5, coder="uniform", inclusive=True),)
paper = (Feature("disk5", "split", tau=5, words=150, coder="table", color="rgb"),)
best = tuple(Feature("disk5", "split", tau=tau, words=150, octaves=3) for tau in (2, 5, 14))

PRESETS = {"lbp": lbp, "ltp": ltp, "paper": paper, "best": best}

Features = Feature | str | list[Feature] | tuple[Feature, ...]


def as_features(features: Features) -> tuple[Feature, ...]:
    """The features that a preset's name, one feature or several stand for."""
    if isinstance(features, str):
        require_choice("preset", features, PRESETS)
        return PRESETS[features]
    return (features,) if isinstance(features, Feature) else tuple(features)
