"""The training pictures, and the windows that are cut from them."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from lqpkit.detect.boxes import clip, overlaps
from lqpkit.detect.cell_feature import Picture, mirror_picture, read_picture
from lqpkit.detect.dataset import Sample
from lqpkit.detect.star import Component
from lqpkit.errors import InputError
from lqpkit.images import read_image

CODEBOOK_IMAGES = 400


class TrainingSet:
    """Keeps as many pictures decoded as `budget` bytes allow."""

    def __init__(self, samples: Sequence[Sample], label: str, budget: float) -> None:
        self.samples, self.label, self._budget = samples, label, budget
        self._kept: dict[int, Picture] = {}
        wanted = [boxes[~difficult] for boxes, difficult in (s.boxes(label) for s in samples)]
        self.with_objects = [index for index, boxes in enumerate(wanted) if len(boxes)]
        self.boxes = np.concatenate(wanted)

    def view(
        self, index: int, colors: Sequence[str], mirrored: bool
    ) -> tuple[Picture, np.ndarray, np.ndarray]:
        """The picture, its boxes, and which are difficult."""
        sample = self.samples[index]
        picture = self._kept.get(index)
        if picture is None:
            picture = read_picture(sample.image, colors)
            self._budget -= sum(planes.nbytes for planes in picture.values())
            if self._budget >= 0:
                self._kept[index] = picture
        height, width = picture[colors[0]].shape[1:]
        boxes, difficult = sample.boxes(self.label)
        boxes = clip(boxes, height, width)
        if mirrored:
            picture = mirror_picture(picture)
            boxes = boxes[:, (2, 1, 0, 3)] * (-1, 1, -1, 1) + (width, 0, width, 0)
        return picture, boxes, difficult

    def windows(
        self, root: Component, cell: int, rng: np.random.Generator
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """RGB windows at the root's scale: round objects, and as many that touch none."""
        positives, negatives = [], []
        size = root.window[1] * cell, root.window[0] * cell
        shuffled = rng.permutation(self.with_objects)[:CODEBOOK_IMAGES]
        for sample in (self.samples[index] for index in shuffled):
            image = Image.fromarray(read_image(sample.image, "rgb"))
            boxes, difficult = sample.boxes(self.label)
            for box in boxes[~difficult]:
                area = (box[2:] - box[:2]).prod() / (root.box[2:] - root.box[:2]).prod()
                half = math.sqrt(area) * np.array(root.window[::-1]) / 2
                centre = (box[:2] + box[2:]) / 2
                positives += _cut(image, centre - half, centre + half, size)
                negatives += _cut_clear(image, boxes, size, rng)
        if not positives:
            raise InputError(f"no {self.label} box lies inside its image")
        return positives, negatives


def _cut(
    image: Image.Image, start: np.ndarray, end: np.ndarray, size: tuple[int, int]
) -> list[np.ndarray]:
    """As much of a window as the image holds, if that is at least half of it each way."""
    low, high = np.maximum(start, 0), np.minimum(end, image.size)
    share = (high - low) / (end - start)
    if share.min() < 0.5:
        return []
    width, height = np.rint(share * size).astype(int)
    return [np.asarray(image.resize((width, height), Image.Resampling.BILINEAR, (*low, *high)))]


def _cut_clear(
    image: Image.Image, boxes: np.ndarray, size: tuple[int, int], rng: np.random.Generator
) -> list[np.ndarray]:
    for _ in range(20):
        extent = np.multiply(size, 2 ** rng.uniform(0, 1.5))
        start = rng.random(2) * np.maximum(image.size - extent, 0)
        if not overlaps(np.concatenate([start, start + extent])[None], boxes).any():
            return _cut(image, start, start + extent, size)
    return []
