"""Synthesis, placement and routing in a folder, and what the tools reported."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lqpkit.errors import CheckFailed
from lqpkit.progress import step
from lqpkit_boards.devices import RESOURCE_NAMES, Device, Family, Resources
from lqpkit_boards.ram_registers import absorb_output_registers
from lqpkit_hw.toolchain import run_tool

NETLIST, REPORT = "netlist.json", "report.json"
SCRIPT, SYNTHESIS_LOG, ROUTER_LOG = "synthesis.ys", "yosys.log", "nextpnr.log"

_CELL_KIND = re.compile(r"\\|_(?:SB_|DFF|LUT\d|ALU)")  # what follows the signal in a cell's name
_TOO_MUCH_LOGIC = "use fewer --lanes, --outputs codes alone, a smaller geometry, or a larger device"
_REMEDIES = {
    "lut": _TOO_MUCH_LOGIC,
    "ff": _TOO_MUCH_LOGIC,
    "dsp": "use fewer --lanes, or a larger device",
    "bram": "lower --lanes or --max-width, learn with fewer --sub-words, or use a larger device",
}


@dataclass(frozen=True)
class CriticalPath:
    start: str
    end: str
    logic_ns: float
    routing_ns: float


@dataclass(frozen=True)
class Routed:
    fmax_mhz: float
    used: Resources
    critical_path: CriticalPath


def synthesise(
    folder: Path, sources: Sequence[str], top: str, family: Family, first: Sequence[str] = ()
) -> None:
    """Write `NETLIST`. The Yosys commands in `first` run once the sources are read."""
    for stale in (NETLIST, REPORT, ROUTER_LOG):
        (folder / stale).unlink(missing_ok=True)
    synthesis = f"{family.synthesis} -top {top} -run :check"
    last = [family.naming, "stat", "blackbox =A:whitebox", f"write_json {NETLIST}"]
    _run_yosys(folder, sources, [*first, synthesis, *last])
    absorb_output_registers(folder / NETLIST)


def count_cells(folder: Path, sources: Sequence[str], top: str, device: Device) -> Resources:
    """Synthesise for a device that cannot be routed here, and check that the design fits."""
    synthesis = f"{device.family.synthesis} -top {top}"
    _run_yosys(folder, sources, [synthesis, "check -assert", f"tee -q -o {REPORT} stat -json"])
    used = _add_up(json.loads((folder / REPORT).read_text())["design"]["num_cells_by_type"], device)
    require_fit(used, device)
    return used


def _run_yosys(folder: Path, sources: Sequence[str], commands: Sequence[str]) -> None:
    reading = [f"read_{'rtlil' if name.endswith('.il') else 'verilog'} {name}" for name in sources]
    (folder / SCRIPT).write_text("\n".join([*reading, *commands, ""]))
    run_tool("yosys", ["-q", "-l", SYNTHESIS_LOG, SCRIPT], folder)


def route(
    folder: Path, device: Device, clock_mhz: float, seed: int, options: Sequence[str] = ()
) -> Routed:
    """Place and route `NETLIST`, a design with one clock. Missing `clock_mhz` is no failure."""
    arguments = [
        *device.router_options,
        *("--json", NETLIST, "--report", REPORT, "--log", ROUTER_LOG, "--quiet"),
        *("--freq", f"{clock_mhz:.4f}", "--timing-allow-fail", "--seed", str(seed)),
        *options,
    ]
    try:
        run_tool(device.family.router, arguments, folder)
    except CheckFailed:
        require_fit(_utilisation(folder, device), device)
        raise
    used = _utilisation(folder, device)
    require_fit(used, device)
    report = json.loads((folder / REPORT).read_text())
    clock, timing = min(report["fmax"].items(), key=lambda item: item[1]["achieved"])
    if not math.isclose(timing["constraint"], clock_mhz, rel_tol=0.002):
        raise CheckFailed(
            f"the router timed {clock} against {timing['constraint']:g} MHz, not {clock_mhz:g}"
        )
    return Routed(timing["achieved"], used, _critical_path(report, clock))


def shortage(used: Resources, device: Device) -> str | None:
    """Why a design does not fit, and what to change."""
    for name in used.beyond(device.capacity):
        return (
            f"the design does not fit: it needs {getattr(used, name):,} {RESOURCE_NAMES[name]} "
            f"and {device.name} has {getattr(device.capacity, name):,}; {_REMEDIES[name]}"
        )
    return None


def require_fit(used: Resources, device: Device) -> None:
    if problem := shortage(used, device):
        raise CheckFailed(problem)


def tool_versions(folder: Path, family: Family) -> dict[str, str]:
    with step("Noting the tools' versions"):
        router = run_tool(family.router, ["--version"], folder)
    banners = {
        "yosys": (folder / SYNTHESIS_LOG).read_text(errors="replace").rpartition("Yosys ")[2],
        "nextpnr": router.rpartition("Version ")[2],
    }
    return {
        tool: re.split(r"[\s)]", text.removeprefix("nextpnr-"))[0] for tool, text in banners.items()
    }


def _utilisation(folder: Path, device: Device) -> Resources:
    """From the log, because a design that does not fit leaves no report."""
    log = folder / ROUTER_LOG
    text = log.read_text(errors="replace") if log.exists() else ""
    rows = re.findall(r"(\w+): +(\d+)/ *\d+ +\d+%", text.partition("Device utilisation")[2])
    counts = {site: int(count) for site, count in rows}
    # An iCE40's flip-flops are part of its logic cells, and have no row.
    counts.setdefault(
        "DFF", sum(map(int, re.findall(r"(\d+) LCs used as (?:LUT4 and )?DFF", text)))
    )
    return _add_up(counts, device)


def _add_up(counts: Mapping[str, int], device: Device) -> Resources:
    sites = device.family.sites
    return Resources(**{name: sum(counts.get(kind, 0) for kind in sites[name]) for name in sites})


def _critical_path(report: dict[str, Any], clock: str) -> CriticalPath:
    paths = [p["path"] for p in report["critical_paths"] if clock in p["from"] and clock in p["to"]]
    hops = max(paths, key=lambda path: sum(hop["delay"] for hop in path))
    hops = [hop for hop in hops if hop["type"] != "clk-skew"]
    routing = sum(hop["delay"] for hop in hops if hop["type"] == "routing")
    logic = sum(hop["delay"] for hop in hops) - routing
    start, end = (_CELL_KIND.split(hop["to"]["cell"])[0] for hop in (hops[0], hops[-1]))
    return CriticalPath(start, end, round(logic, 2), round(routing, 2))
