"""Nearest neighbours under the two usual distances between histograms."""

from typing import Any, Self

import numba
import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from lqpkit.classify.settings import Classifier

_QUERIES_A_JOB = 256
_QUERIES_A_TILE = 16  # they stay in the cache while the training histograms stream past


class HistogramNeighbors(ClassifierMixin, BaseEstimator):
    """k-NN by `chi2` or `intersection`. A tied vote goes to the class of the nearest voter."""

    def __init__(self, neighbors: int = 3, distance: str = "chi2", n_jobs: int | None = None):
        self.neighbors = neighbors
        self.distance = distance
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        classifier = Classifier("knn", self.neighbors, self.distance)
        self.histograms_, y = validate_data(self, X, y, dtype=np.float32, order="C")
        check_non_negative(self.histograms_, type(self).__name__)
        check_classification_targets(y)
        classifier.require_images(len(y))
        self.classes_, self.labels_ = np.unique(y, return_inverse=True)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        queries = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        check_non_negative(queries, type(self).__name__)
        nearest = Parallel(self.n_jobs, prefer="threads")(
            delayed(_nearest)(
                queries[at : at + _QUERIES_A_JOB], self.histograms_, self.neighbors, self.distance
            )
            for at in range(0, len(queries), _QUERIES_A_JOB)
        )
        voters = self.labels_[np.concatenate(nearest)]
        support = (voters[:, :, None] == voters[:, None, :]).sum(2)
        return self.classes_[voters[np.arange(len(voters)), support.argmax(1)]]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def _nearest(queries: np.ndarray, known: np.ndarray, count: int, distance: str) -> np.ndarray:
    return np.argsort(distances(queries, known, distance == "chi2"), kind="stable")[:, :count]


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "nnan", "nsz"}, error_model="numpy")
def distances(queries: np.ndarray, known: np.ndarray, chi2: bool) -> np.ndarray:
    """The sum over bins of (a - b)^2 / (a + b), or else of -min(a, b)."""
    result = np.empty((len(queries), len(known)), np.float32)
    tiny = np.float32(1e-30)
    for first in range(0, len(queries), _QUERIES_A_TILE):
        for other in range(len(known)):
            for query in range(first, min(first + _QUERIES_A_TILE, len(queries))):
                a, b, total = queries[query], known[other], np.float32(0)
                if chi2:
                    for at in range(len(a)):
                        total += (a[at] - b[at]) * (a[at] - b[at]) / max(a[at] + b[at], tiny)
                else:
                    for at in range(len(a)):
                        total -= min(a[at], b[at])
                result[query, other] = total
    return result
