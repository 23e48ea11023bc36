"""Count-weighted k-means that gives the same centres on any number of threads."""

from contextlib import AbstractContextManager
from functools import cache

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import ThreadpoolController

STARTS = 10
START_POINTS = 1 << 14  # or 64 a word, if that is more
MOST_POINTS = 1 << 20


def cluster(
    points: np.ndarray, weights: np.ndarray, words: int, rng: np.random.Generator
) -> np.ndarray:
    """Centres, (words, digits), of weighted fixed-point vectors: the best of ten starts.

    Where there are many points, the starts run on a weighted sample of them. All the points then
    choose the best start and refine it.
    """
    chosen, sample_weights = thin(weights, max(START_POINTS, 64 * words), rng)
    sample = points[chosen].astype(float)
    with one_thread():
        starts = [
            _k_means(sample, sample_weights, _spread(sample, sample_weights, words, rng), 1e-4)
            for _ in range(STARTS)
        ]
        if len(sample) == len(points):
            return _fixed(min(starts, key=lambda start: start.inertia_))
        everything = points.astype(float)
        best = max(starts, key=lambda start: start.score(everything, sample_weight=weights))
    return refine(everything, weights, best.cluster_centers_)


def refine(points: np.ndarray, weights: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Continue k-means from `centres`."""
    with one_thread():
        return _fixed(_k_means(points, weights, centres, 1e-3))


def _k_means(points: np.ndarray, weights: np.ndarray, centres: np.ndarray, tol: float) -> KMeans:
    means = KMeans(len(centres), init=centres.astype(float), tol=tol, random_state=0)
    return means.fit(points.astype(float, copy=False), sample_weight=weights)


def _spread(
    points: np.ndarray, weights: np.ndarray, words: int, rng: np.random.Generator
) -> np.ndarray:
    """Greedy k-means++ seeding. On small tables, scikit-learn's costs more than its k-means."""
    squares, ones = (points**2).sum(1), np.ones(len(points))
    # rows[i] @ columns gives the squared distances from point i.
    rows = np.column_stack([-2 * points, squares, ones]).astype(np.float32)
    columns = np.vstack([points.T, ones, squares]).astype(np.float32, order="C")
    shares = (weights / weights.sum()).astype(np.float32)
    nearest = np.full(len(points), 4 * squares.max() + 1, np.float32)
    chosen = []
    for word in range(words):
        odds = np.cumsum(shares * nearest, dtype=float)
        draws = rng.random(2 + int(np.log(words)) if word else 1)
        trials = np.searchsorted(odds[:-1], draws * odds[-1], side="right")
        distances = np.minimum(rows[trials] @ columns, nearest)
        best = (distances @ shares).argmin()
        nearest = np.abs(distances[best])
        nearest[trials[best]] = 0
        chosen.append(trials[best])
    return points[chosen]


def thin(weights: np.ndarray, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """At most `size` positions, and weights for them that estimate any weighted sum without bias.

    This is priority sampling: heavy points stay as they are, and a few light ones stand for all.
    """
    if len(weights) <= size:
        return np.arange(len(weights)), weights.astype(float)
    priorities = weights / (1 - rng.random(len(weights)))
    threshold = np.partition(priorities, -size - 1)[-size - 1]
    chosen = np.flatnonzero(priorities > threshold)
    return chosen, np.maximum(weights[chosen], threshold)


def one_thread() -> AbstractContextManager[object]:
    """Threads would add up in a varying order, which changes the last bits of each mean."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _fixed(means: KMeans) -> np.ndarray:
    return np.rint(means.cluster_centers_).astype(np.int16)
