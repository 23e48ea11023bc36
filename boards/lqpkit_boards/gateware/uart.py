"""A serial port with 8 data bits, no parity and one stop bit."""

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from lqpkit_hw.beats import flow

MIN_CLOCKS_A_BIT = 4
_FRAME_BITS = 10


class Receiver(wiring.Component):
    """A byte appears on `o` in the middle of its stop bit."""

    rx: In(1, init=1)  # type: ignore[valid-type]
    o: Out(flow(8))  # type: ignore[valid-type]

    def __init__(self, clocks_a_bit: int) -> None:
        self._period = clocks_a_bit
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line, busy = Signal(), Signal()
        m.submodules.synchronizer = FFSynchronizer(self.rx, line, init=1)
        timer = Signal(range(-1, self._period))
        bits = Signal(range(-1, _FRAME_BITS))
        m.d.sync += self.o.valid.eq(0)
        with m.If(~busy):
            m.d.sync += [
                busy.eq(~line),
                timer.eq((self._period - 1) // 2 - 2),
                bits.eq(_FRAME_BITS - 2),
            ]
        with m.Elif(timer >= 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Elif(bits >= 0):
            m.d.sync += [
                timer.eq(self._period - 2),
                bits.eq(bits - 1),
                self.o.payload.eq(Cat(self.o.payload[1:], line)),
            ]
        with m.Else():
            m.d.sync += [busy.eq(0), self.o.valid.eq(line)]
        return m


class Transmitter(wiring.Component):
    i: In(stream.Signature(8))  # type: ignore[valid-type]
    tx: Out(1, init=1)  # type: ignore[valid-type]

    def __init__(self, clocks_a_bit: int) -> None:
        self._period = clocks_a_bit
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        timer = Signal(range(-1, self._period))
        bits = Signal(range(-1, _FRAME_BITS))
        busy, shift = Signal(), Signal(8)
        m.d.comb += self.i.ready.eq(~busy)
        with m.If(~busy):
            m.d.sync += [
                busy.eq(self.i.valid),
                self.tx.eq(~self.i.valid),
                shift.eq(self.i.payload),
                timer.eq(self._period - 2),
                bits.eq(_FRAME_BITS - 2),
            ]
        with m.Elif(timer >= 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Else():
            m.d.sync += [
                busy.eq(bits >= 0),
                Cat(self.tx, shift).eq(Cat(shift, 1)),
                timer.eq(self._period - 2),
                bits.eq(bits - 1),
            ]
        return m
