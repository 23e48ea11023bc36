"""Cross-validation by the protocols of the LQP paper, with codebooks from the training side."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from lqpkit.classify.dataset import Dataset, held_out, read_classes
from lqpkit.classify.histograms import histograms
from lqpkit.classify.prediction import predict_labels
from lqpkit.classify.settings import CODEBOOK_IMAGES, Classifier, as_classifier
from lqpkit.classify.training import codebooks, with_classifier
from lqpkit.feature import Feature
from lqpkit.files import PathLike
from lqpkit.model import Model
from lqpkit.presets import Features, as_features
from lqpkit.progress import track

_FOLDS_A_READING = 5


@dataclass(frozen=True, eq=False)
class Evaluation:
    features: tuple[Feature, ...]
    classes: tuple[str, ...]
    confusions: np.ndarray  # test images by (fold, true class, predicted class)

    @property
    def folds(self) -> list[float]:
        """Each fold's accuracy, in percent."""
        return [float(100 * fold.trace() / fold.sum()) for fold in self.confusions]

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.folds))

    @property
    def deviation(self) -> float:
        return float(np.std(self.folds))

    @property
    def confusion(self) -> np.ndarray:
        return self.confusions.sum(0)

    @property
    def table_bits(self) -> int:
        return sum(feature.table_bits * feature.octaves for feature in self.features)


def evaluate(
    folder: PathLike | Dataset,
    features: Features | Model = Feature(),  # noqa: B008 (it is frozen)
    classifier: Classifier | str = "knn",
    **options: Any,
) -> Evaluation:
    """Accuracy on FOLDER/CLASS/**/image. The options are those of `compare`."""
    return compare(folder, features, [classifier], **options)[0]


def sweep(
    folder: PathLike | Dataset,
    candidates: Iterable[Features],
    classifier: Classifier | str = "knn",
    **options: Any,
) -> Iterator[Evaluation]:
    """Evaluate each candidate in turn, on the same folds."""
    dataset = read_classes(folder)
    return (evaluate(dataset, features, classifier, **options) for features in candidates)


def compare(
    folder: PathLike | Dataset,
    features: Features | Model,
    classifiers: Sequence[Classifier | str],
    *,
    protocol: str = "halves",
    repeats: int = 10,
    seed: int = 0,
    codebook_images: int = CODEBOOK_IMAGES,
    n_jobs: int | None = -1,
) -> list[Evaluation]:
    """Evaluate several classifiers on the same histograms.

    `halves` tests a random half of each class, `repeats` times. `samples` tests each sample folder
    in turn. The other arguments are as in `train`.
    """
    dataset, heads = read_classes(folder), [as_classifier(each) for each in classifiers]
    tested = held_out(dataset, protocol, repeats, seed)
    for head in heads:
        head.require_images((~tested).sum(1).min())
    labels, classes = dataset.labels, dataset.classes
    confusions = np.zeros((len(heads), len(tested), len(classes), len(classes)), int)
    coded = _coded_folds(dataset, tested, features, seed, codebook_images, n_jobs)
    for fold, (model, counts) in enumerate(coded):
        test = tested[fold]
        for head, confusion in zip(heads, confusions, strict=True):
            trained = with_classifier(model, counts[~test], labels[~test], classes, head)
            predicted = predict_labels(trained, counts[test], n_jobs)
            np.add.at(confusion[fold], (labels[test], predicted), 1)
    return [Evaluation(model.features, classes, confusion) for confusion in confusions]


def _coded_folds(
    dataset: Dataset,
    tested: np.ndarray,
    features: Features | Model,
    seed: int,
    codebook_images: int,
    n_jobs: int | None,
) -> Iterator[tuple[Model, np.ndarray]]:
    """Each fold's codebooks, and the histograms of all the images under them."""

    def learned(test: np.ndarray) -> Model:
        training = list(compress(dataset.paths, ~test))
        return codebooks(training, features, seed, codebook_images, n_jobs)

    if isinstance(features, Model) or all(f.coder == "uniform" for f in as_features(features)):
        model = learned(tested[0])
        yield from [(model, histograms(model, dataset.paths, n_jobs))] * len(tested)
        return
    # Decoding an image costs more than coding it, so several folds share each reading.
    for first in range(0, len(tested), _FOLDS_A_READING):
        some = tested[first : first + _FOLDS_A_READING]
        title = f"Learning codebooks up to fold {first + len(some)} of {len(tested)}"
        models = [learned(test) for test in track(some, title)]
        together = Model(tuple(band for model in models for band in model.bands))
        counts = histograms(together, dataset.paths, n_jobs)
        yield from zip(models, np.hsplit(counts, len(models)), strict=True)
