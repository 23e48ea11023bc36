"""Each family's PLL: the search for its dividers, and the primitive."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from amaranth.hdl import ClockSignal, Const, Instance, Module, Signal
from amaranth.lib import io

from lqpkit.errors import InputError


class Dividers(NamedTuple):
    reference: int
    feedback: int
    output: int


class Pll(ABC):
    """Makes the fastest clock that it can, up to `wanted_mhz`."""

    references: range
    feedbacks: range
    outputs: tuple[int, ...] | range
    least_compared_mhz: float  # at the phase detector
    vco_mhz: tuple[float, float]
    output_in_loop: bool  # whether feedback is taken after the output divider

    def __init__(self, input_mhz: float, wanted_mhz: float) -> None:
        self.input_mhz = input_mhz
        middle = sum(self.vco_mhz) / 2
        options = [
            (round(vco / dividers.output, 6), -dividers.reference, -abs(vco - middle), dividers)
            for vco, dividers in self._settings()
            if vco / dividers.output <= wanted_mhz + 1e-6
        ]
        if not options:
            raise InputError(f"the PLL cannot make {wanted_mhz:g} MHz or less from {input_mhz:g}")
        self.mhz, _, _, self.dividers = max(options)

    def _settings(self) -> Iterator[tuple[float, Dividers]]:
        usable = [n for n in self.references if self.input_mhz / n >= self.least_compared_mhz]
        for reference, feedback, output in product(usable, self.feedbacks, self.outputs):
            vco = self.input_mhz / reference * feedback * (output if self.output_in_loop else 1)
            if self.vco_mhz[0] <= vco <= self.vco_mhz[1]:
                yield vco, Dividers(reference, feedback, output)

    @abstractmethod
    def drive(self, m: Module, pin: Any, locked: Signal) -> None:
        """Clock the `sync` domain from the oscillator on `pin`."""


def read_pin(m: Module, pin: Any) -> Any:
    buffer = io.Buffer("i", pin)
    m.submodules += buffer
    return buffer.i


def _instance(
    kind: str, *, attributes: Any = (), parameters: Any, inputs: Any, outputs: Any
) -> Any:
    groups = {"a": dict(attributes), "p": parameters, "i": inputs, "o": outputs}
    return Instance(kind, *((k, *item) for k, group in groups.items() for item in group.items()))


class Ecp5Pll(Pll):
    references = feedbacks = outputs = range(1, 129)
    least_compared_mhz, vco_mhz, output_in_loop = 10, (400, 800), True

    def drive(self, m: Module, pin: Any, locked: Signal, later: Any = None) -> None:
        """`later` is a clock to drive a quarter period after `sync`."""
        reference, feedback, output = self.dividers
        parameters: dict[str, Any] = {"CLKI_DIV": reference, "CLKFB_DIV": feedback}
        outputs: dict[str, Any] = {"LOCK": locked}
        for name, clock, eighths in ("CLKOP", ClockSignal(), 0), ("CLKOS", later, 2 * output):
            if clock is not None:
                # Phases count eighths of the VCO's period, and only their difference matters.
                coarse, fine = divmod(8 * ((output - 1) // 2) + eighths, 8)
                settings = {"ENABLE": "ENABLED", "DIV": output, "CPHASE": coarse, "FPHASE": fine}
                parameters |= {f"{name}_{key}": value for key, value in settings.items()}
                outputs[name] = clock
        m.submodules.pll = _instance(
            "EHXPLLL",
            attributes={
                "FREQUENCY_PIN_CLKI": f"{self.input_mhz:g}",
                "FREQUENCY_PIN_CLKOP": f"{self.mhz:g}",
                # The loop filter, as Project Trellis's ecppll sets it.
                "ICP_CURRENT": "12",
                "LPF_RESISTOR": "8",
                "MFG_ENABLE_FILTEROPAMP": "1",
                "MFG_GMCREF_SEL": "2",
            },
            parameters=parameters | {"FEEDBK_PATH": "CLKOP"},
            inputs={"CLKI": read_pin(m, pin), "CLKFB": ClockSignal(), "RST": 0, "STDBY": 0},
            outputs=outputs,
        )


class Ice40Pll(Pll):
    references, feedbacks, outputs = range(1, 17), range(1, 129), (2, 4, 8, 16, 32, 64)
    least_compared_mhz, vco_mhz, output_in_loop = 10, (533, 1066), False
    _FILTER_STEPS_MHZ = (17, 26, 44, 66, 101)

    def drive(self, m: Module, pin: Any, locked: Signal, on_pad: bool = False) -> None:
        """A PLL takes over the input of the pad that it sits behind, so `on_pad` must say so."""
        reference, feedback, output = self.dividers
        compared = self.input_mhz / reference
        source = {"PACKAGEPIN": pin.io} if on_pad else {"REFERENCECLK": read_pin(m, pin)}
        m.submodules.pll = _instance(
            "SB_PLL40_PAD" if on_pad else "SB_PLL40_CORE",
            parameters={
                "FEEDBACK_PATH": "SIMPLE",
                "DIVR": reference - 1,
                "DIVF": feedback - 1,
                "DIVQ": output.bit_length() - 1,
                "FILTER_RANGE": 1 + sum(compared >= step for step in self._FILTER_STEPS_MHZ),
            },
            inputs=source | {"RESETB": 1, "BYPASS": 0},
            outputs={"PLLOUTGLOBAL": ClockSignal(), "LOCK": locked},
        )


class GowinPll(Pll):
    references = feedbacks = range(1, 65)
    outputs = (2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128)
    least_compared_mhz, vco_mhz, output_in_loop = 3, (400, 1200), True

    def drive(self, m: Module, pin: Any, locked: Signal) -> None:
        reference, feedback, output = self.dividers
        unused = dict.fromkeys(("RESET", "RESET_P", "CLKFB"), Const(0))
        unused |= dict.fromkeys(("FBDSEL", "IDSEL", "ODSEL"), Const(0, 6))
        unused |= dict.fromkeys(("PSDA", "DUTYDA", "FDLY"), Const(0, 4))
        m.submodules.pll = _instance(
            "rPLL",
            parameters={
                "DEVICE": "GW1N-9C",
                "FCLKIN": f"{self.input_mhz:g}",
                "IDIV_SEL": reference - 1,
                "FBDIV_SEL": feedback - 1,
                "ODIV_SEL": output,
            },
            inputs=unused | {"CLKIN": read_pin(m, pin)},
            outputs={"CLKOUT": ClockSignal(), "LOCK": locked},
        )


class XilinxPll(Pll):
    references, feedbacks, outputs = range(1, 57), range(2, 65), range(1, 129)
    least_compared_mhz, vco_mhz, output_in_loop = 19, (800, 1600), False

    def drive(self, m: Module, pin: Any, locked: Signal) -> None:
        reference, feedback, output = self.dividers
        loop, clock = Signal(), Signal()
        m.submodules.pll = _instance(
            "PLLE2_BASE",
            parameters={
                "CLKIN1_PERIOD": 1000 / self.input_mhz,
                "DIVCLK_DIVIDE": reference,
                "CLKFBOUT_MULT": feedback,
                "CLKOUT0_DIVIDE": output,
            },
            inputs={"CLKIN1": read_pin(m, pin), "CLKFBIN": loop, "RST": 0, "PWRDWN": 0},
            outputs={"CLKFBOUT": loop, "CLKOUT0": clock, "LOCKED": locked},
        )
        m.submodules.clock_buffer = Instance("BUFG", i_I=clock, o_O=ClockSignal())


PLLS: dict[str, type[Pll]] = {
    "ecp5": Ecp5Pll,
    "ice40": Ice40Pll,
    "gowin": GowinPll,
    "xilinx": XilinxPll,
}
