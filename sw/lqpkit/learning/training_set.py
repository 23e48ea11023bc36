"""Training images as something that can be walked more than once, without holding them all."""

import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from lqpkit.images import ImageLike, find_images

Images = ImageLike | Iterable[ImageLike]


@contextmanager
def training_set(images: Images, rereads: bool) -> Iterator[Iterable[ImageLike]]:
    """Single images, with folders opened up. A one-shot iterator is spooled to a scratch file."""
    if is_one_image(images):
        images = [images]  # type: ignore[list-item]
    assert isinstance(images, Iterable)
    if isinstance(images, list | tuple):
        yield list(_Expanded(images))
    elif rereads and isinstance(images, Iterator):
        with tempfile.TemporaryFile(prefix="lqpkit-") as file:
            yield _Spool(_Expanded(images), file)
    else:
        yield _Expanded(images)


def is_one_image(images: Images) -> bool:
    if isinstance(images, np.ndarray) and images.dtype.kind in "buif":
        return images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4)
    return isinstance(images, str) or not isinstance(images, Iterable)


class _Expanded:
    def __init__(self, images: Iterable[Any]) -> None:
        self._images = images

    def __iter__(self) -> Iterator[ImageLike]:
        for image in self._images:
            yield from find_images(image) if isinstance(image, str | os.PathLike) else [image]


class _Spool:
    def __init__(self, images: Iterable[ImageLike], file: IO[bytes]) -> None:
        self._file, self._count = file, 0
        for image in images:
            pickle.dump(image, file, pickle.HIGHEST_PROTOCOL)
            self._count += 1

    def __iter__(self) -> Iterator[ImageLike]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))
