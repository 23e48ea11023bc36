"""Builds that are made once, and the tools that make them."""

import hashlib
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from lqpkit.errors import CheckFailed
from lqpkit.files import cache_folder


def cached_build(name: str, sources: Sequence[str], make: Callable[[Path], None]) -> Path:
    """The file `name`, which `make` leaves in an empty folder and which depends on `sources` alone.

    A process that wants a build while another is making it waits for that one.
    """
    digest = hashlib.sha256(repr((name, *sources)).encode()).hexdigest()[:32]
    folder = cache_folder("simulators") / digest
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / name).exists():
            with tempfile.TemporaryDirectory(prefix="lqpkit-") as scratch:
                make(Path(scratch))
                folder.mkdir(exist_ok=True)
                Path(shutil.copy(Path(scratch, name), folder / "partial")).replace(folder / name)
    return folder / name


def run_compiler(command: Sequence[str], folder: Path) -> None:
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if run.returncode:
        raise CheckFailed(f"{Path(command[0]).name} failed: {first_error(run.stderr)}")


def first_error(log: str) -> str:
    lines = log.strip().splitlines() or ["no message"]
    return next((line for line in lines if "error" in line.lower()), lines[-1]).strip()
