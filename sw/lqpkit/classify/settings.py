"""The description of a classifier. Importing it needs no NumPy."""

import math
from dataclasses import dataclass

from lqpkit.errors import InputError, require_choice, require_range

KINDS = ("knn", "linear")
DISTANCES = ("chi2", "intersection")
NORMS = ("none", "l1", "l1sqrt")
PROTOCOLS = ("halves", "samples")
CODEBOOK_IMAGES = 500


@dataclass(frozen=True)
class Classifier:
    """How histograms become classes.

    kind:       `knn`, or `linear`, which has one row of weights for each class.
    neighbors:  how many training images vote in `knn`.
    distance:   `chi2` or `intersection`, for `knn`.
    normalize:  applied to each band alone; by default `l1` for `knn` and `l1sqrt` for `linear`.
    penalty:    the strength of the linear classifier's regularisation.
    """

    kind: str = "knn"
    neighbors: int = 3
    distance: str = "chi2"
    normalize: str | None = None
    penalty: float = 1.0

    def __post_init__(self) -> None:
        require_choice("classifier", self.kind, KINDS)
        require_choice("distance", self.distance, DISTANCES)
        require_choice("normalize", self.norm, NORMS)
        require_range("neighbors", self.neighbors, 1, 1000)
        if not 0 < self.penalty < math.inf:
            raise InputError(f"penalty must be a positive number, not {self.penalty!r}")

    @property
    def norm(self) -> str:
        return self.normalize or ("l1" if self.kind == "knn" else "l1sqrt")

    def require_images(self, count: int) -> None:
        if self.kind == "knn" and count < self.neighbors:
            raise InputError(f"{self.neighbors} neighbours need more than {count} training images")


def as_classifier(classifier: Classifier | str) -> Classifier:
    return Classifier(classifier) if isinstance(classifier, str) else classifier
