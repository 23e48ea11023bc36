"""Training: codebooks from a sample of the images, then a classifier on all their histograms."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from lqpkit.classify.dataset import Dataset, read_classes
from lqpkit.classify.histograms import histograms, normalized
from lqpkit.classify.linear import fit_linear
from lqpkit.classify.prediction import HEAD_KIND
from lqpkit.classify.settings import CODEBOOK_IMAGES, Classifier, as_classifier
from lqpkit.errors import require_range
from lqpkit.feature import Feature
from lqpkit.files import PathLike
from lqpkit.learning.learn import learn
from lqpkit.model import Head, Model
from lqpkit.presets import Features, as_features


def train(
    folder: PathLike | Dataset,
    features: Features | Model = Feature(),  # noqa: B008 (it is frozen)
    classifier: Classifier | str = "knn",
    *,
    seed: int = 0,
    codebook_images: int = CODEBOOK_IMAGES,
    n_jobs: int | None = -1,
) -> Model:
    """A model that holds a classifier for FOLDER/CLASS/**/image.

    `features` may be a `Model`, whose codebooks are then used as they are. Otherwise they are
    learned from `codebook_images` of the images, chosen at random; 0 takes all.
    """
    dataset, classifier = read_classes(folder), as_classifier(classifier)
    classifier.require_images(len(dataset.paths))
    model = codebooks(dataset.paths, features, seed, codebook_images, n_jobs)
    counts = histograms(model, dataset.paths, n_jobs)
    return with_classifier(model, counts, dataset.labels, dataset.classes, classifier)


def codebooks(
    images: Sequence[Any], features: Features | Model, seed: int, most: int, n_jobs: int | None
) -> Model:
    if isinstance(features, Model):
        return features
    require_range("codebook-images", most, 0, 2**63)
    require_range("seed", seed, 0, 2**64 - 1)
    features = as_features(features)
    chosen = np.sort(np.random.default_rng(seed).permutation(len(images))[: most or None])
    # Among several bands, one may well see few patterns: a high tau on smooth textures, say.
    several = sum(feature.octaves for feature in features) > 1
    sample = [images[number] for number in chosen]
    return learn(sample, features, seed=seed, n_jobs=n_jobs, spare_words=several)


def with_classifier(
    model: Model,
    counts: np.ndarray,
    labels: np.ndarray,
    classes: Sequence[str],
    classifier: Classifier,
) -> Model:
    if classifier.kind == "knn":
        arrays = {"histograms": counts.astype("<u4"), "labels": labels.astype("<i4")}
    else:
        values = normalized(model, counts, classifier.norm)
        weights, biases = fit_linear(values, labels, classifier.penalty)
        arrays = {"weights": weights, "biases": biases}
    settings = asdict(classifier) | {"normalize": classifier.norm, "classes": list(classes)}
    return Model(model.bands, Head(HEAD_KIND, settings, arrays))
