"""Work on several images, or on several scales of one, at once."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from joblib import Parallel, delayed

from lqpkit.strips import threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def in_order(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map` on as many threads as `lqpkit.set_threads` allows. The kernels release the GIL.

    Work that is already one of several stays on its thread.
    """
    if min(threads(), len(items)) < 2 or hasattr(_worker, "busy"):
        return map(work, items)

    def marked(item: Item) -> Result:
        _worker.busy = True
        return work(item)

    parallel = Parallel(threads(), backend="threading", return_as="generator")
    return parallel(delayed(marked)(item) for item in items)
