"""Runs Yosys and its relatives from their YoWASP packages, or natively if the user says so."""

import os
import shutil
import subprocess
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from lqpkit.errors import CheckFailed, InputError
from lqpkit.progress import step


def find_tool(name: str) -> str:
    """`$YOSYS`, `$NEXTPNR_ECP5` and the like come first, then YoWASP, then the PATH."""
    tool = (
        os.environ.get(name.upper().replace("-", "_"))
        or shutil.which(f"yowasp-{name}", path=sysconfig.get_path("scripts"))
        or shutil.which(name)
    )
    if not tool:
        raise InputError(f"{name} is not installed; lqpkit's `boards` extra brings it")
    return tool


def run_tool(name: str, arguments: Sequence[str], folder: Path) -> str:
    """Run a tool in `folder` and return what it printed. YoWASP needs paths relative to it."""
    with step(f"Running {name} (its first run ever also compiles it, for a minute or so)"):
        run = subprocess.run(
            [find_tool(name), *arguments],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    if run.returncode:
        lines = run.stdout.strip().splitlines() or ["no message"]
        raise CheckFailed(f"{name} failed: {next((x for x in lines if 'ERROR' in x), lines[-1])}")
    return run.stdout
