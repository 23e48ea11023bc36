"""Registers and RAM, in the forms that route fast and that every synthesiser infers."""

from collections.abc import Iterable
from typing import Any

from amaranth.hdl import Module, ShapeLike, Signal
from amaranth.lib.memory import Memory

RAM_LATENCY = 2  # the RAM's own clock, and a plain register after its slow output


def data_register(shape: ShapeLike, name: str) -> Any:
    """Data needs no reset, because a valid bit travels beside it."""
    return Signal(shape, name=name, reset_less=True)


def delayed(m: Module, value: Any, clocks: int, name: str, *, reset: bool = False) -> Any:
    for clock in range(1, clocks + 1):
        register = Signal(value.shape(), name=f"{name}_{clock}", reset_less=not reset)
        m.d.sync += register.eq(value)
        value = register
    return value


def delayed_beat(m: Module, valid: Any, payload: Any, clocks: int, name: str) -> tuple[Any, Any]:
    return delayed(m, valid, clocks, f"{name}_valid", reset=True), delayed(m, payload, clocks, name)


def pass_marks(m: Module, i: Any, o: Any, clocks: int) -> None:
    """Carry a stream's valid bit and marks past a stage of fixed latency."""
    valid, marks = delayed_beat(m, i.valid, i.p.marks, clocks, "marks")
    m.d.comb += [o.valid.eq(valid), o.p.marks.eq(marks)]


def ram(shape: ShapeLike, depth: int, init: Iterable[int] = ()) -> Memory:
    """A RAM whose user never relies on reading a word in the clock in which it is written.

    Devices differ on that case, and without the attribute Yosys spends logic on hiding it.
    """
    return Memory(shape=shape, depth=max(depth, 2), init=init, attrs={"no_rw_check": 1})
