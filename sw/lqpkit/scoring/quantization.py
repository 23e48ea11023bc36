"""From a trained head to integer weights that cannot overflow."""

import math
from functools import lru_cache

import numpy as np

from lqpkit.errors import InputError
from lqpkit.model import Model
from lqpkit.scoring.heads import CELL_CLASSIFIER, CLASSIFIER, DETECTOR, head_kind
from lqpkit.scoring.scorer import (
    CLASS_WEIGHT_BITS,
    SCORE_BITS,
    VALUE_ONE,
    WINDOW_WEIGHT_BITS,
    ClassScorer,
    WindowScorer,
    cell_bound,
    integer_threshold,
)

_CODED_FEATURES = ("lqp", "lbp", "ltp")  # those whose cells are the model's


@lru_cache(maxsize=8)  # every part of a core asks
def quantize(model: Model) -> ClassScorer | WindowScorer:
    """The scorer for a model's classifier or detector. `InputError` says why there is none."""
    kind = head_kind(model)
    if kind not in (CLASSIFIER, CELL_CLASSIFIER, DETECTOR):
        raise InputError(
            "scores need a classifier or a detector, and this model holds neither; "
            "`lqpkit classify train` and `lqpkit detect train` make them"
        )
    scorer = _detector(model) if kind == DETECTOR else _classifier(model)
    if scorer.score_bits >= SCORE_BITS:
        raise InputError(
            f"scores of {scorer.score_bits} bits are too wide; use a smaller window or fewer words"
        )
    return scorer


def class_scorer(model: Model) -> ClassScorer:
    scorer = quantize(model)
    if not isinstance(scorer, ClassScorer):
        raise InputError("the model holds a detector, not a classifier")
    return scorer


def window_scorer(model: Model) -> WindowScorer:
    scorer = quantize(model)
    if not isinstance(scorer, WindowScorer):
        raise InputError("the model holds a classifier, not a detector")
    return scorer


def _classifier(model: Model) -> ClassScorer:
    from lqpkit.classify.linear_head import linear_head

    head = linear_head(model)
    # Only differences between classes count, so centring each bin's range wastes no bits.
    weights = head.weights - (head.weights.max(0) + head.weights.min(0)) / 2
    biases = head.biases
    if not head.cell:  # it was trained on exact roots, and the hardware's are rounded down
        biases = biases + weights.sum(1) / (2 * VALUE_ONE)
    biases = biases - (biases.max() + biases.min()) / 2
    gain = _gain(weights, CLASS_WEIGHT_BITS, biases, cell_bound(model, CLASS_WEIGHT_BITS))
    scale, window = gain * VALUE_ONE, (head.window, head.window)
    integers = np.rint(weights * gain).astype(np.int8), np.rint(biases * scale).astype(np.int64)
    return ClassScorer(model, *integers, window, head.cell, scale, head.classes)


def _detector(model: Model) -> WindowScorer:
    from lqpkit.detect.storage import load_detector

    detector = load_detector(model)
    root = detector.components[0]
    obstacles = {
        f"has the features {detector.features.name}": detector.features.name not in _CODED_FEATURES,
        f"has {len(detector.components)} components": len(detector.components) > 1,
        "has parts": len(root.parts) > 0,
        "has several bands": len(model.bands) > 1,
        "scans half-size cells": detector.first_octave < 0,
        "has over 8 bits a pixel": any(feature.pixel_bits != 8 for feature in model.features),
    }
    if found := [reason for reason, present in obstacles.items() if present]:
        raise InputError(
            f"the hardware scores one root on one LQP feature, like `person-root`, but this "
            f"detector {' and '.join(found)}"
        )
    weights, biases = root.root.astype(float), root.bias[1:].astype(float)
    bound = math.prod(root.window) * cell_bound(model, WINDOW_WEIGHT_BITS)
    gain = _gain(weights, WINDOW_WEIGHT_BITS, biases, bound)
    scale = gain * VALUE_ONE
    integers = np.rint(weights * gain).astype(np.int8), np.rint(biases * scale).astype(np.int64)
    threshold = integer_threshold(detector.threshold, scale)
    return WindowScorer(
        model, *integers, root.window, detector.cell, scale, detector.padding, threshold
    )


def _gain(weights: np.ndarray, bits: int, biases: np.ndarray, bias_bound: int) -> float:
    """The largest factor that keeps weights within their bits, and biases within their bound."""
    top = (1 << bits - 1) - 1
    return 1 / float(max(abs(weights).max() / top, abs(biases).max() * VALUE_ONE / bias_bound) or 1)
