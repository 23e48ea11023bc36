"""What a scorer says of an image: as arrays, as plain values, as text and as a picture."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lqpkit.files import PathLike
from lqpkit.images import ImageLike
from lqpkit.scoring.scorer import ClassScorer

if TYPE_CHECKING:
    from lqpkit.detect.detector import Detections

_MOST_LISTED = 10


@dataclass(frozen=True, eq=False)
class ClassMap:
    """`classes` and `margins` are (rows, columns) of cells, or (1, 1) for a whole image."""

    scorer: ClassScorer
    classes: np.ndarray
    margins: np.ndarray

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {"classes": self.classes, "margins": self.margins}

    @property
    def counts(self) -> dict[str, int]:
        """The cells of each class that has any, the commonest first."""
        counts = np.bincount(self.classes.ravel())
        order = np.argsort(-counts, kind="stable")
        return {self.scorer.classes[n]: int(counts[n]) for n in order if counts[n]}

    def as_dict(self) -> dict[str, Any]:
        return {"class": next(iter(self.counts), None), "class_cells": self.counts}

    def __str__(self) -> str:
        if not self.scorer.cell:
            return f"Class {next(iter(self.counts))}, by a margin of {self.margins[0, 0]:,}"
        shares = [f"{name} {cells / self.classes.size:.1%}" for name, cells in self.counts.items()]
        return f"{self.classes.size:,} cells: {', '.join(shares[:_MOST_LISTED]) or 'none'}"

    def draw(self, path: PathLike, image: ImageLike) -> None:
        from lqpkit.scoring.picture import draw_class_map  # Matplotlib is slow to import

        draw_class_map(path, image, self)


@dataclass(frozen=True, eq=False)
class Objects:
    """`windows` is (n, 4): level, row, column and integer score. `found` is them, merged."""

    windows: np.ndarray
    found: Detections

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {"windows": self.windows, "boxes": self.found.boxes, "box_scores": self.found.scores}

    def as_dict(self) -> dict[str, Any]:
        return {"windows": len(self.windows), "detections": self.found.records()}

    def __str__(self) -> str:
        lines = [f"Windows that fired: {len(self.windows):,}; after merging: {len(self.found):,}"]
        for record in self.found[:_MOST_LISTED].records():
            lines.append(
                "  {:6.2f} at {:.0f},{:.0f} to {:.0f},{:.0f}".format(
                    record["score"], *record["box"]
                )
            )
        return "\n".join(lines)

    def draw(self, path: PathLike, image: ImageLike) -> None:
        from lqpkit.detect.drawing import draw_detections

        draw_detections(path, image, self.found)


Answer = ClassMap | Objects
