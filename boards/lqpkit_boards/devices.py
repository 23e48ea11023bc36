"""FPGA families and parts: what the tools call them, and what they hold."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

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


@dataclass(frozen=True, eq=False)
class Family:
    """
    synthesis:   the Yosys command.
    router:      the nextpnr program.
    sites:       for each field of `Resources`, the rows of nextpnr's utilisation that add up to it.
    ram_shapes:  each (depth, width) of a block RAM with one write and one read port.
    """

    name: str
    synthesis: str
    router: str
    sites: Mapping[str, tuple[str, ...]]
    ram_shapes: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Device:
    name: str
    family: Family
    router_options: tuple[str, ...]
    capacity: Resources


_18_KBIT = ((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36))

ECP5 = Family(
    "ecp5",
    "synth_ecp5",
    "nextpnr-ecp5",
    {"lut": ("TRELLIS_COMB",), "ff": ("TRELLIS_FF",), "bram": ("DP16KD",), "dsp": ("MULT18X18D",)},
    _18_KBIT,
)

# nextpnr treats the 12F as the 25F, whose die it shares. These are the guaranteed figures.
_ECP5_SIZES = {
    12: Resources(12_144, 12_144, 32, 28),
    25: Resources(24_288, 24_288, 56, 28),
    45: Resources(43_848, 43_848, 108, 72),
    85: Resources(83_640, 83_640, 208, 156),
}


def _ecp5(name: str, part: str, size: int, grade: int) -> Device:
    return Device(name, ECP5, (f"--{part}{size}k", "--speed", str(grade)), _ECP5_SIZES[size])


DEVICES = {
    device.name: device
    for device in (
        *(_ecp5(f"ecp5-{n}f-{grade}", "", n, grade) for n in _ECP5_SIZES for grade in (6, 7, 8)),
        *(_ecp5(f"ecp5-5g-{n}f-8", "um5g-", n, 8) for n in (25, 45, 85)),
    )
}


def find_device(name: str) -> Device:
    try:
        return DEVICES[name.strip().lower()]
    except KeyError:
        raise InputError(f"unknown device {name!r}; choose from {', '.join(DEVICES)}") from None
