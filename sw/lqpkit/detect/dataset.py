"""Images paired with their annotations."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lqpkit.detect.annotations import Annotation, read_annotations, read_lines
from lqpkit.errors import InputError
from lqpkit.files import PathLike
from lqpkit.images import find_images
from lqpkit.progress import note


@dataclass(frozen=True)
class Sample:
    image: Path
    objects: tuple[Annotation, ...] = ()

    def boxes(self, label: str) -> tuple[np.ndarray, np.ndarray]:
        """The boxes of one class, and which of them are difficult."""
        chosen = [item for item in self.objects if item.label == label]
        boxes = np.array([item.box for item in chosen], float).reshape(-1, 4)
        return boxes, np.array([item.difficult for item in chosen], bool)


def read_dataset(
    images: PathLike,
    annotations: PathLike,
    image_set: PathLike | None = None,
    negatives: Iterable[PathLike] = (),
) -> list[Sample]:
    """Each annotation file with the image of the same name, or only those of an image set.

    The images under `negatives` hold no objects and need no annotations.
    """
    pictures = _by_name(find_images(images))
    files = _by_name(_annotation_files(Path(annotations)))
    samples = []
    for name in _listed_names(Path(image_set), files) if image_set else files:
        file = _only(files[name])
        objects = read_annotations(file)
        if name not in pictures:
            raise InputError(f"{images} has no image named {file.stem}, for {file}")
        samples.append(Sample(_only(pictures[name]), objects))
    if not image_set and (unused := len(pictures) - len(samples)):
        note(f"{unused:,} images have no annotation file and are left out")
    return samples + [Sample(path) for path in find_images(negatives)]


def voc_layout(folder: PathLike) -> dict[str, Path]:
    """The images, annotations and image sets under a folder such as VOC2006 or VOC2007."""
    root = Path(folder)

    def first(*names: str) -> Path:
        for name in names:
            if (root / name).exists():
                return root / name
        raise InputError(f"{root} is not laid out like VOC: it has no {' or '.join(names)}")

    sets = first("ImageSets/Main", "ImageSets").relative_to(root)
    return {
        "images": first("JPEGImages", "PNGImages"),
        "annotations": first("Annotations"),
        "image_set": first(f"{sets}/trainval.txt"),
        "test_set": first(f"{sets}/test.txt"),
    }


def class_names(samples: Iterable[Sample]) -> list[str]:
    found = sorted({o.label for sample in samples for o in sample.objects if not o.difficult})
    if not found:
        raise InputError("the annotations hold no objects that are not difficult")
    return found


def choose_label(samples: Iterable[Sample], label: str | None) -> str:
    """`label` if the samples hold such objects, or without one, their only class."""
    found = class_names(samples)
    if label is None and len(found) == 1:
        return found[0]
    if label is None or label.strip().lower() not in found:
        cause = "several classes" if label is None else f"no {label!r}"
        raise InputError(f"the annotations hold {cause}; choose --class from {', '.join(found)}")
    return label.strip().lower()


def _annotation_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of annotations")
    files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    for suffix in (".xml", ".txt"):  # beside XML files, a text file is a list or a note
        if chosen := [path for path in files if path.suffix.lower() == suffix]:
            return chosen
    raise InputError(f"{folder} holds no .xml or .txt annotations")


def _by_name(paths: Iterable[Path]) -> dict[str, list[Path]]:
    named: dict[str, list[Path]] = {}
    for path in paths:
        named.setdefault(path.stem.lower(), []).append(path)
    return named


def _only(paths: list[Path]) -> Path:
    if len(paths) > 1:
        raise InputError(f"{paths[0]} and {paths[1]} have the same name, so either could be meant")
    return paths[0]


def _listed_names(image_set: Path, known: dict[str, list[Path]]) -> list[str]:
    """A line is a name or a path. VOC's lists for one class add -1, 0 or 1, which says no more."""
    names = []
    for number, line in enumerate(read_lines(image_set), 1):
        entry = line.strip().lower().replace("\\", "/")
        if not entry or entry.startswith("#"):
            continue
        forms = [Path(entry), Path(entry.rsplit(maxsplit=1)[0])]
        found = [name for form in forms for name in (form.name, form.stem) if name in known]
        if not found:
            raise InputError(f"{image_set}, line {number}: {line.strip()!r} has no annotation file")
        names.append(found[0])
    if not names:
        raise InputError(f"{image_set} lists no images")
    return list(dict.fromkeys(names))
