"""What integer arithmetic costs: the trained model against its scorer, on the same images."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lqpkit.cells import normalize_cells
from lqpkit.classify.dataset import Dataset, read_classes
from lqpkit.classify.histograms import normalized
from lqpkit.classify.linear_head import linear_head
from lqpkit.errors import InputError
from lqpkit.files import PathLike
from lqpkit.images import ImageLike
from lqpkit.model import Model
from lqpkit.model_file import load
from lqpkit.parallel import map_batches
from lqpkit.scoring.answers import Objects
from lqpkit.scoring.job import answer
from lqpkit.scoring.quantization import class_scorer, window_scorer
from lqpkit.scoring.scorer import window_sums

if TYPE_CHECKING:
    from lqpkit.detect.dataset import Sample
    from lqpkit.detect.detector import Detections


@dataclass(frozen=True)
class Loss:
    """A `measure` in per cent, in floating point and in the hardware's integers."""

    measure: str
    floats: float
    integers: float

    @property
    def points(self) -> float:
        return self.floats - self.integers

    def __str__(self) -> str:
        return (
            f"{self.measure}: {self.floats:.2f}% in floating point and {self.integers:.2f}% in the "
            f"hardware's integers, a change of {self.integers - self.floats:+.2f} points"
        )


def classifier_loss(
    model: Model | PathLike, folder: PathLike | Dataset, n_jobs: int | None = -1
) -> Loss:
    """On FOLDER/CLASS/**/image. For a cell classifier, an image counts by its share of cells."""
    loaded, dataset = load(model), read_classes(folder)
    scorer = class_scorer(loaded)
    if unknown := sorted(set(dataset.classes) - set(scorer.classes)):
        raise InputError(f"the classifier has no class {unknown[0]}")
    labels = np.array([scorer.classes.index(name) for name in dataset.classes])[dataset.labels]
    batches = map_batches(partial(_shares, loaded), dataset.paths, "Scoring images", n_jobs)
    right = np.concatenate(list(batches))[np.arange(len(labels)), :, labels]
    return Loss("Cells right" if scorer.cell else "Accuracy", *(100 * right.mean(0)).tolist())


def _shares(model: Model, images: list[ImageLike]) -> np.ndarray:
    """(images, 2, classes): the share of cells that go to each class, in floats and integers."""
    scorer, head = class_scorer(model), linear_head(model)
    shares = np.zeros((len(images), 2, len(head.classes)))
    for image, both in zip(images, shares, strict=True):
        if head.cell:
            votes = model.cells(image, head.cell)
            exact, values = (normalize_cells(votes, norm) for norm in ("l1sqrt", "l1sqrt8"))
        else:
            counts = model.histogram(image)[None]
            exact = normalized(model, counts, "l1sqrt")[None]
            values = scorer.histogram_values(counts)[None]
        floats = window_sums(exact @ head.weights.T + head.biases, head.window)
        for row, scores in zip(both, (floats, scorer.scores(values)), strict=True):
            labels = scores.argmax(-1).ravel()
            row[:] = np.bincount(labels, minlength=len(row)) / max(1, len(labels))
    return shares


def detector_loss(
    model: Model | PathLike, samples: Sequence[Sample], levels: int | None = None
) -> Loss:
    """The 11-point AP on samples from `lqpkit.detect.read_dataset`."""
    from lqpkit.detect import evaluate, load_detector  # classifiers have no need of it

    loaded = load(model)
    window_scorer(loaded)
    detector = load_detector(loaded).adjusted(levels=levels)

    def on_chip(image: ImageLike, threshold: float) -> Detections:
        found = answer(loaded, image, levels=levels, threshold=threshold)
        assert isinstance(found, Objects)
        return found.found

    return Loss("AP", evaluate(detector, samples).ap, evaluate(detector, samples, find=on_chip).ap)
