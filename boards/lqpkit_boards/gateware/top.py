"""The top level of a bitstream: pins, PLL and reset around the `System`."""

from typing import Any

from amaranth.hdl import Cat, ClockDomain, ClockSignal, Module, ResetSignal, Signal
from amaranth.lib import io, wiring

from lqpkit.errors import InputError, require_range
from lqpkit.model import Model
from lqpkit_boards.boards import Board
from lqpkit_boards.gateware.pll import PLLS, read_pin
from lqpkit_boards.gateware.system import LEDS, LinkSettings, System
from lqpkit_boards.gateware.uart import MIN_CLOCKS_A_BIT
from lqpkit_boards.protocol import BAUD_RANGE
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.external.sdram import Sdram

RESET_CLOCKS = 4
BAUD_TOLERANCE = 0.02


class BoardTop(wiring.Component):
    """Its ports are the pins that it takes from `platform`.

    If `simulated`, the oscillator's pin stands in for the PLL's output, and LiteDRAM's model for
    the SDRAM chip. A bit on the serial line lasts `bit_clocks`.
    """

    def __init__(
        self,
        model: Model,
        config: CoreConfig,
        board: Board,
        clock_mhz: float,
        bit_clocks: int,
        *,
        simulated: bool = False,
    ) -> None:
        self.pll = PLLS[board.device.family.name](board.oscillator_mhz, clock_mhz)
        settings = LinkSettings(
            self.pll.mhz,
            bit_clocks,
            buffer_bits=board.device.family.ram.bytes.bit_length() - 2,  # two share a block
        )
        self._board, self._simulated = board, simulated
        self.platform = platform = board.platform()
        self.oscillator = platform.request(platform.default_clk, dir="-")
        self.button = platform.default_rst and platform.request(platform.default_rst, dir="-")
        self.uart = platform.request("uart", 0, dir="-")
        present = [n for n in range(len(LEDS)) if ("led", n) in platform.resources]
        self._leds = [platform.request("led", n, dir="-") for n in present]
        self.sdram = None
        if config.memory == "external":
            pins = None if simulated else platform.request("sdram", dir="-")
            self.sdram = Sdram(pins, self.pll.mhz * 1e6)
        self._system = System(model, config, settings, self.sdram)
        super().__init__({})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = ClockDomain()
        m.submodules.system = system = self._system
        locked = self._clock(m)
        pressed = 0 if self.button is None else read_pin(m, self.button)
        resetting = Signal(RESET_CLOCKS, init=-1, reset_less=True)  # it also synchronises
        m.d.sync += resetting.eq(Cat(~locked | pressed, resetting))
        m.d.comb += [ResetSignal().eq(resetting[-1]), system.rx.eq(read_pin(m, self.uart.rx))]
        for pin, value in zip([self.uart.tx, *self._leds], [system.tx, *system.leds], strict=False):
            buffer = io.Buffer("o", pin)
            m.submodules += buffer
            m.d.comb += buffer.o.eq(value)
        return m

    def _clock(self, m: Module) -> Signal:
        locked = Signal()
        if self._simulated:
            m.d.comb += [ClockSignal().eq(read_pin(m, self.oscillator)), locked.eq(1)]
            return locked
        options: dict[str, Any] = {"on_pad": True} if self._board.oscillator_on_pll_pad else {}
        if self.sdram:
            m.domains.sdram = ClockDomain(reset_less=True)
            options["later"] = ClockSignal("sdram")
        self.pll.drive(m, self.oscillator, locked, **options)
        return locked


def clocks_a_bit(clock_mhz: float, baud: int) -> int:
    require_range("baud", baud, *BAUD_RANGE)
    exact = clock_mhz * 1e6 / baud
    if exact < MIN_CLOCKS_A_BIT or abs(round(exact) / exact - 1) > BAUD_TOLERANCE:
        raise InputError(
            f"{baud:,} baud cannot be made from {clock_mhz:g} MHz within {BAUD_TOLERANCE:.0%}; "
            "choose another --baud or --clock"
        )
    return round(exact)
