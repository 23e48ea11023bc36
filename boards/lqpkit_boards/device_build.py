"""Routes the delivered core on a bare device, to learn its speed and size."""

from pathlib import Path

from amaranth.hdl import Fragment

from lqpkit.errors import InputError, require_range
from lqpkit.files import PathLike
from lqpkit.model import Model
from lqpkit_boards import flow
from lqpkit_boards.devices import Device, find_device
from lqpkit_boards.harness import TOP, Harness
from lqpkit_boards.report import SUMMARY, BuildReport, save_summary
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.export import core_verilog
from lqpkit_hw.ip import IpCore

AMBITION_MHZ = 200  # the constraint when no clock is asked for


def build_device(
    model: Model,
    config: CoreConfig,
    device: str,
    folder: PathLike,
    *,
    seed: int = 1,
    clock_mhz: float | None = None,
) -> BuildReport:
    """Route the core's Verilog on a device such as `ecp5-85f-8`.

    `folder` keeps the sources, logs, netlist and reports, also after a failure. `CheckFailed` is
    raised if the design does not fit, or if `clock_mhz` is given and not reached.
    """
    part = find_device(device)
    check_effort(seed, clock_mhz)
    core = IpCore(model, config)
    Fragment.get(core, None)  # only its ports are wanted, but Amaranth warns of unused components
    harness = Harness.around(core, config.name, "aclk")
    verilog = core_verilog(model, config)
    work = work_folder(folder)
    routed = route_in_harness(verilog, harness, part, work, seed, clock_mhz or AMBITION_MHZ)
    tools = flow.tool_versions(work, part.family)
    report = BuildReport(part, config.lanes, seed, routed, tools, harness.cost, clock_mhz)
    report.require_timing(work)
    save_summary(report, work)
    return report


def route_in_harness(
    verilog: str, harness: Harness, device: Device, folder: Path, seed: int, clock_mhz: float
) -> flow.Routed:
    (folder / "core.v").write_text(verilog, encoding="utf-8")
    (folder / "harness.v").write_text(harness.verilog)
    flow.synthesise(folder, ["core.v", "harness.v"], TOP, device.family)
    return flow.route(folder, device, clock_mhz, seed)


def check_effort(seed: int, clock_mhz: float | None) -> None:
    require_range("seed", seed, 1, 2**31 - 1)
    if clock_mhz is not None and not 1 <= clock_mhz <= 1000:
        raise InputError(f"the clock must be from 1 to 1000 MHz, not {clock_mhz:g}")


def work_folder(folder: PathLike) -> Path:
    """Tools write here directly, so that their logs can be followed and outlast a failure."""
    path = Path(folder)
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; give a folder")
    path.mkdir(parents=True, exist_ok=True)
    (path / SUMMARY).unlink(missing_ok=True)
    return path
