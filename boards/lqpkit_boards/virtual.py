"""A board's whole top level as plain Verilog, for a simulator to put on a pseudo-terminal."""

from dataclasses import dataclass

from lqpkit.errors import CheckFailed
from lqpkit.model import Model
from lqpkit_boards.boards import Board
from lqpkit_boards.estimates import estimate
from lqpkit_boards.gateware.top import BoardTop, clocks_a_bit
from lqpkit_boards.gateware.uart import MIN_CLOCKS_A_BIT
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.export import core_verilog, to_verilog


@dataclass(frozen=True)
class VirtualTop:
    """`clock`, `rx`, `tx` and the keys of `held`, which stay at their values, name its ports."""

    verilog: str
    top: str
    clock: str
    rx: str
    tx: str
    clocks_a_bit: int
    held: dict[str, int]


def virtual_top(
    model: Model, config: CoreConfig, board: str | Board, baud: int | None = None
) -> VirtualTop:
    """With a `baud`, a bit lasts as many clocks as on the board, which is slow to simulate."""
    needs = estimate(model, config, board)
    if needs.problem:
        raise CheckFailed(needs.problem)
    bit_clocks = clocks_a_bit(needs.clock_mhz, baud) if baud else MIN_CLOCKS_A_BIT
    top = BoardTop(model, config, needs.board, needs.clock_mhz, bit_clocks, simulated=True)
    name = f"{config.name}_top"
    verilog = to_verilog(top, name) + core_verilog(model, config)
    return VirtualTop(
        verilog + (top.sdram.verilog if top.sdram else ""),
        name,
        top.oscillator.io.name,
        top.uart.rx.io.name,
        top.uart.tx.io.name,
        bit_clocks,
        {} if top.button is None else {top.button.io.name: int(top.button.invert[0])},
    )
