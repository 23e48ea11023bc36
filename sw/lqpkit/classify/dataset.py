"""A folder of classes, and the two ways of splitting it into training and test images."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lqpkit.classify.settings import PROTOCOLS
from lqpkit.errors import InputError, require_choice, require_range
from lqpkit.files import PathLike
from lqpkit.images import find_images
from lqpkit.progress import note


@dataclass(frozen=True, eq=False)
class Dataset:
    classes: tuple[str, ...]
    paths: list[Path]
    labels: np.ndarray  # for each image, a position in `classes`
    samples: np.ndarray  # for each image, the folder under its class that holds it, or ""


def read_classes(folder: PathLike | Dataset) -> Dataset:
    """List FOLDER/CLASS/**/image."""
    if isinstance(folder, Dataset):
        return folder
    root = Path(folder)
    places = {path: path.relative_to(root).parts for path in find_images(root)}
    inside = {path: parts for path, parts in places.items() if len(parts) > 1}
    classes, labels = np.unique([parts[0] for parts in inside.values()], return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"{root} must hold a folder of images for each of two or more classes, "
            f"but it has {len(classes)}"
        )
    for path in sorted(places.keys() - inside.keys()):
        note(f"Leaving out {path}: it is in no class's folder")
    for entry in sorted(root.glob("[!.]*")):
        if entry.is_dir() and entry.name not in classes:
            note(f"Leaving out {entry}: it holds no images")
    samples = np.array([parts[1] if len(parts) > 2 else "" for parts in inside.values()])
    return Dataset(tuple(classes.tolist()), list(inside), labels, samples)


def held_out(dataset: Dataset, protocol: str, repeats: int = 10, seed: int = 0) -> np.ndarray:
    """(folds, images), true where an image is on the test side."""
    require_choice("protocol", protocol, PROTOCOLS)
    require_range("repeats", repeats, 1, 1000)
    return _samples(dataset) if protocol == "samples" else _halves(dataset, repeats, seed)


def _halves(dataset: Dataset, repeats: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    members = [np.flatnonzero(dataset.labels == label) for label in range(len(dataset.classes))]
    for name, images in zip(dataset.classes, members, strict=True):
        if len(images) < 2:
            raise InputError(f"class {name} has one image; it needs one to train and one to test")
    tested = np.zeros((repeats, len(dataset.paths)), bool)
    for fold in tested:
        for images in members:
            fold[rng.permutation(images)[: len(images) // 2]] = True
    return tested


def _samples(dataset: Dataset) -> np.ndarray:
    """Fold n tests the n-th sample of every class, in the order of their names."""
    for loose in np.flatnonzero(dataset.samples == ""):
        raise InputError(
            f"the samples protocol needs CLASS/SAMPLE/image, but {dataset.paths[loose]} is in no "
            "sample's folder; use the halves protocol"
        )
    ranks = np.empty(len(dataset.paths), int)
    for label, name in enumerate(dataset.classes):
        members = dataset.labels == label
        names, ranks[members] = np.unique(dataset.samples[members], return_inverse=True)
        if len(names) < 2:
            raise InputError(f"class {name} has one sample; it needs one to train and one to test")
    return ranks == np.arange(ranks.max() + 1)[:, None]
