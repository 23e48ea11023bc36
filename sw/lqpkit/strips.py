"""Work on an image in strips of rows, which bounds memory and shares it among threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

from lqpkit.errors import require_range

Result = TypeVar("Result")
Strip = tuple[int, int]

STRIP_PIXELS = 1 << 18
MIN_STRIP_ROWS = 8  # neighbouring strips both read the rows that the window shares
MAX_DEFAULT_THREADS = 8

_threads: int | None = None


def set_threads(count: int | None) -> None:
    """Set how many threads work on one image. `None` restores the default."""
    global _threads
    if count is not None:
        require_range("threads", count, 1, 1024)
    _threads = count


def threads() -> int:
    """The count that was set, or else `$OMP_NUM_THREADS`, or else the processors, up to eight."""
    if _threads:
        return _threads
    # joblib and Dask set this variable in their workers, which already fill the processors.
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return int(asked)
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, MAX_DEFAULT_THREADS)


def row_strips(top: int, bottom: int, row_pixels: int) -> list[Strip]:
    """Cut rows into even strips of about `STRIP_PIXELS`."""
    rows = bottom - top
    count = min(rows // MIN_STRIP_ROWS, rows * row_pixels // STRIP_PIXELS + 1)
    if count <= 1:
        return [(top, bottom)] if rows > 0 else []
    return even_strips(top, bottom, count)


def even_strips(start: int, end: int, count: int) -> list[Strip]:
    return list(pairwise(start + (end - start) * cut // count for cut in range(count + 1)))


def map_strips(work: Callable[[int, int], Result], strips: Sequence[Strip]) -> list[Result]:
    if len(strips) < 2 or (count := min(threads(), len(strips))) == 1:
        return [work(*strip) for strip in strips]
    results: dict[int, Result] = {}
    waiting = enumerate(strips)

    def take_strips() -> None:
        for number, strip in waiting:
            results[number] = work(*strip)

    # The caller works too: a frame takes milliseconds, so each thread start and hand-over shows.
    with ThreadPoolExecutor(count - 1) as pool:
        others = [pool.submit(take_strips) for _ in range(count - 1)]
        take_strips()
    for other in others:
        other.result()
    return [results[number] for number in range(len(strips))]
