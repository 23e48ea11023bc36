"""The histograms of many images, and their normalisation."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from lqpkit.classify.settings import NORMS
from lqpkit.errors import require_choice
from lqpkit.images import ImageLike, open_image, read_image
from lqpkit.model import Model
from lqpkit.parallel import map_batches
from lqpkit.strips import STRIP_PIXELS


def histograms(model: Model, images: Iterable[ImageLike], n_jobs: int | None = -1) -> np.ndarray:
    """Counts, (images, bins)."""
    work = partial(_histograms, Model(model.bands))  # workers have no use for the head
    batches = map_batches(work, images, "Coding images", n_jobs)
    return np.concatenate([np.empty((0, model.bins), np.uint32), *batches], dtype=np.uint32)


def normalized(model: Model, counts: np.ndarray, norm: str) -> np.ndarray:
    """Normalise each band alone, so that a small octave counts as much as a large one."""
    require_choice("normalize", norm, NORMS)
    values = counts.astype(np.float32)
    if norm == "none":
        return values
    ends = np.cumsum([band.feature.bins for band in model.bands])
    for band in np.split(values, ends[:-1], axis=1):
        band /= band.sum(1, keepdims=True)
    return np.sqrt(values, out=values) if norm == "l1sqrt" else values


def _histograms(model: Model, images: list[ImageLike]) -> np.ndarray:
    formats = {(band.feature.color, band.feature.pixel_bits) for band in model.bands}
    counts = np.empty((len(images), model.bins), np.uint32)
    for row, source in zip(counts, map(open_image, images), strict=True):
        source.require_size(*model.min_size)
        # Converting a small image once saves doing it again for each band.
        if formats in ({("grey", 8)}, {("rgb", 8)}) and source.width * source.height < STRIP_PIXELS:
            source = open_image(read_image(source, *next(iter(formats))))
        row[:] = model.histogram(source)
    return counts
