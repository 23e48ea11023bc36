"""Small pieces of logic that several parts of the cell stage use."""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Module, Mux, Signal, Value
from amaranth.utils import ceil_log2

from lqpkit_hw.adders import Adders, Term
from lqpkit_hw.pipeline import data_register, delayed

CHOICE_BITS = 2  # one clock chooses among four


def registered(m: Module, value: Any, shape: Any, name: str) -> Any:
    register = data_register(shape, name)
    m.d.sync += register.eq(value)
    return register


def choice_latency(options: int) -> int:
    return -(-ceil_log2(options) // CHOICE_BITS)


def one_of(options: Sequence[Any], index: Any) -> Any:
    """`options[index]`, or any of them if there is none such."""
    for bit in index:
        lower, upper = options[::2], options[1::2]
        pairs = zip(lower, upper, strict=False)
        options = [*(Mux(bit, high, low) for low, high in pairs), *lower[len(upper) :]]
    return options[0]


def chosen(m: Module, options: Sequence[Any], index: Any, name: str) -> Any:
    """`options[index]`, `choice_latency` clocks later."""
    fan = 1 << CHOICE_BITS
    while len(options) > 1:
        options = [
            delayed(m, one_of(options[at : at + fan], index[:CHOICE_BITS]), 1, name)
            for at in range(0, len(options), fan)
        ]
        index = delayed(m, index[CHOICE_BITS:], 1, f"{name}_index")
    return options[0]


def split(value: Any, count: int) -> list[Any]:
    """Equal parts, from the low bits."""
    value = Value.cast(value)
    bits = len(value) // count
    return [value[at * bits : (at + 1) * bits] for at in range(count)]


def product(m: Module, left: Any, right: Any, factor: int = 1) -> Term:
    """`left * right * factor` from adders, which leaves the multipliers to others."""
    adders, top = Adders(), (1 << len(left)) - 1
    rows = [Term(adders.register(Mux(bit, left, 0), len(left), "row"), top, 1) for bit in right]
    total, _ = adders.weighted([(row, 1 << place) for place, row in enumerate(rows)])
    total, shift = adders.weighted([(total, factor)])
    m.d.sync += adders.statements
    return Term(Value.cast(total.value).shift_left(shift), total.top << shift, total.clock)


def clipped(value: Any, top: int) -> Any:
    """A signed value, limited to 0..top."""
    bits = top.bit_length()
    low = value[:-1][:bits]
    return Mux(value[-1], 0, Mux(value[:-1][bits:].any() | (low > top), top, low))


def stock(m: Module, name: str, initial: int, most: int, give: Any, take: Any) -> Any:
    """Counts things given and taken. The result is a register that says whether any is left."""
    level = Signal(range(most + 1), init=initial, name=f"{name}_level")
    any_left = Signal(init=initial > 0, name=name)
    with m.If(give & ~take):
        m.d.sync += [level.eq(level + 1), any_left.eq(1)]
    with m.Elif(take & ~give):
        m.d.sync += [level.eq(level - 1), any_left.eq(level != 1)]
    return any_left


def wrapped(value: Any, step: int, count: int) -> Any:
    """The value after this one in the cycle 0, step, ..., (count - 1) * step."""
    return Mux(value == (count - 1) * step, 0, value + step)
