"""Precision, recall and average precision, by the PASCAL VOC rules."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lqpkit.detect.boxes import overlaps


@dataclass(frozen=True, eq=False)
class Curve:
    """Detections in order of falling score, and which of them found an object."""

    scores: np.ndarray
    hits: np.ndarray
    objects: int

    @classmethod
    def joined(cls, curves: Iterable["Curve"]) -> "Curve":
        parts = list(curves)
        scores = np.concatenate([part.scores for part in parts])
        order = np.argsort(-scores, kind="stable")
        hits = np.concatenate([part.hits for part in parts])
        return cls(scores[order], hits[order], sum(part.objects for part in parts))

    @property
    def precision(self) -> np.ndarray:
        return np.cumsum(self.hits) / np.arange(1, len(self.hits) + 1)

    @property
    def recall(self) -> np.ndarray:
        return np.cumsum(self.hits) / self.objects

    @property
    def ap(self) -> float:
        """In %: the mean of the best precision at recalls of at least 0, 0.1 ... 1 (VOC2007)."""
        needed = -(-np.arange(11) * self.objects // 10)  # in whole objects: 3 * 0.1 > 0.3
        first = np.searchsorted(np.cumsum(self.hits), needed)
        return 100 * float(np.append(self._envelope, 0)[first].mean())

    @property
    def ap_all_points(self) -> float:
        """In %: the area under the best precision at each recall or more (VOC2010 onwards)."""
        return 100 * float(self._envelope[self.hits].sum()) / self.objects

    @property
    def _envelope(self) -> np.ndarray:
        return np.maximum.accumulate(self.precision[::-1])[::-1]


def match(boxes: np.ndarray, scores: np.ndarray, truth: np.ndarray, difficult: np.ndarray) -> Curve:
    """Judge one image. Each detection claims the object that it overlaps most, if by over half.

    A second claim is false, and a claim on a difficult object counts neither way.
    """
    order = np.argsort(-scores, kind="stable")
    hits, counted = np.zeros(len(order), bool), np.ones(len(order), bool)
    claimed = set()
    for rank, row in enumerate(overlaps(boxes[order], truth) if len(truth) else ()):
        nearest = int(row.argmax())
        if row[nearest] > 0.5:
            counted[rank], hits[rank] = not difficult[nearest], nearest not in claimed
            claimed.add(nearest)
    return Curve(scores[order][counted], hits[counted], int((~difficult).sum()))
