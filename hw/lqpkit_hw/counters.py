"""A RAM of counters that takes an event every clock."""

from amaranth.hdl import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lqpkit_hw.pipeline import RAM_LATENCY, data_register, delayed, ram


class Counters(wiring.Component):
    """Adds 1 at `address` in each clock with `count`. Counters wrap, and nothing clears them.

    A second copy of the RAM answers `peek` with `total`, `latency` clocks later, so reading never
    disturbs counting. An event shows there `settle` clocks after it came.
    """

    latency = RAM_LATENCY
    settle = RAM_LATENCY + 2

    def __init__(self, address_bits: int, bits: int) -> None:
        super().__init__(
            {
                "count": In(1),
                "address": In(address_bits),
                "peek": In(address_bits),
                "total": Out(bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits, depth = len(self.total), 1 << len(self.address)
        m.submodules.working = working = ram(bits, depth)
        m.submodules.copy = copy = ram(bits, depth)
        read, peek = working.read_port(), copy.read_port()
        total = data_register(bits, "new_total")

        # The three events before this one are not yet in what it reads. The oldest is being
        # written just then, so its total is forwarded; the other two add to the increment.
        counts, addresses, repeats = [self.count], [self.address], []
        for age in range(1, 4):
            counts.append(delayed(m, counts[-1], 1, f"count{age}", reset=True))
            addresses.append(delayed(m, addresses[-1], 1, f"address{age}"))
            repeat = counts[age] & (addresses[age] == self.address)
            repeats.append(delayed(m, repeat, 1, f"repeat{age}"))
        increment = delayed(m, (1 + repeats[0] + repeats[1])[:2], 1, "increment")
        forward = delayed(m, repeats[2], 1, "forward")
        base = Mux(forward, delayed(m, total, 2, "written"), delayed(m, read.data, 1, "stored"))
        m.d.sync += total.eq(base + increment)

        for write in working.write_port(), copy.write_port():
            m.d.comb += [write.en.eq(counts[3]), write.addr.eq(addresses[3]), write.data.eq(total)]
        m.d.comb += [
            read.addr.eq(self.address),
            peek.addr.eq(self.peek),
            self.total.eq(delayed(m, peek.data, 1, "peeked")),
        ]
        return m
