"""Choosing examples from one picture: the best window on each object, and the worst mistakes."""

import numpy as np

from lqpkit.detect.boxes import overlaps
from lqpkit.detect.filters import Region
from lqpkit.detect.pyramid import Pyramid
from lqpkit.detect.scanning import Scanner, ScoreMap

POSITIVE_OVERLAP = 0.7
LEAST_OVERLAP = 0.5  # for an object that no window fits better
NEGATIVE_OVERLAP = 0.3
NEGATIVE_MARGIN = -1  # a window that scores less is never mined
NEAR_LEVELS = 1  # each side of the level that fits a box best
NEAR_CELLS = 1
NEGATIVES_A_PICTURE = 40

Choice = tuple[ScoreMap, np.ndarray]  # some windows of a score map


def best_positive(scanner: Scanner, pyramid: Pyramid, box: np.ndarray) -> Choice | None:
    """The latent step: the best score among the windows that overlap the box well.

    Overlap breaks ties, so a model that has learned nothing picks the closest fit.
    """
    best, best_merit = None, -np.inf
    for level, corners in _places_near(scanner, pyramid, box).items():
        for scores in scanner.scan_near(pyramid, level, corners):
            overlap = overlaps(scores.boxes(np.arange(len(scores.scores))), box[None])[:, 0]
            merit = scores.scores + 0.01 * overlap - 100 * np.maximum(POSITIVE_OVERLAP - overlap, 0)
            window = merit.argmax(keepdims=True)
            if merit[window[0]] > best_merit and overlap[window[0]] > LEAST_OVERLAP:
                best, best_merit = (scores, window), merit[window[0]]
    return best


def _places_near(scanner: Scanner, pyramid: Pyramid, box: np.ndarray) -> dict[int, Region]:
    """For each level worth trying, the corners of the windows that are about centred on the box."""
    corners: dict[int, list[np.ndarray]] = {}
    size, centre = box[:1:-1] - box[1::-1], (box[:1:-1] + box[1::-1]) / 2
    for component in scanner.components if size.min() > 0 else ():
        own = component.box[:1:-1] - component.box[1::-1]
        # Weighted towards the longer side, which an annotator's box gives more steadily.
        octaves = np.average(np.log2(size / own / pyramid.cell), weights=own)
        nearest = max(round(pyramid.levels * octaves), NEAR_LEVELS)
        for level in range(nearest - NEAR_LEVELS, nearest + NEAR_LEVELS + 1):
            corner = centre / pyramid.pitch(level) - np.divide(component.window, 2)
            corners.setdefault(level, []).append(np.rint(corner).astype(int))
    places = {}
    for level, found in corners.items():
        start, end = np.min(found, axis=0) - NEAR_CELLS, np.max(found, axis=0) + NEAR_CELLS + 1
        places[level] = Region(*start.tolist(), *(end - start).tolist())
    return places


def hard_negatives(
    maps: list[ScoreMap], boxes: np.ndarray, rng: np.random.Generator
) -> list[Choice]:
    """The highest windows inside the SVM's margin that are on no object."""
    candidates, merits = [], []
    for scores in maps:
        windows = np.flatnonzero(scores.scores > NEGATIVE_MARGIN)
        candidates.append(windows[off_objects(scores.boxes(windows), boxes)])
        merits.append(scores.scores[candidates[-1]] + 1e-4 * rng.random(len(candidates[-1])))
    least = cutoff(merits, NEGATIVES_A_PICTURE)
    chosen = [windows[merit > least] for windows, merit in zip(candidates, merits, strict=True)]
    return [choice for choice in zip(maps, chosen, strict=True) if len(choice[1])]


def off_objects(boxes: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """Which boxes overlap every object little enough to be negatives."""
    return overlaps(boxes, objects).max(axis=1, initial=0) < NEGATIVE_OVERLAP


def cutoff(scores: list[np.ndarray], count: int) -> float:
    """The value that at most `count` of all the scores exceed."""
    ranked = np.sort(np.concatenate([[-np.inf], *scores]))
    return ranked[-min(count + 1, len(ranked))]
