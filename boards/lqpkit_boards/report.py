"""What a build achieved."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from lqpkit.errors import CheckFailed
from lqpkit.files import atomic_file
from lqpkit_boards.devices import RESOURCE_NAMES, Device, Resources
from lqpkit_boards.flow import ROUTER_LOG, Routed

SUMMARY = "build.json"


@dataclass(frozen=True)
class BuildReport:
    """Timing is the router's estimate after routing. `routed.used` includes the `harness`."""

    device: Device
    lanes: int
    seed: int
    routed: Routed
    tools: dict[str, str]
    harness: Resources | None = None
    clock_mhz: float | None = None
    bitstream: Path | None = None

    @property
    def mpixels_per_s(self) -> float:
        """At `fmax_mhz`."""
        return self.lanes * self.routed.fmax_mhz

    def as_dict(self) -> dict[str, Any]:
        return {
            "device": self.device.name,
            "fmax_mhz": round(self.routed.fmax_mhz, 2),
            "mpixels_per_s": round(self.mpixels_per_s, 2),
            **asdict(self.routed.used),
            "harness": asdict(self.harness) if self.harness else None,
            "critical_path": asdict(self.routed.critical_path),
            "clock_mhz": self.clock_mhz,
            "seed": self.seed,
            "tools": self.tools,
            "bitstream": str(self.bitstream) if self.bitstream else None,
        }

    def require_timing(self, folder: Path) -> None:
        if self.clock_mhz and self.routed.fmax_mhz < self.clock_mhz:
            save_summary(self, folder)
            raise TimingMissed(self, folder)

    def __str__(self) -> str:
        path = self.routed.critical_path
        lines = [
            f"{self.device.name}: {self.routed.fmax_mhz:.1f} MHz after routing, which is "
            f"{self.mpixels_per_s:,.1f} Mpixel/s",
            *usage_lines(self.routed.used, self.device, RESOURCE_NAMES),
            f"Critical path: {path.start} to {path.end} "
            f"({path.logic_ns} ns of logic, {path.routing_ns} ns of routing)",
        ]
        if self.harness:
            lines.append(
                f"The counts include the harness: {self.harness.lut} LUTs and "
                f"{self.harness.ff} flip-flops."
            )
        if self.bitstream and self.clock_mhz:
            rate = self.lanes * self.clock_mhz
            lines.append(f"{self.bitstream} runs at {self.clock_mhz:g} MHz, {rate:g} Mpixel/s.")
        return "\n".join(lines)


@dataclass(frozen=True)
class ProjectReport:
    """A design that was checked by synthesis alone. `script` builds it in Vivado."""

    device: Device
    used: Resources
    clock_mhz: float
    script: Path

    def as_dict(self) -> dict[str, Any]:
        return {
            "device": self.device.name,
            "fmax_mhz": None,
            "mpixels_per_s": None,
            **asdict(self.used),
            "clock_mhz": self.clock_mhz,
            "bitstream": None,
            "project": str(self.script),
            "vivado_run": False,
        }

    def __str__(self) -> str:
        return "\n".join(
            [
                f"{self.device.name}, as counted by Yosys's synth_xilinx:",
                *usage_lines(self.used, self.device, RESOURCE_NAMES),
                "Vivado was not run, so there is no bitstream, and it is not known whether the "
                f"design meets {self.clock_mhz:g} MHz. In {self.script.parent}, run:",
                f"  vivado -mode batch -source {self.script.name}",
            ]
        )


def save_summary(report: BuildReport | ProjectReport, folder: Path) -> None:
    with atomic_file(folder / SUMMARY) as path:
        path.write_text(json.dumps(report.as_dict(), indent=2) + "\n")


def usage_lines(used: Resources, device: Device, fields: Iterable[str]) -> list[str]:
    counts, capacity = asdict(used), asdict(device.capacity)
    return [f"  {RESOURCE_NAMES[n]:<12}{counts[n]:>7,} of {capacity[n]:,}" for n in fields]


class TimingMissed(CheckFailed):
    def __init__(self, report: BuildReport, folder: Path) -> None:
        self.report = report
        path, fmax = report.routed.critical_path, report.routed.fmax_mhz
        super().__init__(
            f"timing is not met: the path from {path.start} to {path.end} allows {fmax:.1f} MHz, "
            f"not {report.clock_mhz:g}; try --clock {int(fmax * 0.95)}, another --seed or fewer "
            f"--lanes (the whole path is in {folder / ROUTER_LOG})"
        )
