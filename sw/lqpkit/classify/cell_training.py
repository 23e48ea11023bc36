"""A linear classifier for each cell of an image, trained on a folder of class images."""

from pathlib import Path

import numpy as np

from lqpkit.cell_grid import CELL_SIZES
from lqpkit.classify.dataset import Dataset, read_classes
from lqpkit.classify.linear import fit_linear
from lqpkit.classify.settings import CODEBOOK_IMAGES, Classifier
from lqpkit.classify.training import codebooks
from lqpkit.errors import InputError, require_choice
from lqpkit.feature import Feature
from lqpkit.files import PathLike
from lqpkit.images import ImageLike
from lqpkit.learning.training_set import Images, training_set
from lqpkit.model import Head, Model
from lqpkit.parallel import map_batches
from lqpkit.presets import Features, as_features
from lqpkit.scoring.heads import CELL_CLASSIFIER, WINDOW, WINDOWS
from lqpkit.scoring.quantization import class_scorer
from lqpkit.scoring.scorer import VALUE_ONE, cell_values, scored_source

EXAMPLE_VALUES = 1 << 23  # about as many as are kept, in windows chosen at random


def train_cells(
    folder: PathLike | Dataset,
    features: Features | Model = Feature(),  # noqa: B008 (it is frozen)
    cells: int = 8,
    window: int = WINDOW,
    *,
    penalty: float = Classifier.penalty,
    seed: int = 0,
    codebook_images: int = CODEBOOK_IMAGES,
    n_jobs: int | None = -1,
) -> Model:
    """A model that names each cell from the `window` x `window` cells round it.

    Every cell of FOLDER/CLASS/**/image is an example of its class. The rest is as for `train`.
    """
    require_choice("cells", cells, CELL_SIZES)
    require_choice("window", window, WINDOWS)
    Classifier("linear", penalty=penalty)
    given = features.features if isinstance(features, Model) else as_features(features)
    if sum(feature.octaves for feature in given) != 1:
        raise InputError("cells are classified from one feature at one octave")
    dataset = read_classes(folder)
    model = Model(codebooks(dataset.paths, features, seed, codebook_images, n_jobs).bands)
    images = np.bincount(dataset.labels)
    # Each class gets an equal share, whether it has one large image or many small ones.
    quotas = -(-EXAMPLE_VALUES // (model.bins * len(images) * images))[dataset.labels]
    numbers = {path: number for number, path in enumerate(dataset.paths)}

    def examples(paths: list[Path]) -> list[np.ndarray]:
        return [
            _examples(model, dataset.paths[n], cells, window, quotas[n], (seed, n))
            for n in (numbers[path] for path in paths)
        ]

    batches = map_batches(examples, dataset.paths, "Coding images", n_jobs)
    found = [rows for batch in batches for rows in batch]
    labels = dataset.labels.repeat([len(rows) for rows in found])
    weights, biases = fit_linear(np.concatenate(found), labels, penalty)
    settings = {"classes": list(dataset.classes), "cell": cells, "window": window}
    arrays = {"weights": weights, "biases": biases}
    return Model(model.bands, Head(CELL_CLASSIFIER, settings | {"penalty": penalty}, arrays))


def predict_cells(model: Model, images: Images, n_jobs: int | None) -> list[str]:
    """The class that most cells of each image have."""
    scorer = class_scorer(model)

    def commonest(image: ImageLike) -> str:
        values = scorer.values(scored_source(model, image, scorer.cell or 1))
        return scorer.classes[np.bincount(scorer.decide(values)[..., 0].ravel()).argmax()]

    with training_set(images, rereads=False) as each:
        batches = map_batches(lambda some: [*map(commonest, some)], each, "Scoring images", n_jobs)
        return [name for batch in batches for name in batch]


def _examples(
    model: Model, image: ImageLike, cell: int, window: int, most: int, seed: tuple[int, int]
) -> np.ndarray:
    """Mean cells of windows. A window's score is a multiple of its mean cell's."""
    values = cell_values(model, scored_source(model, image, cell), cell)
    rows, columns, _ = values.shape
    chosen = np.random.default_rng(seed).permutation(rows * columns)[:most]
    reach = np.arange(window) - window // 2
    ys, xs = (place[:, None] + reach for place in np.divmod(chosen, columns))
    inside = ((ys >= 0) & (ys < rows))[:, :, None] & ((xs >= 0) & (xs < columns))[:, None]
    around = values[ys[:, :, None] % rows, xs[:, None] % columns]
    sums = around.sum((1, 2), np.float32, where=inside[..., None])
    return sums / (VALUE_ONE * inside.sum((1, 2), np.float32)[:, None])
