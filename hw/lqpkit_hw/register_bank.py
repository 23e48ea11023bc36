"""The hardware behind a register map."""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import data

from lqpkit_hw.axi_lite import AxiLiteSlave
from lqpkit_hw.pipeline import delayed
from lqpkit_hw.registers import WORD_BITS, Access, Register

_READ_GROUP = 8  # registers that two levels of LUT4 choose among


class LiveRegister:
    """
    value:     the fields, as the bus reads them. The user drives those of a status register.
    active:    a setting's fields as last committed.
    pulse:     the user's input: the bits to set in a sticky register, or 1 to count.
    locked:    the user's input: refuse writes.
    written:   high in the clock in which a write is carried out.
    """

    def __init__(self, register: Register) -> None:
        self.register = register
        name, kept = register.name, register.kept
        layout = data.StructLayout({field.name: field.bits for field in register.fields})
        init = register.unpack(register.reset)
        self.value = Signal(layout, name=name, init=init, reset_less=kept)
        self.active = Signal(layout, name=f"{name}_active", init=init, reset_less=kept)
        self.pulse = Signal(layout if register.access is Access.STICKY else 1, name=f"{name}_pulse")
        self.locked = Signal(name=f"{name}_locked")
        self.written = Signal(name=f"{name}_written")

    @property
    def word(self) -> Any:
        return self.value.as_value()


def add_registers(
    m: Module, bus: AxiLiteSlave, registers: Iterable[Register]
) -> dict[str, LiveRegister]:
    """Build the registers in `m`, where later statements may overrule the bus."""
    bank = {register.name: LiveRegister(register) for register in registers}
    readings, accepted = [], []
    for name, live in bank.items():
        access = live.register.access
        selected = delayed(m, bus.word == live.register.address // 4, 1, f"{name}_selected")
        accepted.append(selected & (~bus.writing | ~live.locked & access.writable))
        if access.writable:
            armed = delayed(m, selected & bus.writing & ~live.locked, 1, f"{name}_armed")
            m.d.comb += live.written.eq(armed & bus.act)
        if access is not Access.COMMAND:
            readings.append(Mux(selected, live.word, Const(0, WORD_BITS)))
        _add_behaviour(m, bus, live)
        if access is Access.SETTING:
            with m.If(bank["commit"].written):
                m.d.sync += live.active.eq(live.value)

    groups = [
        delayed(m, reduce(or_, readings[start : start + _READ_GROUP]), 1, f"reading_{start}")
        for start in range(0, len(readings), _READ_GROUP)
    ]
    m.d.comb += bus.result.eq(reduce(or_, groups))
    m.d.comb += bus.refused.eq(delayed(m, ~Cat(accepted).any(), 1, "refused"))
    return bank


def _add_behaviour(m: Module, bus: AxiLiteSlave, live: LiveRegister) -> None:
    access, word, name = live.register.access, live.word, live.register.name
    if access is Access.COUNTER:
        with m.If(delayed(m, live.pulse, 1, f"{name}_step", reset=True)):
            m.d.sync += word.eq(word + 1)
    elif access is Access.COMMAND:
        m.d.comb += word.eq(bus.data)
    elif access is Access.STICKY:
        bytes_written = Cat((live.written & strobe).replicate(8) for strobe in bus.strobes)
        m.d.sync += word.eq(word & ~(bus.data & bytes_written) | live.pulse.as_value())
    elif access.writable:
        for start in range(0, len(word), 8):
            with m.If(live.written & bus.strobes[start // 8]):
                m.d.sync += word[start : start + 8].eq(bus.data[start : start + 8])
