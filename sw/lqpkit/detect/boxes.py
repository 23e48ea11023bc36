"""Boxes are rows of (left, top, right, bottom): pixel edges, from 0 at the image's corner."""

import numpy as np
from numba import njit

VOTE_SPREAD = 0.3  # a box that scores this much less has 1 / e of the say


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of each of the first boxes with each of the second."""
    start = np.maximum(first[:, None, :2], second[None, :, :2])
    end = np.minimum(first[:, None, 2:], second[None, :, 2:])
    shared = np.maximum(end - start, 0).prod(axis=2)
    return shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-9)


def clip(boxes: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.clip(boxes, 0, (width, height, width, height))


def suppress(boxes: np.ndarray, scores: np.ndarray, cover: float) -> np.ndarray:
    """Non-maximum suppression: the indices of the boxes that remain, best first.

    A box goes if a better one that remains covers more than `cover` of its area.
    """
    order = np.argsort(-scores, kind="stable")
    return order[_survivors(boxes[order].astype(np.float64), cover)]


@njit(cache=True, nogil=True)
def vote(boxes: np.ndarray, scores: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Each kept box, averaged with the nearly as good ones that overlap it by over half."""
    voted = np.zeros((len(kept), 4))
    sizes = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    for row, best in enumerate(kept):
        total = 0.0
        for other in range(len(boxes)):
            shared = _shared_area(boxes[best], boxes[other])
            if 3 * shared > sizes[best] + sizes[other]:
                weight = np.exp(min(scores[other] - scores[best], 0) / VOTE_SPREAD)
                total += weight
                for edge in range(4):
                    voted[row, edge] += weight * boxes[other, edge]
        voted[row] /= total
    return voted


@njit(cache=True, nogil=True, inline="always")
def _shared_area(first: np.ndarray, second: np.ndarray) -> float:
    across = min(first[2], second[2]) - max(first[0], second[0])
    down = min(first[3], second[3]) - max(first[1], second[1])
    return max(across, 0) * max(down, 0)


@njit(cache=True, nogil=True)
def _survivors(boxes: np.ndarray, cover: float) -> np.ndarray:
    kept, count = np.empty(len(boxes), np.intp), 0
    for index in range(len(boxes)):
        left, top, right, bottom = boxes[index]
        for better in kept[:count]:
            if _shared_area(boxes[index], boxes[better]) > cover * (right - left) * (bottom - top):
                break
        else:
            kept[count] = index
            count += 1
    return kept[:count]
