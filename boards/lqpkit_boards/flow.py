"""Synthesis, placement and routing in a folder, and what the tools reported."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lqpkit.errors import CheckFailed
from lqpkit_boards.devices import RESOURCE_NAMES, Device, Family, Resources
from lqpkit_hw.toolchain import run_tool

NETLIST, REPORT = "netlist.json", "report.json"
SCRIPT, SYNTHESIS_LOG, ROUTER_LOG = "synthesis.ys", "yosys.log", "nextpnr.log"

_TOO_MUCH_LOGIC = "use fewer --lanes or --outputs, a smaller geometry, or a larger device"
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
    script = [
        *(f"read_{'rtlil' if name.endswith('.il') else 'verilog'} {name}" for name in sources),
        *first,
        # The last step is left out for its `autoname`, which takes minutes on a wide core.
        f"{family.synthesis} -top {top} -run :check",
        "rename -wire",
        "stat",
        "blackbox =A:whitebox",
        f"write_json {NETLIST}",
    ]
    for stale in (NETLIST, REPORT, ROUTER_LOG):
        (folder / stale).unlink(missing_ok=True)
    (folder / SCRIPT).write_text("\n".join(script) + "\n")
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
        require_fit(_utilisation(folder, device.family), device)
        raise
    used = _utilisation(folder, device.family)
    require_fit(used, device)
    report = json.loads((folder / REPORT).read_text())
    clock, timing = min(report["fmax"].items(), key=lambda item: item[1]["achieved"])
    if not math.isclose(timing["constraint"], clock_mhz, rel_tol=0.002):
        raise CheckFailed(
            f"the router timed {clock} against {timing['constraint']:g} MHz, not {clock_mhz:g}"
        )
    return Routed(timing["achieved"], used, _critical_path(report, clock))


def require_fit(used: Resources, device: Device) -> None:
    for name in used.beyond(device.capacity):
        raise CheckFailed(
            f"the design does not fit: it needs {getattr(used, name):,} {RESOURCE_NAMES[name]} "
            f"and {device.name} has {getattr(device.capacity, name):,}; {_REMEDIES[name]}"
        )


def tool_versions(folder: Path, family: Family) -> dict[str, str]:
    banners = {
        "yosys": (folder / SYNTHESIS_LOG).read_text(errors="replace").rpartition("Yosys ")[2],
        "nextpnr": run_tool(family.router, ["--version"], folder).rpartition("Version ")[2],
    }
    return {
        tool: re.split(r"[\s)]", text.removeprefix("nextpnr-"))[0] for tool, text in banners.items()
    }


def _utilisation(folder: Path, family: Family) -> Resources:
    """From the log, because a design that does not fit leaves no report."""
    log = folder / ROUTER_LOG
    text = log.read_text(errors="replace") if log.exists() else ""
    counts = dict(re.findall(r"(\w+): +(\d+)/ *\d+ +\d+%", text.partition("Device utilisation")[2]))
    return Resources(
        **{
            name: sum(int(counts.get(row, 0)) for row in rows)
            for name, rows in family.sites.items()
        }
    )


def _critical_path(report: dict[str, Any], clock: str) -> CriticalPath:
    paths = [p["path"] for p in report["critical_paths"] if clock in p["from"] and clock in p["to"]]
    steps = max(paths, key=lambda path: sum(step["delay"] for step in path))
    steps = [step for step in steps if step["type"] != "clk-skew"]
    routing = sum(step["delay"] for step in steps if step["type"] == "routing")
    logic = sum(step["delay"] for step in steps) - routing
    start, end = (step["to"]["cell"].partition("\\")[0] for step in (steps[0], steps[-1]))
    return CriticalPath(start, end, round(logic, 2), round(routing, 2))
