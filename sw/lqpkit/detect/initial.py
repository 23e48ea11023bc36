"""Where each stage of training starts: the roots' shapes, their facing, and the parts."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import zoom

from lqpkit.detect.boxes import areas
from lqpkit.detect.star import Component, reflect
from lqpkit.errors import InputError

PART_SIDE = 6
FIRST_STIFFNESS = 0.05
SMALLEST_SHARE = 2  # % of the boxes that may be smaller than the root's
AREA_CELLS = (20, 78)
MAX_SIDE = 32


def blank_roots(
    boxes: np.ndarray, count: int, cell: int, height: int | None, margin: int
) -> list[Component]:
    """One root with no bins yet for each of `count` equal groups of boxes, sorted by shape."""
    if len(boxes) < count:
        raise InputError(f"{2 * count} components need at least {count} objects")
    aspects = (boxes[:, 2] - boxes[:, 0]) / (boxes[:, 3] - boxes[:, 1])
    roots = []
    for group in np.array_split(np.argsort(aspects, kind="stable"), count):
        aspect = float(np.median(aspects[group]))
        area = np.clip(np.percentile(areas(boxes[group]), SMALLEST_SHARE) / cell**2, *AREA_CELLS)
        tall = height / cell if height else np.sqrt(area / aspect)
        tall = max(1, round(min(tall, MAX_SIDE, MAX_SIDE / aspect)))
        wide = tall * aspect
        rows, columns = tall + 2 * margin, max(1, round(wide)) + 2 * margin
        box = np.array([(columns - wide) / 2, margin, (columns + wide) / 2, margin + tall])
        roots.append(Component(np.zeros((rows, columns, 0), np.float32), box))
    return roots


def facing(
    root: Component, positives: np.ndarray, mirror: np.ndarray, rng: np.random.Generator
) -> Component:
    """Tilt a symmetric root along the way in which the positives differ most from their mirrors."""
    differences = (positives - reflect(positives, mirror)).reshape(len(positives), -1)
    direction = rng.standard_normal(differences.shape[1], np.float32)
    for _ in range(20):
        direction = differences @ direction @ differences
        direction /= np.linalg.norm(direction) + 1e-12
    tilt = np.float32(0.2) * np.linalg.norm(root.root) * direction.reshape(root.root.shape)
    return replace(root, root=root.root + tilt)


def with_parts(root: Component, count: int, side: int) -> Component:
    """Cut parts from an enlarged root, each where the most positive weight is still uncovered."""
    enlarged = zoom(root.root, (2, 2, 1), order=1, mode="nearest", grid_mode=True)
    energy = (np.maximum(enlarged[..., :-1], 0) ** 2).sum(axis=2)
    anchors = []
    for _ in range(count):
        sums = sliding_window_view(energy, (side, side)).sum(axis=(2, 3))
        y, x = np.unravel_index(sums.argmax(), sums.shape)
        energy[y : y + side, x : x + side] *= 0.1
        anchors.append((y, x))
    parts = np.stack([enlarged[y : y + side, x : x + side] for y, x in anchors]) / 2
    deformation = np.tile(np.array([FIRST_STIFFNESS, 0], np.float32), (count, 2))
    return replace(root, parts=parts, anchors=np.array(anchors, np.int64), deformation=deformation)
