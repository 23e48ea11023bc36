"""Small pieces that several parts of the scoring stage use."""

from typing import Any

from amaranth.hdl import Module, Signal

from lqpkit_hw.cells.parts import registered
from lqpkit_hw.pipeline import delayed, ram


class Taps:
    """A value and its delays: `taps[n]` is n clocks late. Pulses need the `reset`.

    A tap is built when it is first asked for, so ask outside any `m.If`.
    """

    def __init__(self, m: Module, value: Any, name: str, *, reset: bool = False) -> None:
        self._m, self._values, self._name, self._reset = m, [value], name, reset

    def __getitem__(self, clocks: int) -> Any:
        while len(self._values) <= clocks:
            name = f"{self._name}{len(self._values)}"
            self._values.append(delayed(self._m, self._values[-1], 1, name, reset=self._reset))
        return self._values[clocks]


def counter(m: Module, name: str, shape: Any, step: Any, restart: Any, first: int = 0) -> Any:
    """Counts steps from `first`, to which a step with `restart` brings it back."""
    count = Signal(shape, name=name, init=first)
    with m.If(step & restart):
        m.d.sync += count.eq(first)
    with m.Elif(step):
        m.d.sync += count.eq(count + 1)
    return count


def stored(
    m: Module, name: str, shape: Any, depth: int, address: Any, init: Any = ()
) -> tuple[Any, Any]:
    """A RAM: the word at `address`, two clocks later, and its write port."""
    m.submodules[name] = memory = ram(shape, depth, init)
    write, read = memory.write_port(), memory.read_port()
    m.d.comb += read.addr.eq(address)
    return registered(m, read.data, shape, f"{name}_word"), write


def put(m: Module, port: Any, enable: Any, address: Any, word: Any) -> None:
    m.d.comb += [port.en.eq(enable), port.addr.eq(address), port.data.eq(word)]
