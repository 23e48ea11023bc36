"""The small channels of the link: a status report, the core's registers and external memory."""

from typing import Any

from amaranth.hdl import Cat, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lqpkit_boards.gateware.link import CHANNEL
from lqpkit_boards.protocol import ACCESS
from lqpkit_hw.axi_lite import AXI_LITE_PORTS
from lqpkit_hw.external.sdram import LOAD


def offer_bytes(m: Module, link: Any, value: Any, steady: Any = 1) -> None:
    """Offer each byte of `value` once a request, from the lowest, while it is `steady`."""
    value = Value.cast(value)
    count = len(value) // 8
    index = Signal(range(count + 1))
    with m.If(~link.selected):
        m.d.sync += index.eq(0)
    with m.Elif(link.take):
        m.d.sync += index.eq(index + 1)
    m.d.sync += [
        link.offer.eq(value.word_select(index, 8)),
        link.offering.eq(steady & (index != count)),
    ]


class Report(wiring.Component):
    def __init__(self, layout: data.Layout) -> None:
        super().__init__({"link": Out(CHANNEL), "value": In(layout)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        offer_bytes(m, self.link, self.value)
        return m


class RegisterAccess(wiring.Component):
    """An AXI4-Lite master. A request reads one register, or writes any number of words to one.

    Address bits outside `address_mask` are always 0.
    """

    link: Out(CHANNEL)  # type: ignore[valid-type]
    bus: In(wiring.Signature(AXI_LITE_PORTS))  # type: ignore[valid-type]

    def __init__(self, address_mask: int) -> None:
        self._address_mask = address_mask
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        link, bus = self.link, self.bus
        access, header = Signal(ACCESS), Signal(ACCESS.size // 8)
        word_bytes, writing, asked = Signal(2), Signal(), Signal()
        m.d.comb += [
            bus.awaddr.eq(access.address & self._address_mask),
            bus.araddr.eq(bus.awaddr),
            bus.wstrb.eq(-1),
            bus.bready.eq(1),
            bus.rready.eq(~link.selected),  # the core holds the word while it is sent
            link.hungry.eq(~writing),
            link.flag.eq(bus.bvalid & bus.bresp.any() | bus.rvalid & bus.rresp.any()),
        ]
        for name in "aw", "w", "ar":
            with m.If(getattr(bus, f"{name}ready")):
                m.d.sync += getattr(bus, f"{name}valid").eq(0)
        with m.If(link.put & ~header[-1]):
            m.d.sync += [access.eq(Cat(link.given, access)), header.eq(Cat(1, header))]
        with m.If(link.put & header[-1]):
            m.d.sync += [bus.wdata.eq(Cat(link.given, bus.wdata)), word_bytes.eq(word_bytes + 1)]
            with m.If(word_bytes == access.extra_bytes):
                m.d.sync += [writing.eq(1), bus.awvalid.eq(1), bus.wvalid.eq(1)]
        with m.If(header[-1] & access.read & ~asked):
            m.d.sync += [bus.arvalid.eq(1), asked.eq(1)]
        with m.If(bus.bvalid | ~link.selected):
            m.d.sync += [writing.eq(0), bus.wdata.eq(0), word_bytes.eq(0)]
        with m.If(~link.selected):
            m.d.sync += [header.eq(0), asked.eq(0)]
        offer_bytes(m, link, bus.rdata, bus.rvalid)
        return m


class MemoryLoader(wiring.Component):
    """Writes bytes to SDRAM in sequence, and keeps a tag by which the host knows them again."""

    image: Out(CHANNEL)  # type: ignore[valid-type]
    tag: Out(CHANNEL)  # type: ignore[valid-type]
    o: Out(stream.Signature(LOAD))  # type: ignore[valid-type]

    def __init__(self, base: int) -> None:
        self._base = base
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        tag, odd, word = Signal(32), Signal(), self.o.p
        m.d.comb += [self.tag.hungry.eq(~self.o.valid), self.image.hungry.eq(~self.o.valid)]
        with m.If(self.image.put):
            m.d.sync += [word.data.eq(Cat(word.data[8:], self.image.given)), odd.eq(~odd)]
            m.d.sync += self.o.valid.eq(odd)
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [self.o.valid.eq(0), word.address.eq(word.address + 1)]
        with m.If(self.tag.put):
            m.d.sync += tag.eq(Cat(tag[8:], self.tag.given))
            m.d.sync += [word.address.eq(self._base // 2), odd.eq(0)]
        offer_bytes(m, self.tag, tag)
        return m
