"""Progress of long work, on standard error. Silent until `show_progress` is called."""

import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")

_shown = False
_busy = False


def show_progress(shown: bool = True) -> None:
    global _shown
    _shown = shown


def note(message: str) -> None:
    """One line that stays on the screen."""
    if _shown:
        print(message, file=sys.stderr, flush=True)


@contextmanager
def step(description: str) -> Iterator[None]:
    """Show a spinner while work of unknown length runs."""
    for _ in _display([None], description, None):
        yield


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Iterate under a progress bar."""
    return _display(items, description, len(items) if isinstance(items, Sized) else total)


def _display(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    global _busy
    if not _shown or _busy:  # work inside other work leaves the screen to the outer one
        yield from items
        return
    _busy = True
    try:
        if sys.stderr.isatty():
            yield from _animated(items, description, total)
        else:
            note(description)
            yield from items
    finally:
        _busy = False


def _animated(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        task = bars.add_task(description, total=total)
        for item in items:
            yield item
            bars.advance(task)
