"""Builds the core's Verilog for Icarus or Verilator, and runs `cocotb_bench` on it."""

import os
import pickle
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

from lqpkit.errors import CheckFailed, InputError
from lqpkit.model import Model
from lqpkit.progress import step
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.export import core_verilog
from lqpkit_hw.results import result_ports
from lqpkit_sim.builds import cached_build, first_error, run_compiler
from lqpkit_sim.cocotb_job import JOB_FILE, TRACE_FILE, Job
from lqpkit_sim.native import cpp_compiler
from lqpkit_sim.recording import Trace, Waveform
from lqpkit_sim.script import Script

_TIMESCALE = "`timescale 1ns / 1ps\n"
_DUMP = "dump.vcd"


def play_icarus(model: Model, config: CoreConfig, script: Script, waves: Waveform | None) -> Trace:
    _require("iverilog")
    sources = _TIMESCALE + core_verilog(model, config)
    # Under the runner's own -g2012, `always @*` blocks never run at time 0 and start as X.
    command = ["iverilog", "-g2005", "-o", "sim.vvp", "-s", config.name, "core.v"]
    if waves:
        sources += f"module dump; initial $dumpvars(0, {config.name}); endmodule\n"
        command += ["-s", "dump"]
    program = _build("sim.vvp", sources, [command], "iverilog -V")
    return _run("icarus", program, _job(model, config, script), config.name, waves)


def play_verilator(
    model: Model, config: CoreConfig, script: Script, waves: Waveform | None
) -> Trace:
    _require("verilator")
    from cocotb_tools.config import libs_dir, share_dir

    # The runner's own build makes every signal public, which takes several times as long.
    ports = f'`verilator_config\npublic_flat_rw -module "{config.name}" -var "*"\n`verilog\n'
    link = f"-Wl,-rpath,{libs_dir} -L{libs_dir} -lcocotbvpi_verilator"
    translate = [
        *("verilator", "--cc", "--exe", "--vpi", "--prefix", "Vtop", "-Mdir", "."),
        *("--top-module", config.name, "-o", config.name, "-LDFLAGS", link),
        *(["--trace"] if waves else []),
        *("core.v", str(share_dir / "lib/verilator/verilator.cpp")),
    ]
    # A packaged Verilator remembers the compiler of the machine that built it.
    compiler = shlex.join(cpp_compiler())
    tools = f"CXX={compiler}", f"LINK={compiler}", "AR=ar"
    speed = "OPT_FAST=-O0", "OPT_GLOBAL=-O0", "VM_PARALLEL_BUILDS=0"  # cocotb sets the pace anyway
    commands = [translate, ["make", "-f", "Vtop.mk", *tools, *speed]]
    sources = ports + _TIMESCALE + core_verilog(model, config)
    program = _build(config.name, sources, commands, "verilator --version")
    return _run("verilator", program, _job(model, config, script), config.name, waves)


def _require(tool: str) -> None:
    if not (find_spec("cocotb") and find_spec("cocotbext")):
        raise InputError("this simulator needs cocotb: install lqpkit's `cocotb` extra")
    if not shutil.which(tool):
        raise InputError(f"{tool} is not on the PATH; install it, or use --simulator cxxrtl")


def _job(model: Model, config: CoreConfig, script: Script) -> Job:
    return Job(script, [(p.prefix, p.format.data_bits) for p in result_ports(model, config)])


def _build(name: str, sources: str, commands: Sequence[list[str]], ask_version: str) -> Path:
    def make(folder: Path) -> None:
        (folder / "core.v").write_text(sources)
        with step(f"Building for {commands[0][0]}"):
            for command in commands:
                run_compiler(command, folder)

    release = subprocess.run(ask_version.split(), capture_output=True, text=True).stdout
    return cached_build(name, [sources, repr(commands), release, version("cocotb")], make)


def _run(simulator: str, program: Path, job: Job, top: str, waves: Waveform | None) -> Trace:
    from cocotb_tools.runner import get_runner

    settings = {"COCOTB_REWRITE_ASSERTION_FILES": ""}  # it would recompile NumPy on every run
    if waves and simulator == "icarus":
        settings["SIM_CMD_SUFFIX"] = "-vcd"
    with tempfile.TemporaryDirectory(prefix="lqpkit-") as scratch, step(f"Running {simulator}"):
        folder = Path(scratch)
        (folder / JOB_FILE).write_bytes(pickle.dumps(job))
        # A failure shows as a missing trace, whichever way the runner reports it.
        with suppress(SystemExit, RuntimeError), patch.dict(os.environ, settings):
            get_runner(simulator).test(
                "lqpkit_sim.cocotb_bench",
                top,
                hdl_toplevel_lang="verilog",
                build_dir=program.parent,
                test_dir=folder,
                log_file=folder / "log.txt",
                waves=bool(waves) and simulator == "verilator",
            )
        if not (folder / TRACE_FILE).exists():
            raise CheckFailed(f"{simulator}: {first_error((folder / 'log.txt').read_text())}")
        if waves:
            shutil.move(folder / _DUMP, waves.path)
        return pickle.loads((folder / TRACE_FILE).read_bytes())
