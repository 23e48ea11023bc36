"""From a model to a board's bitstream, or to a project for the vendor's tools."""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from lqpkit.errors import CheckFailed, InputError
from lqpkit.files import PathLike, atomic_file
from lqpkit.model import Model
from lqpkit_boards import flow
from lqpkit_boards.boards import Board, find_board
from lqpkit_boards.device_build import check_effort, work_folder
from lqpkit_boards.estimates import Estimate, estimate
from lqpkit_boards.gateware.top import BoardTop, clocks_a_bit
from lqpkit_boards.inventory import Memory
from lqpkit_boards.protocol import BAUD
from lqpkit_boards.report import BuildReport, ProjectReport, save_summary
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.export import core_verilog
from lqpkit_hw.toolchain import run_tool

PROGRAMMER = "openFPGALoader"
CORE_PATH = "system.core"


@dataclass(frozen=True)
class _Backend:
    """Arguments, in which {top} is the design's name, {chip} Apicula's and {out} the bitstream."""

    constraints: str
    routing: str
    packer: str
    packing: str
    bitstream: str


_BACKENDS = {
    "ecp5": _Backend(
        "lpf",
        "--lpf {top}.lpf --textcfg routed.config",
        "ecppack",
        "--compress routed.config {out}",
        "bit",
    ),
    "ice40": _Backend(
        "pcf", "--pcf {top}.pcf --asc routed.asc", "icepack", "routed.asc {out}", "bin"
    ),
    "gowin": _Backend(
        "cst",
        "--vopt cst={top}.cst --write routed.json",
        "gowin_pack",
        "-d {chip} -o {out} routed.json",
        "fs",
    ),
}


def build_board(
    model: Model,
    config: CoreConfig,
    board: str | Board,
    folder: PathLike,
    *,
    seed: int = 1,
    clock_mhz: float | None = None,
    baud: int = BAUD,
    program: bool = False,
) -> BuildReport | ProjectReport:
    """Make a bitstream in `folder`, and with `program` load it. A Xilinx board gets a project.

    The clock is the fastest that the PLL can make up to `clock_mhz`. If the design does not fit or
    misses that clock, `CheckFailed` is raised and `folder` holds logs but no bitstream.
    """
    board = find_board(board)
    check_effort(seed, clock_mhz)
    if program:
        _check_programmer(board)
    needs = estimate(model, config, board, clock_mhz)
    bit_clocks = clocks_a_bit(needs.clock_mhz, baud)
    work, name = work_folder(folder), f"{config.name}_top"
    for backend in _BACKENDS.values():
        (work / f"{name}.{backend.bitstream}").unlink(missing_ok=True)
    if needs.problem:
        raise CheckFailed(needs.problem)

    verilog = core_verilog(model, config)
    top = BoardTop(model, config, board, needs.clock_mhz, bit_clocks)
    top.platform.add_file(f"{config.name}.v", verilog)
    report: BuildReport | ProjectReport
    if board.device.family.router:
        report = _make_bitstream(top, needs, work, name, seed)
    else:
        report = _make_project(top, needs, work, name)
    save_summary(report, work)
    if program:
        bitstream = f"{name}.{_BACKENDS[board.device.family.name].bitstream}"
        run_tool(PROGRAMMER, ["-b", str(board.programmer), bitstream], work)
    return report


def _make_project(top: BoardTop, needs: Estimate, work: Path, name: str) -> ProjectReport:
    top.platform.prepare(top, name, emit_src=False).extract(work)
    device = needs.board.device
    used = flow.count_cells(work, [*top.platform.extra_files, f"{name}.v"], name, device)
    return ProjectReport(device, used, needs.clock_mhz, work / f"{name}.tcl")


def _make_bitstream(
    top: BoardTop, needs: Estimate, work: Path, name: str, seed: int
) -> BuildReport:
    device, clock_mhz = needs.board.device, needs.clock_mhz
    backend = _BACKENDS[device.family.name]
    files = top.platform.prepare(top, name, emit_src=False).files
    sources = [*top.platform.extra_files, f"{name}.il"]
    for file in *sources, f"{name}.{backend.constraints}":
        (work / file).write_text(files[file], encoding="utf-8")
    first = _move_to_spram(name, needs.inventory.in_spram)
    flow.synthesise(work, sources, name, device.family, first)
    routed = flow.route(work, device, clock_mhz, seed, backend.routing.format(top=name).split())
    tools = flow.tool_versions(work, device.family)
    report = BuildReport(device, needs.config.lanes, seed, routed, tools, clock_mhz=clock_mhz)
    report.require_timing(work)

    bitstream = work / f"{name}.{backend.bitstream}"
    with atomic_file(bitstream) as scratch:
        chip, out = getattr(top.platform, "_chipdb_device", ""), os.path.relpath(scratch, work)
        run_tool(backend.packer, backend.packing.format(chip=chip, out=out).split(), work)
    return replace(report, bitstream=bitstream)


def _move_to_spram(top: str, memories: tuple[Memory, ...]) -> list[str]:
    """Yosys commands. It uses SPRAM only when told to, and only for memories without contents."""
    commands = [f"hierarchy -top {top}", "proc", "flatten", "memory_collect"] if memories else []
    for memory in memories:
        cell = f"t:$mem_v2 c:{CORE_PATH}.{memory.name} %i"
        commands += [
            f"select -assert-count 1 {cell}",
            f"setparam -set INIT {memory.depth * memory.width}'bx {cell}",
            f'setattr -set ram_style "huge" {cell}',
        ]
    return commands


def _check_programmer(board: Board) -> None:
    if not board.device.family.router:
        raise InputError(f"--program needs a bitstream, and only Vivado makes one for {board.name}")
    if not board.programmer:
        raise InputError(f"--program needs `programmer`, {PROGRAMMER}'s name for {board.name}")
    if not shutil.which(os.environ.get(PROGRAMMER.upper(), PROGRAMMER)):
        raise InputError(f"--program needs {PROGRAMMER} on the PATH, or in ${PROGRAMMER.upper()}")
