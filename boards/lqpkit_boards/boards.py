"""The boards that are known by name, and the way to describe another."""

import importlib
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

from amaranth.build import Platform

from lqpkit.errors import InputError
from lqpkit_boards.devices import Device, device_of

try:
    from amaranth_boards import arty_a7, ecp5_5g_evn, icebreaker, tang_nano_9k, ulx3s
except ImportError:
    raise InputError("amaranth-boards is not installed; lqpkit's `boards` extra has it") from None

_SAFE_CLOCKS_MHZ = {"ecp5": 100, "ice40": 30, "gowin": 60, "xilinx": 125}


class Board:
    """A subclass needs only `platform`.

    platform:               an Amaranth platform with a `default_clk` and a `uart`. Its `led`s and
                            `default_rst` are used if it has them.
    programmer:             openFPGALoader's name for the board.
    clock_mhz:              the default clock; if none, one that suits the FPGA's family.
    max_size:               the default (width, height) of the largest frame, if it fits.
    outputs:                what to put out in place of the default, a histogram.
    has_sdram:              the `sdram` resource is a 32 MiB chip like the ULX3S's.
    oscillator_on_pll_pad:  on an iCE40, the oscillator is wired to the PLL's own pad.
    """

    platform: Any
    programmer: str | None = None
    clock_mhz: float | None = None
    max_size = (1920, 1080)
    outputs: tuple[str, ...] = ()
    has_sdram = False
    oscillator_on_pll_pad = False

    def __init__(self, name: str | None = None) -> None:
        self.name = name or type(self).__name__
        if not callable(getattr(self, "platform", None)):
            raise InputError(f"{self.name} needs `platform`, an Amaranth platform class")
        self._pins = pins = self.platform()
        if ("uart", 0) not in pins.resources:
            raise InputError(f"{self.name} has no `uart` resource, which the host link needs")
        if (pins.default_clk, 0) not in pins.resources or not pins.default_clk_constraint:
            raise InputError(f"{self.name} needs a `default_clk` resource with a frequency")
        self.oscillator_mhz: float = pins.default_clk_frequency / 1e6

    @cached_property
    def device(self) -> Device:
        return device_of(self._pins)

    @property
    def default_clock_mhz(self) -> float:
        return self.clock_mhz or _SAFE_CLOCKS_MHZ[self.device.family.name]


class Ulx3s12F(Board):
    platform = ulx3s.ULX3S_12F_Platform
    programmer = "ulx3s"
    has_sdram = True


class Ulx3s85F(Ulx3s12F):
    platform = ulx3s.ULX3S_85F_Platform


class Ecp5Evn(Board):
    platform = ecp5_5g_evn.ECP55GEVNPlatform
    programmer = "ecp5_evn"
    clock_mhz = 132


class IceBreaker(Board):
    platform = icebreaker.ICEBreakerPlatform
    programmer = "ice40_generic"
    max_size = (640, 480)
    outputs = ("codes",)  # with `disk5`, no logic is left for a histogram
    oscillator_on_pll_pad = True


class TangNano9K(Board):
    platform = tang_nano_9k.TangNano9kPlatform
    programmer = "tangnano9k"
    max_size = (640, 480)


class ArtyA735(Board):
    platform = arty_a7.ArtyA7_35Platform
    programmer = "arty_a7_35t"


class ArtyA7100(Board):
    platform = arty_a7.ArtyA7_100Platform
    programmer = "arty_a7_100t"


BOARDS: dict[str, type[Board]] = {
    "ulx3s-12f": Ulx3s12F,
    "ulx3s-85f": Ulx3s85F,
    "ecp5-5g-evn": Ecp5Evn,
    "icebreaker": IceBreaker,
    "tang-nano-9k": TangNano9K,
    "arty-a7": ArtyA735,
    "arty-a7-35": ArtyA735,
    "arty-a7-100": ArtyA7100,
}


def find_board(board: str | Board) -> Board:
    """By name, or as `module:Class` for a `Board` or a bare Amaranth platform."""
    if isinstance(board, Board):
        return board
    if ":" in board:
        return _import_board(board)
    for name, kind in BOARDS.items():
        if _letters(name) == _letters(board):
            return kind(name)
    raise InputError(f"unknown board {board!r}; give module:Class or one of {', '.join(BOARDS)}")


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _import_board(name: str) -> Board:
    module, _, attribute = name.partition(":")
    sys.path.append(str(Path.cwd()))  # as `python -m` would find it
    try:
        kind = getattr(importlib.import_module(module.removesuffix(".py")), attribute)
    except (ImportError, AttributeError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"cannot load the board {name}: {error}") from error
    finally:
        sys.path.remove(str(Path.cwd()))
    if not isinstance(kind, type) or not issubclass(kind, Board | Platform):
        raise InputError(f"{name} is neither an lqpkit_boards.Board nor an Amaranth platform")
    if issubclass(kind, Platform):
        same = [known for known in BOARDS.values() if issubclass(kind, known.platform)]
        kind = type(attribute, (same[0] if same else Board,), {"platform": kind})
    return kind(name)
