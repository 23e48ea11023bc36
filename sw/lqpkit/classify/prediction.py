"""Classes of images, by the classifier that a model holds."""

from collections.abc import Mapping
from dataclasses import fields

import numpy as np

from lqpkit.classify.histograms import histograms, normalized
from lqpkit.classify.settings import Classifier
from lqpkit.errors import InputError
from lqpkit.files import PathLike
from lqpkit.learning.training_set import Images, training_set
from lqpkit.model import Model
from lqpkit.model_file import load
from lqpkit.scoring.heads import CELL_CLASSIFIER, CLASSIFIER, head_kind

HEAD_KIND = CLASSIFIER


def predict(model: Model | PathLike, images: Images, *, n_jobs: int | None = -1) -> list[str]:
    """The class of each image. A folder stands for its images, in sorted order.

    A cell classifier gives the class that most cells have.
    """
    model = load(model)
    if head_kind(model) == CELL_CLASSIFIER:
        from lqpkit.classify.cell_training import predict_cells

        return predict_cells(model, images, n_jobs)
    classes = _classes(model)
    with training_set(images, rereads=False) as each:
        counts = histograms(model, each, n_jobs)
    return (
        [classes[label] for label in predict_labels(model, counts, n_jobs)] if len(counts) else []
    )


def predict_labels(model: Model, counts: np.ndarray, n_jobs: int | None = -1) -> np.ndarray:
    """For each histogram, a position in the head's `classes`."""
    assert model.head
    classifier, arrays = _classifier(model.head.settings), model.head.arrays
    values = normalized(model, counts, classifier.norm)
    if classifier.kind == "linear":
        return (values @ arrays["weights"].T + arrays["biases"]).argmax(1)
    from lqpkit.classify.neighbors import HistogramNeighbors  # scikit-learn is slow to import

    known = normalized(model, arrays["histograms"], classifier.norm)
    voters = HistogramNeighbors(classifier.neighbors, classifier.distance, n_jobs)
    return voters.fit(known, arrays["labels"]).predict(values)


def _classifier(settings: Mapping) -> Classifier:
    return Classifier(**{field.name: settings[field.name] for field in fields(Classifier)})


def _classes(model: Model) -> list[str]:
    if not model.head or model.head.kind != HEAD_KIND:
        raise InputError("this model holds no classifier; `lqpkit classify train` makes one")
    settings, arrays = model.head.settings, model.head.arrays
    try:
        classes = list(settings["classes"])
        if _classifier(settings).kind == "linear":
            shapes = arrays["weights"].shape, arrays["biases"].shape
            sound = shapes == ((len(classes), model.bins), (len(classes),))
        else:
            sound = arrays["histograms"].shape == (len(arrays["labels"]), model.bins)
            sound = sound and set(arrays["labels"].tolist()) <= set(range(len(classes)))
    except (KeyError, TypeError):
        sound = False
    if not sound:
        raise InputError("the model's classifier is damaged, or does not fit its features")
    return classes
