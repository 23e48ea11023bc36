"""The one interface behind which every feature meets the detector."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from lqpkit.codebook import Band
from lqpkit.detect.filters import Cells
from lqpkit.feature import Feature
from lqpkit.images import ImageLike, open_image

Picture = Mapping[str, np.ndarray]  # (channels, height, width) bytes, for `grey`, `rgb` or both


def read_picture(image: ImageLike, colors: Iterable[str]) -> Picture:
    source = open_image(image)
    return {color: source.whole(color, 8) for color in colors}


def mirror_picture(picture: Picture) -> Picture:
    return {color: planes[..., ::-1].copy() for color, planes in picture.items()}


@dataclass(frozen=True, eq=False)
class CellFeature:
    """`cells(picture, size)` is (height // size, width // size, bins) float32, from 0 to 1.

    `mirror` is the bin that each bin becomes in a mirror image, if there is such a bin.
    If a cell's bins depend on its place in a `window`, `cells` tiles the picture with windows,
    and scanning takes `cell_map(picture, size, top, left)`.
    A pixel's vote depends on those within `radius` of it, in the picture halved `octave` times.
    """

    bins: int
    colors: tuple[str, ...]
    cells: Callable[[Picture, int], np.ndarray]
    mirror: np.ndarray | None = None
    window: tuple[int, int] | None = None
    cell_map: Callable[[Picture, int, int, int], Cells] | None = None
    radius: int = 1
    octave: int = 0


@dataclass(frozen=True, eq=False)
class Learned:
    """What a feature keeps in the detector's file."""

    bands: tuple[Band, ...] = ()
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Lesson:
    """What a feature may learn from. Windows are images at the detector's scale."""

    positives: list[np.ndarray]
    negatives: list[np.ndarray]
    lqp: tuple[Feature, ...]
    codebook: str  # which windows an LQP codebook comes from
    given: tuple[Band, ...]  # a ready codebook, to use instead
    seed: int
    nearest: int = 3  # words that a pattern votes for in soft coding
    cell: int = 8
    window: tuple[int, int] | None = None  # in cells, if the detector is a single root


@dataclass(frozen=True, eq=False)
class Kind:
    """A named feature: how to learn it, and how to make it from what was learned."""

    build: Callable[[Learned], CellFeature]
    learn: Callable[[Lesson], Learned] = lambda lesson: Learned()


def concatenate(blocks: list[np.ndarray]) -> np.ndarray:
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=2)
