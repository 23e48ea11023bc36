"""Small models with random heads."""

import numpy as np

from lqpkit.detect.cell_feature import Learned
from lqpkit.detect.detector import Detector
from lqpkit.detect.features import Features
from lqpkit.detect.star import Component
from lqpkit.detect.storage import to_model
from lqpkit.feature import Feature
from lqpkit.model import Head, Model
from random_models import random_model

SMALL = Feature("disk3", words=7)


def random_classifier(feature=SMALL, classes=3, cell=8, window=3, seed=0):
    """With no `cell`, it classifies whole images."""
    model, rng = random_model(feature, seed=seed), np.random.default_rng(seed)
    weights = rng.normal(size=(classes, model.bins)).astype(np.float32)
    arrays = {"weights": weights, "biases": -weights.sum(1) / np.float32(model.bins**0.5)}
    settings = {"classes": [f"class {n}" for n in range(classes)]}
    if cell:
        head = Head("cell-classifier", settings | {"cell": cell, "window": window}, arrays)
    else:
        details = {"neighbors": 3, "distance": "chi2", "normalize": "l1sqrt", "penalty": 1.0}
        head = Head("classifier", settings | details | {"kind": "linear"}, arrays)
    return Model(model.bands, head)


def random_detector(feature=SMALL, window=(3, 3), padding=1, seed=0):
    """About half of its windows fire."""
    model, rng = random_model(feature, seed=seed), np.random.default_rng(seed)
    root = rng.normal(size=(*window, model.bins + 1)).astype(np.float32)
    bias = np.full(2, -root[..., :-1].sum() / model.bins**0.5, np.float32)
    component = Component(root, np.array([0.0, 0.0, window[1], window[0]]), bias)
    features = Features({"lqp": Learned(model.bands)})
    return to_model(Detector("thing", features, (component,), padding=padding, levels=2))
