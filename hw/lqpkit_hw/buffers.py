"""Where free-running pipelines meet back-pressure."""

from amaranth.hdl import Cat, Module, Mux, ShapeLike, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lqpkit_hw.beats import flow
from lqpkit_hw.pipeline import data_register, ram


class SkidBuffer(wiring.Component):
    """Registers a stream in both directions. Latency 1, a beat a clock."""

    latency = 1

    def __init__(self, shape: ShapeLike) -> None:
        self._shape = shape
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        spare, held = data_register(self._shape, "spare"), data_register(self._shape, "held")
        spare_free = Signal(init=1)
        m.d.comb += [self.i.ready.eq(spare_free), self.o.payload.eq(held)]
        with m.If(spare_free):
            m.d.sync += spare.eq(self.i.payload)
        with m.If(self.o.ready | ~self.o.valid):
            m.d.sync += [self.o.valid.eq(self.i.valid | ~spare_free), spare_free.eq(1)]
            with m.If(spare_free):
                m.d.sync += held.eq(self.i.payload)
            with m.Else():
                m.d.sync += held.eq(spare)
        with m.Elif(self.i.valid):
            m.d.sync += spare_free.eq(0)
        return m


class WideSkidBuffer(wiring.Component):
    """A `SkidBuffer` whose first field is wide, and leaves through a multiplexer.

    That field waits in two registers in turn. Their enables are registers too, so `o.ready` does
    not have to reach every bit within its clock.
    """

    latency = SkidBuffer.latency

    def __init__(self, layout: data.StructLayout) -> None:
        self._wide_bits = next(iter(layout))[1].width
        super().__init__({"i": In(stream.Signature(layout)), "o": Out(stream.Signature(layout))})

    def elaborate(self, platform: object) -> Module:
        m, given = Module(), self.i.payload.as_value()
        wide, rest = given[: self._wide_bits], given[self._wide_bits :]
        m.submodules.skid = skid = SkidBuffer(len(rest))
        words = [data_register(len(wide), f"word{index}") for index in range(2)]
        free = Signal(2, init=0b11)
        head, tail = (Signal(name=name) for name in ("head", "tail"))
        m.d.comb += [
            skid.i.valid.eq(self.i.valid),
            skid.i.payload.eq(rest),
            self.i.ready.eq(skid.i.ready),
            self.o.valid.eq(skid.o.valid),
            self.o.payload.eq(Cat(Mux(head, words[1], words[0]), skid.o.payload)),
            skid.o.ready.eq(self.o.ready),
        ]
        for index, word in enumerate(words):
            with m.If(free[index]):
                m.d.sync += word.eq(wide)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [free.bit_select(tail, 1).eq(0), tail.eq(~tail)]
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [free.bit_select(head, 1).eq(1), head.eq(~head)]
        return m


class CreditFifo(wiring.Component):
    """A queue at the end of a pipeline that cannot stall. Latency 4, a beat a clock.

    `room` is a register. A beat may arrive on `i` up to `in_flight` clocks after a clock in which
    `room` was high. At least `reserve` beats can wait before `room` falls.
    """

    latency = 4

    def __init__(self, shape: ShapeLike, in_flight: int, reserve: int = 4) -> None:
        self._shape = shape
        # Two more are on their way while the level and `room` are being registered.
        self.depth = 1 << ceil_log2(in_flight + 2 + reserve)
        self._threshold = self.depth - in_flight - 2
        self.level = Signal(range(self.depth + 1))
        super().__init__({"i": In(flow(shape)), "o": Out(stream.Signature(shape)), "room": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.words = words = ram(self._shape, self.depth)
        m.submodules.skid = skid = SkidBuffer(self._shape)
        write, read = words.write_port(), words.read_port()
        head, tail = (Signal(range(self.depth), name=name) for name in ("head", "tail"))
        push, advance = self.i.valid, skid.i.ready
        stocked, fetched = Signal(name="stocked"), Signal(name="fetched")
        pop = advance & stocked
        plain = data_register(self._shape, "plain")

        m.d.comb += [
            write.en.eq(push),
            write.addr.eq(tail),
            write.data.eq(self.i.payload),
            read.en.eq(advance),
            read.addr.eq(head),
            skid.i.payload.eq(plain),
        ]
        with m.If(push):
            m.d.sync += tail.eq(tail + 1)
        with m.If(pop):
            m.d.sync += head.eq(head + 1)
        with m.If(push & ~pop):
            m.d.sync += [self.level.eq(self.level + 1), stocked.eq(1)]
        with m.Elif(pop & ~push):
            m.d.sync += [self.level.eq(self.level - 1), stocked.eq(self.level != 1)]
        with m.If(advance):
            m.d.sync += [fetched.eq(stocked), skid.i.valid.eq(fetched), plain.eq(read.data)]
        m.d.sync += self.room.eq(self.level <= self._threshold)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        return m
