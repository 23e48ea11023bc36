"""Work on several images at once."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from joblib import Parallel, delayed

from lqpkit.strips import threads

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on as many threads as `lqpkit.set_threads` allows. The kernels release the GIL."""
    parallel = Parallel(threads(), backend="threading", return_as="generator")
    return parallel(delayed(work)(item) for item in items)
