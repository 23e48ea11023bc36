"""Features by name, and any concatenation of them, such as `lqp+fhog`."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.linalg import block_diag

from lqpkit.detect import color, forest, hog, patterns, placed, soft, weber
from lqpkit.detect.cell_feature import (
    CellFeature,
    Learned,
    Lesson,
    Picture,
    concatenate,
    mirror_picture,
    read_picture,
)
from lqpkit.detect.filters import CellMap, Cells
from lqpkit.errors import InputError, require_choice

KINDS = patterns.KINDS | hog.KINDS | color.KINDS
KINDS |= soft.KINDS | forest.KINDS | weber.KINDS | placed.KINDS
MIRROR_WINDOWS = 500
LEAST_GUARD = 2  # cells: HOG's norms see the neighbours, whose votes come from further still


def feature_names(text: str) -> tuple[str, ...]:
    """`hog` stands for `fhog`, as in the LQP paper's tables."""
    names = [name.strip() for name in text.lower().split("+")]
    names = ["fhog" if name == "hog" else name for name in names]
    _check_names(set(names))
    return tuple(dict.fromkeys(names))


def _check_names(names: set[str]) -> None:
    for name in sorted(names):
        require_choice("a feature", name, KINDS)
        if name in placed.KINDS and len(names) > 1:
            raise InputError(f"{name} cannot be joined with another feature")


class Features:
    """Cell features side by side. `learned` holds each one's name and tables."""

    def __init__(self, learned: Mapping[str, Learned]) -> None:
        _check_names(set(learned))
        self.learned = learned
        self.name = "+".join(learned)
        self.members = [KINDS[name].build(tables) for name, tables in learned.items()]
        self.bins = sum(member.bins for member in self.members)
        self.colors = sorted({color for member in self.members for color in member.colors})

    @classmethod
    def learn(cls, text: str, lesson: Lesson) -> "Features":
        return cls({name: KINDS[name].learn(lesson) for name in feature_names(text)})

    def cells(self, picture: Picture, size: int) -> np.ndarray:
        height, width = picture[self.colors[0]].shape[1:]
        if min(height, width) < size:
            return np.zeros((height // size, width // size, self.bins), np.float32)
        return concatenate([member.cells(picture, size) for member in self.members])

    def cell_map(self, picture: Picture, size: int, top: int, left: int) -> Cells:
        """For scanning a picture whose corner is cell (top, left) of its level."""
        if own := self.members[0].cell_map:
            return own(picture, size, top, left)
        return CellMap(np.ascontiguousarray(self.cells(picture, size)), top, left)

    def pixels_behind(self, first: int, count: int, size: int) -> slice:
        """A crop, along either axis, in which `count` cells equal those of the whole picture."""
        stride = 1 << max(member.octave for member in self.members)
        reach = (max(member.radius for member in self.members) + 1) * stride + size // 2
        guard = max(LEAST_GUARD, -(-reach // size))
        start = (first - guard) // stride * stride
        return slice(max(start, 0) * size, max(first + count + guard, 0) * size)

    def mirror(self, windows: Sequence[np.ndarray], size: int) -> np.ndarray:
        """The matrix that takes a cell to the same cell of the mirror image.

        It has one more row and column, for the bin that marks the outside of the image.
        """
        blocks = [
            _fit_mirror(member, windows, size)
            if member.mirror is None
            else np.eye(member.bins)[member.mirror]
            for member in self.members
        ]
        return block_diag(*blocks, 1).astype(np.float32)


def _fit_mirror(feature: CellFeature, windows: Sequence[np.ndarray], size: int) -> np.ndarray:
    """A learned word's mirror image is spread over several words: find how, by least squares."""
    gram, cross = np.zeros((2, feature.bins, feature.bins))
    for window in windows[:: -(-len(windows) // MIRROR_WINDOWS)]:
        picture = read_picture(window[:, : window.shape[1] // size * size], feature.colors)
        plain = feature.cells(picture, size).reshape(-1, feature.bins)
        mirrored = feature.cells(mirror_picture(picture), size)[:, ::-1].reshape(plain.shape)
        gram += plain.T @ plain + mirrored.T @ mirrored
        cross += plain.T @ mirrored
    return np.linalg.solve(gram + 0.1 * np.eye(feature.bins), cross + cross.T)
