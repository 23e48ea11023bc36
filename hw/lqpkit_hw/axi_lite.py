"""An AXI4-Lite slave that turns each transfer into a slow, simple register access."""

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lqpkit_hw.pipeline import data_register
from lqpkit_hw.registers import ADDRESS_BITS, WORD_BITS

OKAY, SLVERR = 0b00, 0b10

# As the slave sees them.
AXI_LITE_PORTS = {
    "awaddr": In(ADDRESS_BITS),
    "awprot": In(3),
    "awvalid": In(1),
    "awready": Out(1),
    "wdata": In(WORD_BITS),
    "wstrb": In(WORD_BITS // 8),
    "wvalid": In(1),
    "wready": Out(1),
    "bresp": Out(2),
    "bvalid": Out(1),
    "bready": In(1),
    "araddr": In(ADDRESS_BITS),
    "arprot": In(3),
    "arvalid": In(1),
    "arready": Out(1),
    "rdata": Out(WORD_BITS),
    "rresp": Out(2),
    "rvalid": Out(1),
    "rready": In(1),
}


class AxiLiteSlave(wiring.Component):
    """One transfer at a time, in five clocks. Reads and writes take turns, and every output is a
    register.

    `word`, `writing`, `data` and `strobes` are steady from two clocks before `act` until after it,
    which leaves time to decode. `result` and `refused` are taken in the clock of `act`.
    """

    def __init__(self) -> None:
        self.word = data_register(ADDRESS_BITS - 2, "word")
        self.data = data_register(WORD_BITS, "data")
        self.strobes = data_register(WORD_BITS // 8, "strobes")
        self.writing, self.act = Signal(name="writing"), Signal(name="act")
        self.result, self.refused = Signal(WORD_BITS, name="result"), Signal(name="refused")
        super().__init__(AXI_LITE_PORTS)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        idle, decoded = Signal(init=1, name="idle"), Signal(name="decoded")
        result, refused = data_register(WORD_BITS, "held_result"), data_register(1, "held_refused")
        write = self.awvalid & self.wvalid & ~(self.arvalid & self.writing)
        read = self.arvalid & ~write

        # A master holds its request until it is accepted, so it can be copied a clock before.
        with m.If(idle):
            m.d.sync += [
                self.word.eq(Mux(write, self.awaddr, self.araddr)[2:]),
                self.data.eq(self.wdata),
                self.strobes.eq(self.wstrb),
                self.writing.eq(write),
                idle.eq(~write & ~read),
            ]
        m.d.sync += [
            self.awready.eq(idle & write),
            self.arready.eq(idle & read),
            decoded.eq(self.awready | self.arready),
            self.act.eq(decoded),
        ]
        with m.If(self.bvalid & self.bready | self.rvalid & self.rready):
            m.d.sync += [self.bvalid.eq(0), self.rvalid.eq(0), idle.eq(1)]
        with m.If(self.act):
            m.d.sync += [self.bvalid.eq(self.writing), self.rvalid.eq(~self.writing)]
            m.d.sync += [result.eq(self.result), refused.eq(self.refused)]
        response = Cat(0, refused)  # OKAY or SLVERR
        m.d.comb += [self.bresp.eq(response), self.rresp.eq(response)]
        m.d.comb += [self.wready.eq(self.awready), self.rdata.eq(result)]
        return m
