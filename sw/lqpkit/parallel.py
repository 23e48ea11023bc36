"""Work over many images through joblib: on threads, or on whatever backend is configured."""

import os
from collections.abc import Callable, Iterable, Iterator, Sized
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs

from lqpkit.progress import track

Result = TypeVar("Result")

_BATCH_IMAGES = 32
_BATCH_BYTES = 1 << 20
_BATCHES_A_WORKER = 8


def map_batches(
    work: Callable[[list[Any]], Result], images: Iterable[Any], description: str, n_jobs: int | None
) -> Iterator[Result]:
    """`work` on successive batches of images, in order. Few images or results exist at a time."""
    batches = list(_batches(images)) if isinstance(images, list) else _batches(images)
    total = len(batches) if isinstance(batches, Sized) else None
    return track(_results(work, iter(batches), n_jobs), description, total)


def _results(
    work: Callable[[list[Any]], Result], batches: Iterator[list[Any]], n_jobs: int | None
) -> Iterator[Result]:
    at_once = _BATCHES_A_WORKER * effective_n_jobs(n_jobs)
    with Parallel(n_jobs, prefer="threads", return_as="generator", batch_size=1) as parallel:
        while some := list(islice(batches, at_once)):
            yield from parallel(delayed(work)(batch) for batch in some)


def _batches(images: Iterable[Any]) -> Iterator[list[Any]]:
    batch, size = [], 0
    for image in images:
        batch.append(image)
        size += _bytes(image)
        if len(batch) == _BATCH_IMAGES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _bytes(image: Any) -> int:
    if isinstance(image, str | os.PathLike):
        return Path(image).stat().st_size if Path(image).is_file() else 0
    return int(getattr(image, "nbytes", _BATCH_BYTES))
