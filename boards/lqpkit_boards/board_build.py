"""From a model to a board's bitstream, or to a project for the vendor's tools."""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from lqpkit.errors import CheckFailed, InputError, require_range
from lqpkit.files import PathLike, atomic_file
from lqpkit.model import Model
from lqpkit_boards import flow
from lqpkit_boards.boards import Board, find_board
from lqpkit_boards.device_build import check_effort, work_folder
from lqpkit_boards.estimates import Estimate, estimate
from lqpkit_boards.gateware.top import BoardTop
from lqpkit_boards.inventory import Memory
from lqpkit_boards.protocol import BAUD, BAUD_RANGE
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
    require_range("baud", baud, *BAUD_RANGE)
    if program:
        _check_programmer(board)
    needs = estimate(model, config, board, clock_mhz)
    top, name = BoardTop(model, config, board, needs.clock_mhz, baud), f"{config.name}_top"
    top.platform.add_file(f"{config.name}.v", core_verilog(model, config))
    plan = top.platform.prepare(top, name, emit_src=False)
    work = work_folder(folder)
    for backend in _BACKENDS.values():
        (work / f"{name}.{backend.bitstream}").unlink(missing_ok=True)
    if needs.problem:
        raise CheckFailed(needs.problem)

    sources = list(top.platform.extra_files)
    if not board.device.family.router:
        plan.extract(work)
        used = flow.count_cells(work, [*sources, f"{name}.v"], name, board.device)
        project = ProjectReport(board.device, used, needs.clock_mhz, work / f"{name}.tcl")
        save_summary(project, work)
        return project

    sources.append(f"{name}.il")
    for file in *sources, f"{name}.{_BACKENDS[board.device.family.name].constraints}":
        (work / file).write_text(plan.files[file], encoding="utf-8")
    first = _move_to_spram(name, needs.inventory.in_spram)
    flow.synthesise(work, sources, name, board.device.family, first)
    report = _route_and_pack(needs, work, name, getattr(top.platform, "_chipdb_device", ""), seed)
    if program and report.bitstream:
        run_tool(PROGRAMMER, ["-b", str(board.programmer), report.bitstream.name], work)
    return report


def _route_and_pack(needs: Estimate, work: Path, name: str, chip: str, seed: int) -> BuildReport:
    device = needs.board.device
    backend = _BACKENDS[device.family.name]
    routed = flow.route(
        work, device, needs.clock_mhz, seed, backend.routing.format(top=name).split()
    )
    tools = flow.tool_versions(work, device.family)
    report = BuildReport(device, needs.config.lanes, seed, routed, tools, clock_mhz=needs.clock_mhz)
    report.require_timing(work)
    bitstream = work / f"{name}.{backend.bitstream}"
    with atomic_file(bitstream) as scratch:
        out = os.path.relpath(scratch, work)
        run_tool(backend.packer, backend.packing.format(chip=chip, out=out).split(), work)
    report = replace(report, bitstream=bitstream)
    save_summary(report, work)
    return report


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
