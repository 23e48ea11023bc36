"""Runs Yosys and its relatives from their YoWASP packages, or natively if the user says so."""

import os
import shutil
import subprocess
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from subprocess import PIPE, STDOUT

from lqpkit.errors import CheckFailed, InputError
from lqpkit.progress import note, step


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
    command, lines = [find_tool(name), *arguments], []
    with (
        step(f"Running {name}"),
        subprocess.Popen(command, cwd=folder, stdout=PIPE, stderr=STDOUT, text=True) as run,
    ):
        for line in run.stdout or ():
            if line.startswith("Preparing to run"):
                note(f"This is the first run of {name}, so it compiles itself: a minute or so")
            else:
                lines.append(line)
    if run.returncode:
        said = [line.strip() for line in lines if line.strip()] or ["no message"]
        raise CheckFailed(f"{name} failed: {next((x for x in said if 'ERROR' in x), said[-1])}")
    return "".join(lines)
