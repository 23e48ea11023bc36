"""Outputs that appear whole or not at all, and the folder for caches."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from lqpkit.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_file(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path of the same name, which replaces `path` if the block succeeds."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder; give a file name")
    with atomic_folder(target.parent) as scratch:
        yield scratch / target.name


@contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """Yield a scratch folder, whose files move into `path` if the block succeeds.

    Other files in `path` stay as they are.
    """
    target = Path(path)
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file; give a folder")
    same_disk = next(folder for folder in (target, *target.absolute().parents) if folder.exists())
    with tempfile.TemporaryDirectory(prefix=".lqpkit-", dir=same_disk) as scratch:
        yield Path(scratch)
        for file in sorted(file for file in Path(scratch).rglob("*") if file.is_file()):
            destination = target / file.relative_to(scratch)
            destination.parent.mkdir(parents=True, exist_ok=True)
            file.replace(destination)


def cache_folder(name: str) -> Path:
    """A folder for things that can be made again, under `$LQPKIT_CACHE` if that is set."""
    folder = Path(os.environ.get("LQPKIT_CACHE") or user_cache_path("lqpkit")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
