"""A trained detector, and what it finds in an image."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from lqpkit.detect.boxes import areas, suppress, vote
from lqpkit.detect.cell_feature import read_picture
from lqpkit.detect.features import Features
from lqpkit.detect.pyramid import TiledPyramid
from lqpkit.detect.scanning import Scanner, ScoreMap
from lqpkit.detect.star import Component
from lqpkit.detect.workers import in_order
from lqpkit.errors import InputError, require_range
from lqpkit.files import PathLike
from lqpkit.images import ImageLike

MAX_LEVELS = 32


@dataclass(frozen=True, eq=False)
class Detections:
    """Boxes are (left, top, right, bottom) in pixels. `parts` is (detections, parts, 4)."""

    boxes: np.ndarray
    scores: np.ndarray
    components: np.ndarray
    parts: np.ndarray

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Detections":
        return Detections(*(values[chosen] for values in vars(self).values()))

    @classmethod
    def joined(cls, groups: Sequence["Detections"]) -> "Detections":
        return cls(*map(np.concatenate, zip(*(vars(g).values() for g in groups), strict=True)))

    def records(self) -> list[dict[str, Any]]:
        """Plain values for JSON."""
        return [
            {
                "box": self.boxes[index].round(1).tolist(),
                "score": round(float(self.scores[index]), 4),
                "component": int(self.components[index]),
                "parts": self.parts[index].round(1).tolist(),
            }
            for index in range(len(self))
        ]


@dataclass(frozen=True, eq=False)
class Detector:
    """A mixture of star models. A single root is one component with no parts.

    cell:         the side of a root's cell, in pixels.
    levels:       pyramid levels in each octave.
    first_octave: -1 also scans cells of half the size, for objects half as large.
    padding:      how many cells a window may reach outside the image.
    threshold:    the least score that is reported. The SVM's margins lie at -1 and +1.
    cover:        a box is suppressed when a better one covers more than this share of it.
    notes:        how it was made, and the credit for its data.
    """

    label: str
    features: Features
    components: tuple[Component, ...]
    cell: int = 8
    levels: int = 10
    first_octave: int = 0
    padding: int = 3
    threshold: float = -0.3
    cover: float = 0.4
    notes: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_range("levels", self.levels, 1, MAX_LEVELS)
        require_range("padding", self.padding, 0, 64)
        require_range("first_octave", self.first_octave, -1, 0)
        if np.isnan(self.threshold):
            raise InputError("the threshold must be a number")

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.components, self.padding, self.first_octave)

    def detect(self, image: ImageLike, threshold: float | None = None) -> Detections:
        """The objects in a path, Pillow image or array, best first."""
        return self.merge(self.windows(image, threshold))

    def windows(self, image: ImageLike, threshold: float | None = None) -> Detections:
        """Every window that scores over the threshold, before suppression."""
        threshold = self.threshold if threshold is None else threshold
        picture = read_picture(image, self.features.colors)
        pyramid = TiledPyramid(picture, self.features, self.cell, self.levels)
        parts = np.zeros((0, len(self.components[0].parts), 4))
        found = [Detections(np.zeros((0, 4)), np.zeros(0), np.zeros(0, int), parts)]
        largest = pyramid.shape(self.first_octave * self.levels)
        if any(np.greater_equal(largest, c.window).all() for c in self.components):
            levels = self.scanner.levels(pyramid)

            def scan_phase(phase: int) -> list[Detections]:
                maps = self.scanner.scan(pyramid, levels[phase :: self.levels])
                return [_over(scores, threshold) for scores in maps]

            found += chain.from_iterable(in_order(scan_phase, range(self.levels)))
        return Detections.joined(found)

    def merge(self, windows: Detections) -> Detections:
        """Non-maximum suppression, after which each box's neighbours vote on its edges."""
        kept = suppress(windows.boxes, windows.scores, self.cover)
        return replace(windows[kept], boxes=vote(windows.boxes, windows.scores, kept))

    def adjusted(self, **settings: Any) -> "Detector":
        """A copy with each of the settings that is not None."""
        return replace(self, **{name: v for name, v in settings.items() if v is not None})

    def save(self, path: PathLike) -> None:
        """Write a model file, which `load_detector` reads."""
        from lqpkit.detect.storage import to_model

        to_model(self).save(path)


def _over(scores: ScoreMap, threshold: float) -> Detections:
    windows = np.flatnonzero(scores.scores > threshold)
    boxes = scores.boxes(windows)
    components = np.full(len(windows), scores.index)
    found = Detections(boxes, scores.scores[windows], components, scores.part_boxes(windows))
    return found[areas(boxes) > 0]
