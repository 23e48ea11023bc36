"""FPGA families and parts: what the tools call them, and what they hold."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from amaranth.vendor import GowinPlatform

from lqpkit.errors import InputError

RESOURCE_NAMES = {"lut": "LUTs", "ff": "flip-flops", "bram": "block RAMs", "dsp": "multipliers"}


@dataclass(frozen=True)
class Resources:
    lut: int = 0
    ff: int = 0
    bram: int = 0
    dsp: int = 0

    def beyond(self, capacity: "Resources") -> list[str]:
        """The names of the fields that exceed `capacity`."""
        return [name for name, used in asdict(self).items() if used > getattr(capacity, name)]


@dataclass(frozen=True)
class BlockRam:
    """
    shapes:     each (depth, width) that a block offers with one write and one read port.
    readers:    how many can read one block, if it is at most 18 bits wide.
    least_bits: synthesis leaves a memory in logic unless it fills about this much of each block.
    """

    shapes: tuple[tuple[int, int], ...]
    readers: int
    least_bits: int

    @property
    def bytes(self) -> int:
        return max(depth for depth, width in self.shapes if width >= 8)


@dataclass(frozen=True, eq=False)
class Family:
    """
    synthesis:  the Yosys command.
    router:     the nextpnr program, or nothing where only the vendor's tools can route.
    sites:      for each field of `Resources`, the kinds of site or cell that add up to it.
    naming:     the Yosys command that gives cells the names seen in a critical path.
    """

    name: str
    synthesis: str
    router: str
    sites: Mapping[str, tuple[str, ...]]
    ram: BlockRam
    naming: str = "autoname"


@dataclass(frozen=True)
class Device:
    """`sprams` counts the iCE40 UltraPlus's single-port RAMs, which a bitstream cannot fill."""

    name: str
    family: Family
    router_options: tuple[str, ...]
    capacity: Resources
    sprams: int = 0


_18_KBIT = ((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36))

ECP5 = Family(
    "ecp5",
    "synth_ecp5",
    "nextpnr-ecp5",
    {"lut": ("TRELLIS_COMB",), "ff": ("TRELLIS_FF",), "bram": ("DP16KD",), "dsp": ("MULT18X18D",)},
    BlockRam(_18_KBIT, 2, 2048),
    "rename -wire",  # `autoname` is slow on the wide cores that these devices hold
)
ICE40 = Family(
    "ice40",
    "synth_ice40 -device u -dffe_min_ce_use 4",
    "nextpnr-ice40",
    {"lut": ("ICESTORM_LC",), "ff": ("DFF",), "bram": ("ICESTORM_RAM",), "dsp": ("ICESTORM_DSP",)},
    BlockRam(((2048, 2), (1024, 4), (512, 8), (256, 16)), 1, 64),
)
GOWIN = Family(
    "gowin",
    "synth_gowin -nowidelut -nodsp",
    "nextpnr-himbaechel-gowin",
    {"lut": ("LUT4",), "ff": ("DFF",), "bram": ("BSRAM",), "dsp": ("MULT18X18",)},
    BlockRam(_18_KBIT, 2, 2048),
)
XILINX = Family(
    "xilinx",
    "synth_xilinx -family xc7 -flatten",
    "",
    {
        # A cell is listed once for each site that it fills.
        "lut": (
            *("INV", "SRL16E", "SRLC32E", *(f"LUT{inputs}" for inputs in range(1, 7))),
            *("RAM32M", "RAM64M", "RAM128X1D") * 4,
            *("RAM32X1D", "RAM64X1D") * 2,
        ),
        "ff": ("FDRE", "FDSE", "FDCE", "FDPE"),
        "bram": ("RAMB18E1", "RAMB36E1", "RAMB36E1"),
        "dsp": ("DSP48E1",),
    },
    BlockRam(_18_KBIT, 2, 3072),
)

# nextpnr treats the 12F as the 25F, whose die it shares. These are the guaranteed figures.
_ECP5_SIZES = {
    12: Resources(12_144, 12_144, 32, 28),
    25: Resources(24_288, 24_288, 56, 28),
    45: Resources(43_848, 43_848, 108, 72),
    85: Resources(83_640, 83_640, 208, 156),
}
_OTHER_PARTS = {
    "ice40up5k": Resources(5280, 5280, 30, 8),
    "ice40hx8k": Resources(7680, 7680, 32),
    "ice40lp8k": Resources(7680, 7680, 32),
    "gw1nr-9c": Resources(8640, 6480, 26, 20),
    "xc7a35t": Resources(20_800, 41_600, 100, 90),
    "xc7a100t": Resources(63_400, 126_800, 270, 240),
    "xc7a200t": Resources(134_600, 269_200, 730, 740),
}


def _ecp5(variant: str, size: int, grade: int, *options: str) -> Device:
    """`variant` is `um-` for the parts with transceivers, and `um5g-` for the fast ones."""
    options = (f"--{variant}{size}k", "--speed", str(grade), *options)
    return Device(f"ecp5-{variant}{size}f-{grade}", ECP5, options, _ECP5_SIZES[size])


DEVICES = {
    device.name: device
    for device in (
        *(_ecp5("", size, grade) for size in _ECP5_SIZES for grade in (6, 7, 8)),
        *(_ecp5("um5g-", size, 8) for size in (25, 45, 85)),
    )
}


def find_device(name: str) -> Device:
    try:
        return DEVICES[name.strip().lower()]
    except KeyError:
        raise InputError(f"unknown device {name!r}; choose from {', '.join(DEVICES)}") from None


def device_of(platform: Any) -> Device:
    """The FPGA on an Amaranth platform."""
    gowin = isinstance(platform, GowinPlatform)
    part = str(platform.family if gowin else getattr(platform, "device", "")).lower()
    if ecp5 := re.fullmatch(r"lfe5(u|um|um5g)-(\d+)f", part):
        variant = "" if ecp5[1] == "u" else f"{ecp5[1]}-"
        package = platform._nextpnr_package_options[platform.package].upper()
        return _ecp5(variant, int(ecp5[2]), int(platform.speed), "--package", package)
    part = part.removesuffix("i")  # the industrial Artix parts
    if part not in _OTHER_PARTS:
        known = ", ".join(["any ECP5", *_OTHER_PARTS])
        raise InputError(f"the board's FPGA, {part or 'unnamed'}, is not one of {known}")
    capacity = _OTHER_PARTS[part]
    options: tuple[str, ...]
    if gowin:
        options = ("--device", platform.part, "--vopt", f"family={platform._chipdb_device}")
        return Device(part, GOWIN, options, capacity)
    if part.startswith("ice40"):
        options = (f"--{part.removeprefix('ice40')}", "--package", platform.package.lower())
        return Device(part, ICE40, options, capacity, sprams=4 * (part == "ice40up5k"))
    return Device(part, XILINX, (), capacity)
